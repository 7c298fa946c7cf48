"""Candidates that someone types: one more field, a YAML file, a list of schemas."""

import re
import shlex
import subprocess
import sysconfig
from pathlib import Path

import pytest

from bc_suite.findings import BcSuiteError
from bc_suite.golden.corpus import Corpus
from bc_suite.readers.replay import replay
from bc_suite.schemas import snapshots
from tests.helpers import ROOT, ids
from tests.jobs.gate.reports import MK, of

YAML = Path(sysconfig.get_path("purelib"), "torchgen/packaged/ATen/native/native_functions.yaml")


def test_an_optional_field_passes(cli):
    run = cli("gate", "--add-field", "bool? zero_init=None", "--format", "json")
    assert run.code == 0 and {"field-added", "field-uncovered", "baseline-cannot-load"} <= ids(
        run.json["findings"], "note"
    )
    assert "unproven" not in ids(run.json["findings"], "warning")
    assert all("operator" in finding for finding in run.json["findings"])
    (added,) = [finding for finding in run.json["findings"] if finding["id"] == "field-added"]
    assert "last" in added["message"] and "by position" in added["message"]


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


def test_native_functions_yaml(torch, tmp_path, gate):
    def judged(text, **options):
        (tmp_path / "edited.yaml").write_text(text)
        return gate(baseline=torch.build.release, schemas=tmp_path / "edited.yaml", **options)

    text = YAML.read_text()
    assert judged(text, all_ops=True).findings == []
    deleted = judged(re.sub(r"- func: zeros\(.*\n(  .*\n)*", "", text))
    assert (deleted.exit_code, set(of(deleted, "operator-removed"))) == (1, {"aten::zeros"})
    changed = judged(
        text.replace(
            "func: ones(SymInt[] size, *, ScalarType? dtype=None", "func: ones(SymInt[] size, *, ScalarType? dtype=long"
        )
    )
    assert (changed.exit_code, set(of(changed, "default-changed"))) == (1, {"aten::ones"})
    inserted = judged(re.sub(r"(func: ones_like\(.*)(MemoryFormat\?)", r"\1bool? zero_init=None, \2", text))
    assert "zero_init=<memory_format>" in of(inserted, "bytecode-broken", "error")["aten::ones_like"].detail


def test_two_yaml_files_and_their_generated_overloads(tmp_path, gate):
    text = YAML.read_text().replace("  autogen: ones_like.out\n", "")
    (tmp_path / "old.yaml").write_text(text)
    (tmp_path / "new.yaml").write_text(text.replace("  autogen: zeros_like.out\n", ""))
    report = gate(baseline=str(tmp_path / "old.yaml"), schemas=tmp_path / "new.yaml", all_ops=True, forward=True)
    assert [(finding.id, finding.operator) for finding in report.findings] == [
        ("operator-removed", "aten::zeros_like.out")
    ]


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("a.txt", f"{MK}\n\n{MK.replace('mk(', 'mk.b(').replace('layout=None', 'layout=None, int size=1')}\n"),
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


def test_an_overload_that_is_declared_twice_is_refused(edit):
    with pytest.raises(BcSuiteError, match=r"new\.txt:2: aten::f is declared twice"):
        edit("f(int a) -> int", "f(int a) -> int\nf(int z, int a) -> int")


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


@pytest.mark.parametrize("more", [[], ["--add-field", "bool? zero_init=None"]])
def test_after_needs_a_field_and_a_real_argument(more, cli):
    run = cli("gate", "--after", "pin_memroy", *more)
    assert run.code == 2 and "--after" in run.err


@pytest.mark.slow
def test_a_new_field_fails_until_the_printed_command_covers_it(torch, small_corpus, tmp_path, gate):
    folder, baseline = small_corpus("<schema-zeros>"), tmp_path / "baseline.txt"
    whole = snapshots.baseline(torch.build.release, Corpus.open())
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
