"""`make parity`: shows where a program's eager, -O, archived and compiled runs disagree."""

import tempfile
from collections.abc import Callable, Iterator
from contextlib import ExitStack
from dataclasses import dataclass, replace
from functools import partial
from itertools import chain
from pathlib import Path
from typing import Any

import click

from bc_suite import releases
from bc_suite.cli import common
from bc_suite.compare.outputs import Comparison
from bc_suite.findings import EXIT_INCOMPATIBLE, EXIT_OK, BcSuiteError, Step, count
from bc_suite.golden.values import show
from bc_suite.keywords import matcher
from bc_suite.readers import messages
from bc_suite.readers.envs import choose_python
from bc_suite.readers.observation import Outcome, WorkerDied
from bc_suite.readers.replay import replay
from bc_suite.readers.requests import Job, Setup
from bc_suite.readers.settings import RunSettings
from bc_suite.readers.workers import Torch, Worker
from bc_suite.report import terminal
from bc_suite.report.terminal import Line
from generators import authoring
from generators.cases import Case, ramp, tensor
from generators.catalogue import constructors, errors
from generators.catalogue.modules import wrapping

# With too few bin counts, old releases read sizes from whatever lies in memory, and allocate that.
_MEMORY_CAP = 2 << 30
_REPEATS = 3

# Reproductions of PyTorch bug reports. These are expected to disagree in some releases.
REPORTS = [
    *(replace(case, name=case.name.removeprefix("error-")) for case in errors.CASES[:2]),
    Case("multihead-attention-6-5", wrapping("nn.MultiheadAttention(6, 5)", "x * self.layer.head_dim"), {"x": ramp(2)}),
    Case("histogramdd-too-few-bins", "return torch.histogramdd(x, [2, 2])[0]", {"x": ramp(4, 5)}),
    Case("index-out-of-range", "return x[i] + 1", {"x": ramp(1024, 128), "i": tensor([*range(1023), 1024], "int64")}),
]
PROGRAMS = [*(constructor.case("") for constructor in constructors.CONSTRUCTORS if constructor.name != "to"), *REPORTS]

Run = Outcome | WorkerDied


def _eager(worker: Worker, case: Case, *, compiled: bool = False) -> Outcome:
    arguments = {"source": case.source, "call": case.examples[0].without_results().calls[0], "compiled": compiled}
    return worker.run(Job(authoring.AUTHOR, "run_eagerly", arguments), Outcome)


def _archived(worker: Worker, case: Case) -> Outcome:
    with tempfile.TemporaryDirectory() as folder:
        try:
            path = authoring.written(worker, case, Path(folder))
        except BcSuiteError as error:
            return Outcome(error=f"cannot be scripted: {messages.reason(str(error))}")
        seen = replay(worker, path, case.examples, graph=False, rounds=1)
    return seen.first if seen.examples else Outcome(error=seen.load_error)


def _attempts(worker: Worker, attempt: Callable[[Worker], Outcome], times: int) -> Iterator[Run]:
    worker.stop()
    for _ in range(times):
        try:
            yield attempt(worker)
        except WorkerDied as died:
            yield died


def _agree(left: Run, right: Run) -> bool:
    if isinstance(left, WorkerDied) or isinstance(right, WorkerDied):
        return type(left) is type(right)
    if left.error is not None or right.error is not None:
        return left.error is not None and right.error is not None
    return not any(Comparison().values("", left.output, right.output))


def _described(run: Run) -> str:
    if isinstance(run, WorkerDied):
        return f"torch {run.how}: {' '.join(run.log.split())[-300:]}"
    return f"returns {show(run.output)}" if run.error is None else f"raises: {messages.reason(run.error)[:200]}"


def _summary(attempts: list[Run], eager: Run) -> str:
    first = attempts[0]
    if not all(_agree(first, attempt) for attempt in attempts):
        return "varies: " + "; ".join(dict.fromkeys(map(_described, attempts)))
    if not _agree(eager, first) and _described(first) == _described(eager):
        return f"{_described(first)} with other values"
    return _described(first)


def _lines(case: Case, runs: dict[str, list[Run]], agreed: bool) -> Iterator[Line]:
    verdict = ("agree     ", "green") if agreed else ("DISAGREE  ", "red")
    yield [verdict, (case.name, "bold")]
    if agreed and case not in REPORTS:
        return
    for mode, attempts in runs.items():
        yield f"  {mode:9} {_summary(attempts, eager=runs['eager'][0])}"


@dataclass(frozen=True)
class _Workers:
    """A worker for each way of running a program. `compiling` is None if the release has no torch.compile."""

    usual: Worker
    optimised: Worker
    compiling: Worker | None

    def run(self, case: Case) -> dict[str, list[Run]]:
        eager = partial(_eager, case=case)
        runs = {
            "eager": list(_attempts(self.usual, eager, _REPEATS)),
            "eager -O": list(_attempts(self.optimised, eager, 1)),
            "archive": list(_attempts(self.usual, partial(_archived, case=case), 1)),
        }
        if self.compiling:
            runs["compiled"] = list(_attempts(self.compiling, partial(eager, compiled=True), 1))
        return runs


def _workers(plain: Torch, optimised: Torch, stack: ExitStack) -> _Workers:
    capped = Setup(memory_cap=_MEMORY_CAP)
    compiling = None
    if releases.minor(plain.build.version) >= (2, 0):
        # An error inside a parallel region can't be raised, so the abort needs two threads.
        compiling = stack.enter_context(Worker(plain, Setup(threads=2)))
    return _Workers(
        stack.enter_context(Worker(plain, capped)), stack.enter_context(Worker(optimised, capped)), compiling
    )


@click.command(help=__doc__)
@common.torch_options
@click.option("-k", "keyword", metavar="EXPR", help="Only programs whose names match.")
@common.guarded
def main(keyword: str | None, **options: Any) -> int:
    matches = matcher(keyword)
    programs = [case for case in PROGRAMS if matches(case.name)]
    if not programs:
        raise BcSuiteError(f"-k {keyword!r} matches none of: {', '.join(case.name for case in PROGRAMS)}")
    disagreeing: list[Case] = []
    lines: list[Line] = []
    with terminal.progress() as progress, ExitStack() as stack:
        python = choose_python(progress=progress, **options)
        settings = RunSettings(timeout=300)
        plain = stack.enter_context(Torch(python, settings, environment={"PYTHONOPTIMIZE": ""}))
        optimised = stack.enter_context(Torch(python, settings, environment={"PYTHONOPTIMIZE": "1"}))
        workers = _workers(plain, optimised, stack)
        for done, case in enumerate(programs):
            progress(Step(case.name, done, len(programs)))
            runs = workers.run(case)
            agreed = all(_agree(runs["eager"][0], run) for run in chain.from_iterable(runs.values()))
            if not agreed:
                disagreeing.append(case)
            lines += _lines(case, runs, agreed)
    unexpected = [case for case in disagreeing if case not in REPORTS]
    summary = (
        f"torch {plain.build.version}: {len(disagreeing)} of {count(len(programs), 'program')} disagree, "
        f"{len(unexpected)} outside the known reports"
    )
    if workers.compiling is None:
        summary += "; this release has no torch.compile"
    terminal.show([*lines, summary])
    return EXIT_INCOMPATIBLE if unexpected else EXIT_OK


if __name__ == "__main__":
    main()
