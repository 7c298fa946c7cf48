"""An upgraded `.ptl` file never has bytecode that contradicts its source."""

import pytest

from bc_suite.archive import bytecode
from bc_suite.archive.read import Archive
from bc_suite.golden.record import Example, RecordedCall
from bc_suite.jobs.upgrade import UpgradeOptions, upgrade
from bc_suite.readers.replay import replay
from generators.cases import tensor
from tests.helpers import edited, entries, ids, reader_of, saved, zipped

X = tensor([7, -7], "int64")
FOR_MOBILE = """
    class Model(Module):
        def forward(self, x):
            return torch.floor_divide(x, 2)

    class Saver:
        def __init__(self, compiled):
            self.save = compiled._save_for_lite_interpreter

    finish = Saver
    """


@pytest.fixture
def ptl(worker, tmp_path):
    return saved(worker, tmp_path / "old.ptl", FOR_MOBILE, extra_files={"labels.txt": "cat"})


def upgraded(torch, path, **options):
    with reader_of(torch) as reader:
        report = upgrade(reader, path, path.with_name("new.ptl"), UpgradeOptions(load_only=True, **options))
    assert report.exit_code == 0
    return report, path.with_name("new.ptl")


def output(worker, path, loader):
    seen = replay(worker, path, [Example(calls=[RecordedCall(inputs=[X])])], graph=False, loader=loader)
    return seen.examples[0].first_round[0].output.array().tolist()


def test_bytecode_that_agrees_is_kept(torch, ptl):
    report, new = upgraded(torch, ptl)
    assert report.repairs == [] and new.read_bytes() == ptl.read_bytes()


def test_repaired_code_gets_bytecode_of_its_own(torch, worker, ptl):
    assert output(worker, ptl, "bytecode") == [3, -4]
    report, new = upgraded(torch, ptl, written_by="1.8")
    assert [repair.id for repair in report.repairs] == ["floor-divide", "bytecode-compiled"]
    assert output(worker, new, "bytecode") == output(worker, new, "source") == [3, -3]
    assert entries(new)["model/extra/labels.txt"] == b"cat" and "bytecode.pkl" not in report.dropped
    assert upgraded(torch, new.rename(new.with_name("again.ptl")))[0].repairs == []


def test_bytecode_that_torch_refuses_is_replaced_though_the_source_needs_nothing(torch, worker, ptl):
    ptl.write_bytes(edited(ptl, "bytecode.pkl", lambda data: data.replace(b"floor_divide", b"floor_dividx")))
    report, new = upgraded(torch, ptl)
    assert [repair.id for repair in report.repairs] == ["bytecode-compiled"]
    assert output(worker, new, "bytecode") == [3, -4]


def test_bytecode_that_cannot_be_compiled_again_is_dropped_with_a_next_step(torch, worker, tmp_path):
    # The lite interpreter has no fork.
    code = """
        def twice(x):
            return x * 2

        class Model(Module):
            def forward(self, x):
                return torch.jit._wait(torch.jit._fork(twice, x))
        """
    path = saved(worker, tmp_path / "old.ptl", code)
    path.write_bytes(zipped(entries(path) | {"model/bytecode.pkl": b"\x80\x02K\x01\x85."}))
    report, new = upgraded(torch, path)
    assert ids(report.findings, "warning") == {"bytecode-dropped"} and report.findings[0].next_step
    assert report.dropped == ["bytecode.pkl"] and output(worker, new, "source") == [14, -14]
    with Archive.open(new) as archive:
        assert bytecode.read(archive) is None
