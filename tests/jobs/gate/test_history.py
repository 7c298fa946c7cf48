"""The gate on real releases' schemas."""

import re

import pytest

from bc_suite import releases
from bc_suite.findings import errors
from bc_suite.golden.corpus import bundled
from bc_suite.readers.requests import Job
from bc_suite.report.machine import describe
from bc_suite.schemas import snapshots
from tests.helpers import ids
from tests.jobs.gate.reports import of, snapshot


def test_the_installed_torch_passes_the_gate(torch, corpus, gate):
    # An older torch is no candidate for a newer baseline, so it is held to its own snapshot.
    older = releases.order(torch.build.version) < releases.order(corpus.index.baseline)
    report = gate(baseline=torch.build.release if older else None)
    assert report.exit_code == 0, describe(report.findings)


@pytest.mark.parametrize("release", snapshots.stored(bundled()))
def test_a_snapshot_against_itself_finds_nothing(release, gate):
    report = gate(baseline=release, schemas=snapshot(release), all_ops=True)
    assert report.findings == [] and report.compared > 1000


def test_1_0_to_1_1_added_pin_memory(gate):
    report = gate(baseline="1.0.1", schemas=snapshot("1.1.0"))
    by_id = {
        finding.id: finding
        for finding in report.findings
        if finding.message.startswith("pin_memory") or finding.id == "calls-accepted"
    }
    assert report.exit_code == 0 and set(by_id) == {"field-added", "field-inconsistent", "calls-accepted"}
    assert re.search(r"`bool\? pin_memory=None` on .*\bzeros\b", by_id["field-inconsistent"].detail)
    assert re.search(r"`bool pin_memory=False` on .*zeros_like", by_id["field-inconsistent"].detail)


def test_1_3_to_1_4_changed_a_default_that_no_archive_relied_on(gate):
    report = gate(baseline="1.3.1", schemas=snapshot("1.4.0"))
    (changed,) = [f for f in report.findings if f.id == "default-changed" and f.operator == "aten::empty_like.dtype"]
    assert changed.severity == "note" and "memory_format" in changed.message
    assert any(finding.id == "field-added" and "memory_format" in finding.message for finding in report.findings)


def test_an_upgrader_keeps_the_old_meaning(gate):
    report = gate(baseline="1.10")
    assert {finding.id for finding in report.findings if finding.operator == "aten::linspace"} == {"schema-upgraded"}


def test_an_upgrader_does_not_excuse_a_removal(gate, tmp_path):
    lines = snapshot("2.13.0").read_text().splitlines()
    (tmp_path / "new.txt").write_text("\n".join(line for line in lines if not line.startswith("aten::linspace")))
    assert "aten::linspace" in of(gate(baseline="1.10", schemas=tmp_path / "new.txt"), "operator-removed", "error")


@pytest.mark.parametrize("release", ["1.6.0", "1.10.2", "2.5.1"])
def test_a_dump_is_dated_by_its_schemas(release, tmp_path):
    lines = [line.removesuffix(snapshots.UNDECLARED) for line in snapshots.read(snapshot(release)).lines]
    for kept, expected in ((lines, release), (lines[::2], None)):
        (tmp_path / "dump.txt").write_text("\n".join(kept))
        assert snapshots.read(tmp_path / "dump.txt").likely_release() == expected


def test_this_torch_against_its_own_dump_finds_nothing(gate, worker, tmp_path):
    (tmp_path / "dump.py").write_text(
        "import torch\ndef dump():\n"
        "    return [str(s) for s in torch._C._jit_get_all_schemas() + torch._C._jit_get_custom_class_schemas()]\n"
    )
    lines = worker.run(Job(str(tmp_path / "dump.py"), "dump"), list[str])
    (tmp_path / "dump.txt").write_text("\n".join(lines))
    report = gate(baseline=str(tmp_path / "dump.txt"), all_ops=True, forward=True)
    assert (report.findings, report.compared, report.not_compared) == ([], len(lines), [])


@pytest.mark.slow
def test_2_5_to_2_13(gate):
    report = gate(baseline="2.5", schemas=snapshot("2.13.0"))
    removed = of(report, "operator-removed")
    assert ids(report.findings) == {"operator-removed"} and len(removed) == 8 and all("names" in n for n in removed)
    removed = of(gate(baseline="2.5", schemas=snapshot("2.13.0"), all_ops=True), "operator-removed", "error")
    assert {"prepacked::linear_clamp_run", "xnnpack::Conv2dOpContext.__setstate__"} <= set(removed)


@pytest.mark.slow
def test_1_12_to_2_13(gate):
    report = gate(baseline="1.12", schemas=snapshot("2.13.0"), all_ops=True)
    failing = {finding.operator for finding in errors(report.findings)}
    assert {"aten::symeig", "aten::randint", "sparse::LinearPackedParamsBase.__setstate__"} <= failing
    assert not [name for name in failing if re.match("aten::(nansum|nanmean|chunk)", name)]
    # The candidate is a CPU build, but no later CUDA build has this method either.
    assert [name for name in failing if name.startswith("cuda::")] == ["cuda::Stream.pack"]
    assert {"aten::nansum", "aten::nanmean"} <= set(of(report, "default-changed", "note"))
    assert [name.partition("::")[0] for name in of(report, "operator-unavailable")] == ["cuda"]


def test_2_13_to_2_16(gate):
    assert gate(baseline="2.13", schemas=snapshot("2.16.0"), forward=True).exit_code == 0
    report = gate(baseline="2.13", schemas=snapshot("2.16.0"), all_ops=True)
    assert "aten::cholesky" in of(report, "operator-removed")
    assert "/break-qr.pt" in of(report, "operator-removed")["aten::qr"].detail
    # The first is a CPU build, and the second is not.
    assert not [name for name in of(report, "baseline-cannot-load") if name.startswith("cuda::")]


def test_only_namespaces_that_both_sides_list_are_compared(gate, tmp_path):
    old = tmp_path / "mine.txt"
    old.write_text("# bc-suite schemas 1: torch 2.13.0, operator version 10, as changes to 2.13.0\n")
    report = gate(baseline=str(old), schemas=snapshot("2.13.0"), all_ops=True, forward=True)
    (unjudged,) = report.findings
    assert (unjudged.id, unjudged.severity, report.compared) == ("no-baseline", "warning", 3754)
    assert "quantized::" in unjudged.message
    assert {"prim::", "quantized::", "custom classes"} <= set(report.not_compared)


@pytest.mark.parametrize(
    ("dropped", "errors", "warnings"),
    [
        ("mkldnn::", set(), {"operator-unavailable"}),
        ("mkldnn::_nbytes(", {"operator-removed"}, set()),
        ("_quantized::", {"operator-removed"}, set()),
    ],
)
def test_a_removal_is_told_from_a_build_without_the_library(dropped, errors, warnings, gate, tmp_path):
    lines = snapshot("2.13.0").read_text().splitlines()
    (tmp_path / "new.txt").write_text("\n".join(line for line in lines if not line.startswith(dropped)))
    report = gate(baseline="2.13", schemas=tmp_path / "new.txt", all_ops=True)
    assert (ids(report.findings), ids(report.findings, "warning")) == (errors, warnings)


def test_your_own_operators_are_compared_once_imported(cli, own_schemas, tmp_path):
    (tmp_path / "old.txt").write_text("\n".join([*own_schemas, "mine::kept(int x) -> int", "mine::gone() -> int"]))
    (tmp_path / "mine.py").write_text("import torch\ntorch.library.define('mine::kept', '(int x) -> int')\n")
    command = ["gate", "--all-ops", "--baseline", tmp_path / "old.txt", "--format", "json"]
    without, imported = cli(*command), cli(*command, "--import", tmp_path / "mine.py")
    assert (without.code, [finding["id"] for finding in without.json["findings"]]) == (0, ["operator-unavailable"])
    assert (imported.code, [finding["operator"] for finding in imported.json["findings"]]) == (1, ["mine::gone"])
