"""The gate, against the real loader."""

import re
import shlex
import subprocess
import sysconfig
from pathlib import Path

import pytest

from bc_suite import releases
from bc_suite.golden.corpus import bundled
from bc_suite.jobs import gate as gate_command
from bc_suite.jobs.gate import gate
from bc_suite.readers.replay import replay
from bc_suite.readers.requests import Job
from bc_suite.report.machine import describe
from bc_suite.schemas import difference, snapshots
from bc_suite.schemas.schema import parse
from tests.helpers import ROOT, crafted, ids

MK = "mk(int[] size, *, int? dtype=None, int? layout=None, Device? device=None) -> Tensor"
YAML = Path(sysconfig.get_path("purelib"), "torchgen/packaged/ATen/native/native_functions.yaml")


class Borrowed:
    """The tests' shared torch, which the gate must not close."""

    def __init__(self, torch):
        self.torch = torch

    def __enter__(self):
        return self.torch

    def __exit__(self, *_):
        pass


@pytest.fixture(autouse=True)
def one_import(torch, monkeypatch):
    monkeypatch.setattr(gate_command, "open_torch", lambda *_, **__: Borrowed(torch))


def snapshot(release):
    return snapshots.path_of(release, bundled())


def operators(report, id):
    return {finding.operator for finding in report.findings if finding.id == id}


def test_the_installed_torch_passes_the_gate(torch, corpus):
    # An older torch is no candidate for a newer baseline, so it is held to its own snapshot.
    older = releases.order(torch.build.version) < releases.order(corpus.index.baseline)
    report = gate(baseline=torch.build.release if older else None)
    assert report.exit_code == 0, describe(report.findings)


@pytest.mark.parametrize("release", snapshots.stored(bundled()))
def test_a_snapshot_against_itself_finds_nothing(release):
    report = gate(baseline=release, schemas=snapshot(release), all_ops=True)
    assert report.findings == [] and report.compared > 1000


GIVEN, NONES, BARE = 'dtype=6, layout=0, device=torch.device("cpu")', "dtype=None, layout=None, device=None", ""
TABLE = {
    "append a field with a default": (") ->", ", bool? pin_memory=None) ->", set(), set()),
    "int[] to SymInt[]": ("int[]", "SymInt[]", set(), set()),
    "keyword made positional": ("*, int? dtype=None,", "int? dtype=None, *,", set(), set()),
    "append a field without a default": (") ->", ", bool pin_memory) ->", {"call-rejected"}, set()),
    "append an optional field without a default": (") ->", ", bool? pin_memory) ->", {"call-rejected"}, set()),
    "rename a keyword": ("layout", "memory_format", {"call-rejected"}, set()),
    "drop a keyword": ("int? layout=None, ", "", {"call-rejected"}, set()),
    "make an optional keyword non-optional": (
        "int? layout=None",
        "int layout=0",
        {"call-rejected", "default-changed"},
        set(),
    ),
    "change a default": ("dtype=None", "dtype=4", {"default-changed"}, set()),
    "insert a keyword": ("*, ", "*, bool? pin_memory=None, ", set(), {"position-changed"}),
    "reorder keywords": (
        "int? dtype=None, int? layout=None",
        "int? layout=None, int? dtype=None",
        set(),
        {"position-changed"},
    ),
    "rename a positional": ("size", "shape", set(), set()),
    "add a last positional with a default": ("size, ", "size, int extra=0, ", set(), {"position-changed"}),
    "insert a positional": ("int[] size", "int[] extra=[], int[] size=[]", {"argument-moved"}, set()),
    "change the result": ("-> Tensor", "-> (Tensor, Tensor)", {"call-rejected"}, set()),
    "change a type": ("Device? device", "bool? device", {"call-rejected"}, set()),
}


@pytest.mark.parametrize("row", TABLE)
def test_the_gate_agrees_with_the_loader(row, worker, tmp_path):
    old, new, errors, warnings = TABLE[row]
    changed = MK.replace(old, new)
    for name, text in (("old.txt", MK), ("new.txt", changed)):
        (tmp_path / name).write_text(f"aten::{text}\n")
    report = gate(baseline=str(tmp_path / "old.txt"), schemas=tmp_path / "new.txt")
    assert (ids(report.findings), ids(report.findings, "warning")) == (errors, warnings)

    # The same question, put to torch without any of the gate's code.
    (tmp_path / "define.py").write_text(
        "import torch\nlibrary = torch.library.Library('trial', 'DEF')\ndef define(text):\n    library.define(text)\n"
    )
    worker.run(Job(str(tmp_path / "define.py"), "define", {"text": changed}), type(None))
    paths = [
        crafted(tmp_path / f"{n}.pt", f"return ops.trial.mk([2], {fields})")
        for n, fields in enumerate((GIVEN, NONES, BARE))
    ]
    assert any(replay(worker, path, []).load_error for path in paths) == ("call-rejected" in errors)


def test_1_0_to_1_1_added_pin_memory():
    report = gate(baseline="1.0.1", schemas=snapshot("1.1.0"))
    found = {
        finding.id: finding
        for finding in report.findings
        if "pin_memory" in finding.message or finding.id == "calls-accepted"
    }
    assert report.exit_code == 0 and set(found) == {"field-added", "field-inconsistent", "calls-accepted"}
    assert re.search(r"`bool\? pin_memory=None` on .*\bzeros\b", found["field-inconsistent"].detail)
    assert re.search(r"`bool pin_memory=False` on .*zeros_like", found["field-inconsistent"].detail)


def test_1_3_to_1_4_changed_a_default_that_no_archive_relied_on():
    report = gate(baseline="1.3.1", schemas=snapshot("1.4.0"))
    (changed,) = [f for f in report.findings if f.id == "default-changed" and f.operator == "aten::empty_like.dtype"]
    assert changed.severity == "note" and "memory_format" in changed.message
    assert any(finding.id == "field-added" and "memory_format" in finding.message for finding in report.findings)


def test_2_5_to_2_13_removed_the_names_overloads(tmp_path):
    report = gate(baseline="2.5", schemas=snapshot("2.13.0"))
    removed = operators(report, "operator-removed")
    assert (
        ids(report.findings) == {"operator-removed"} and len(removed) == 8 and all("names" in name for name in removed)
    )

    def accepting(names):
        entries = "".join(
            f'[[operator]]\nname = "{name}"\nfinding = "operator-removed"\nreason = "Accepted."\n' for name in names
        )
        (tmp_path / "breaks.toml").write_text("format = 1\n" + entries)
        return gate(baseline="2.5", schemas=snapshot("2.13.0"), known_breaks=tmp_path / "breaks.toml")

    assert accepting(removed).exit_code == 0
    assert accepting(sorted(removed)[1:]).exit_code == 1
    assert ids(accepting([*removed, "aten::zeros"]).findings) == {"stale-known-break"}


def test_all_ops_on_real_history():
    assert gate(baseline="2.13", schemas=snapshot("2.16.0")).exit_code == 0
    report = gate(baseline="2.13", schemas=snapshot("2.16.0"), all_ops=True)
    assert {"aten::qr", "aten::cholesky"} <= operators(report, "operator-removed")
    assert any("/break-qr.pt" in finding.detail for finding in report.findings if finding.operator == "aten::qr")
    assert "aten::symeig" in operators(
        gate(baseline="1.12", schemas=snapshot("2.13.0"), all_ops=True), "operator-removed"
    )


def test_an_upgrader_keeps_the_old_meaning():
    report = gate(baseline="1.10", all_ops=True)
    assert {finding.id for finding in report.findings if finding.operator == "aten::linspace"} == {"schema-upgraded"}


def test_an_optional_field_passes(cli):
    run = cli("gate", "--add-field", "bool? zero_init=None", "--format", "json")
    assert run.code == 0 and {"field-added", "field-uncovered", "baseline-cannot-load"} <= ids(
        run.json["findings"], "note"
    )
    assert "unproven" not in ids(run.json["findings"], "warning")
    assert all("operator" in finding for finding in run.json["findings"])


def test_a_required_field_fails_with_witnesses(cli, worker, corpus, tmp_path):
    run = cli("gate", "--add-field", "bool zero_init", "--witness-dir", tmp_path, "--format", "json")
    rejected = {finding["operator"]: finding for finding in run.json["findings"] if finding["id"] == "call-rejected"}
    assert run.code == 1 and len(rejected) == len(snapshots.baseline(None, corpus).options())
    zeros = rejected["aten::zeros"]
    assert "zero_init" in zeros["seen"] and "zero_init" not in zeros["expected"]
    assert all(part in zeros["detail"] for part in ("torch.zeros(size", "zero_init not provided", "1.0.1/zeros.pt"))
    assert "loader: Arguments for call are not valid. Argument zero_init not provided." in zeros["detail"]
    assert replay(worker, tmp_path / "zeros-1.pt", []).load_error is None


def test_a_witness_never_replaces_an_input(cli, tmp_path):
    (tmp_path / "old.txt").write_text(MK)
    candidate = tmp_path / "mk-2.pt"
    candidate.write_text(MK.replace("layout", "other"))
    folder = tmp_path / "new" / ".."
    run = cli("gate", "--baseline", tmp_path / "old.txt", "--schemas", candidate, "--witness-dir", folder)
    assert run.code == 2 and "an input is never changed" in run.err
    assert candidate.read_text() == MK.replace("layout", "other") and not (tmp_path / "mk-1.pt").exists()


def test_a_witness_that_cannot_be_built_is_unproven(tmp_path):
    (tmp_path / "old.txt").write_text(MK.replace("int[] size", "Storage source") + "\n")
    (tmp_path / "new.txt").write_text("other() -> Tensor\n")
    report = gate(baseline=str(tmp_path / "old.txt"), schemas=tmp_path / "new.txt")
    assert [(finding.id, finding.severity) for finding in report.findings] == [("unproven", "warning")]


def test_native_functions_yaml(torch, tmp_path):
    def judged(text, **options):
        (tmp_path / "edited.yaml").write_text(text)
        return gate(baseline=torch.build.release, schemas=tmp_path / "edited.yaml", **options)

    text = YAML.read_text()
    assert judged(text, all_ops=True).findings == []
    deleted = judged(re.sub(r"- func: zeros\(.*\n(  .*\n)*", "", text))
    assert (deleted.exit_code, operators(deleted, "operator-removed")) == (1, {"aten::zeros"})
    changed = judged(
        text.replace(
            "func: ones(SymInt[] size, *, ScalarType? dtype=None", "func: ones(SymInt[] size, *, ScalarType? dtype=long"
        )
    )
    assert (changed.exit_code, operators(changed, "default-changed")) == (1, {"aten::ones"})


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("a.txt", f"{MK}\n\nzeros(int[] size -> Tensor\n"),
        ("a.txt", f"{MK}\n\n{MK.replace('int[]', 'Banana')}\n"),
        ("a.yaml", f"- func: {MK}\n\n- func: zeros(size) -> Tensor\n"),
        ("a.yaml", f"- func: {MK}\n\n- variants: function\n"),
        ("a.yaml", f"- func: {MK}\n\n  a: b: c\n"),
    ],
)
def test_a_malformed_file_names_its_line(name, text, cli, tmp_path):
    (tmp_path / name).write_text(text)
    run = cli("gate", "--schemas", tmp_path / name)
    assert run.code == 2 and f"{name}:3" in run.err


@pytest.mark.parametrize(
    "declaration",
    [
        "zero_init",
        "boool zero_init=None",
        "bool zero_init=None",
        "bool? zero_init=maybe",
        "bool? pin_memory=None",
        "bool a, bool b",
        "",
    ],
)
def test_a_malformed_declaration(declaration, cli):
    run = cli("gate", "--add-field", declaration)
    assert run.code == 2 and f"--add-field {declaration!r}" in run.err


def test_a_new_field_fails_until_the_printed_command_covers_it(torch, small_corpus, tmp_path):
    folder, baseline = small_corpus("<schema-zeros>"), tmp_path / "baseline.txt"
    whole = snapshots.baseline(torch.build.release, gate_command.Corpus.open())
    lines = [
        re.sub(r", bool\? pin_memory=\w+", "", line) if line.startswith(("aten::zeros(", "aten::ones(")) else line
        for line in whole.lines
    ]
    snapshots.write(baseline, snapshots.Snapshot(whole.release, whole.operator_version, dict.fromkeys(lines, "")))
    before = gate(baseline=str(baseline), corpus=folder)
    (uncovered,) = [finding for finding in before.findings if finding.severity == "error"]
    assert uncovered.id == "field-uncovered" and "pin_memory" in uncovered.message

    subprocess.run(shlex.split(uncovered.next_step.rpartition(": ")[2]), cwd=ROOT, check=True)
    assert gate(baseline=str(baseline), corpus=folder).findings == []
    assert (folder / "crafted/schema-zeros-with-pin_memory.pt").exists()


def test_every_stored_schema_prints_as_it_was_read():
    for release in ("1.0.1", "1.6.0", releases.REFERENCE):
        schemas = snapshots.read(snapshot(release)).parsed()
        assert [parse(str(schema)) for schema in schemas] == schemas
        assert difference.changes(schemas, schemas) == []
