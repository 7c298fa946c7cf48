"""Each known change in a gradient, between a real release before it and one after it."""

from contextlib import ExitStack
from dataclasses import dataclass

import numpy as np
import pytest

from bc_suite import changes
from bc_suite.archive import write
from bc_suite.archive.read import Archive
from bc_suite.changes import known
from bc_suite.changes.provenance import Provenance
from bc_suite.changes.repair import repair
from bc_suite.compare import runs
from bc_suite.golden.record import Conditions, Example, RecordedCall
from bc_suite.jobs.record.recorder import Recorder
from bc_suite.readers.workers import Worker
from bc_suite.releases import REFERENCE
from bc_suite.steps.trial import Trial
from generators.cases import tensor
from tests.helpers import saved

NEWEST = "2.16.0"
CHANGES = {change.id: change for change in known.changes() if change.effect == "gradient"}


@dataclass
class Program:
    """Code that gives `symptom` under `reader` when `x` is `changed`, and no difference when it is `unchanged`."""

    change: str
    writer: str
    reader: str
    code: str
    changed: list
    unchanged: list | None = None
    symptom: str = "gradient-values"
    how: str = "script"

    def __str__(self):
        return f"{self.change}-{self.writer}"


def own_gradient(energy):
    """A model that returns a gradient, so that a change in it is a change in the output."""
    return f"return torch.autograd.grad([({energy}).sum()], [x])[0]"


DYNAMIC = """
class Model(Module):
    def __init__(self):
        super().__init__()
        self.layer = nn.quantized.dynamic.Linear(2, 2)
    def forward(self, x):
        return self.layer(x)
"""
CLAMP = "clamp-gradient", REFERENCE, NEWEST
TIE = "max-tie-gradient"
KINK = "gradient-at-kink"
PROGRAMS = [
    Program(*CLAMP, "return x.clamp(0, 1)", [-1, 0, 0.5, 1], [-1, 0.5, 2]),
    Program(*CLAMP, "return x.clamp_min(0) + x.clamp_max(1)", [0, 1, 2], [-1, 0.5, 2]),
    Program(*CLAMP, own_gradient("x.clamp(0, 1)"), [0, 0.5, 1], [-1, 0.5], "output-values"),
    Program(TIE, "1.6.0", REFERENCE, "return x.max()", [2, 1, 2], [3, 1, 2]),
    Program(TIE, "1.6.0", REFERENCE, "return x.median()", [2, 1, 2], [3, 1, 2]),
    Program(TIE, "1.6.0", REFERENCE, "return torch.min(x[0], x[1])", [[1, 2], [1, 3]], [[1, 4], [2, 3]]),
    Program(TIE, "1.6.0", REFERENCE, own_gradient("x.max()"), [2, 1, 2], [3, 1, 2], "output-values"),
    Program(TIE, REFERENCE, NEWEST, "return torch.fmax(x[0], x[1]) + x[2].fmin(x[0])", [1, 1, 1], [1, 2, 3]),
    Program("dynamic-quantized-grad", "1.12.1", REFERENCE, DYNAMIC, [[1, 2]], None, "output-requires-grad", "trace"),
    Program(KINK, "1.6.0", REFERENCE, "return F.hardsigmoid(x)", [-3, 3], [-4, 0.5, 4]),
    Program(KINK, "1.6.0", REFERENCE, "return F.softplus(x, 1, 2)", [2], [1, 3]),
    Program(KINK, "1.12.1", REFERENCE, "return F.hardswish(x)", [-3, 3], [-4, 0.5, 4]),
    Program(KINK, "1.12.1", REFERENCE, "return torch.xlogy(x[0], x[1])", [0, 2], [1, 2]),
    Program(
        "cholesky-solve-gradient", REFERENCE, NEWEST, "return torch.cholesky_solve(torch.eye(2), x)", [[2, 0], [1, 3]]
    ),
    Program("complex-gradient", "1.6.0", REFERENCE, "return torch.view_as_real(x)", [1 + 2j]),
    Program(
        "embedding-bag-frequency",
        REFERENCE,
        NEWEST,
        "return torch.embedding_bag(x, torch.tensor([0, 0, 0, 1, 2, 2]), torch.tensor([0, 3]), True)[0]",
        [[1, 2], [3, 4], [5, 6]],
    ),
    Program(
        "index-fill-gradient",
        "1.6.0",
        REFERENCE,
        "return torch.zeros([3]).index_fill(0, torch.tensor([1, 1]), x[0])",
        [2],
    ),
    Program(
        "nll-loss-weights",
        "1.10.2",
        REFERENCE,
        "return F.nll_loss(x, torch.tensor([0, 1]), torch.tensor([-1.0, -2.0]))",
        [[1, 2], [3, 4]],
    ),
    Program(
        "pinverse-gradient", "1.10.2", REFERENCE, "return torch.pinverse(x, 0.5)", [[4, 1], [0, 1]], [[4, 1], [0, 3]]
    ),
]


@pytest.fixture(scope="module")
def worker_of(release, torch):
    """Tests share workers, since the first backward pass in one takes seconds."""
    workers = {}
    with ExitStack() as stack:

        def get(name):
            opened = torch if name == REFERENCE else release(name)
            if opened not in workers:
                workers[opened] = stack.enter_context(Worker(opened))
            return workers[opened]

        yield get


def input_of(data):
    return tensor(data, "complex64" if np.iscomplexobj(data) else "float32", requires_grad=True)


def golden_of(writer, path, data):
    example = Example(calls=[RecordedCall(inputs=[input_of(data)])])
    conditions = Conditions(device="cpu", gradients=True)
    return Recorder(writer, writer).record(path, [example], conditions=conditions).golden


def symptoms(reader, path, golden):
    trial = Trial(reader, path, golden)
    seen = trial.observe()
    return ids([*runs.load(golden, seen), *runs.as_findings(trial.differences(seen))])


def ids(findings):
    """Of any severity."""
    return {finding.id for finding in findings}


def test_every_change_in_a_gradient_has_a_program():
    assert {program.change for program in PROGRAMS} == set(CHANGES)


@pytest.mark.parametrize("program", PROGRAMS, ids=str)
def test_the_change_is_real_and_is_named_and_any_repair_undoes_it(program, worker_of, tmp_path):
    old = tmp_path / "old.pt"
    writer, reader = worker_of(program.writer), worker_of(program.reader)
    saved(writer, old, program.code, {"x": input_of(program.changed)}, how=program.how)
    changed = golden_of(writer, old, program.changed)
    unchanged = [golden_of(writer, old, program.unchanged)] if program.unchanged else []
    assert symptoms(reader, old, changed) == {program.symptom}
    for golden in unchanged:
        assert symptoms(reader, old, golden) == set()

    with Archive.open(old) as archive:
        provenance = Provenance.of(archive, meaning=program.writer)
        causes = ids(changes.diagnose(archive, provenance, program.reader, symptoms=[program.symptom]))
        repaired = repair(archive, meaning=program.writer, gradients=program.symptom == "gradient-values")
        new = tmp_path / "new.pt"
        new.write_bytes(write.to_bytes("new", repaired.records))
    assert program.change in causes

    if CHANGES[program.change].example.after is None:
        assert program.change in ids(repaired.left)
        assert symptoms(reader, new, changed) == {program.symptom}
    else:
        assert program.change in ids(repaired.repairs)
        for golden in [changed, *unchanged]:
            assert symptoms(reader, new, golden) == set()
