"""New fields, a library's own operators, and a base build as the baseline."""

import re
import sys

import pytest

from bc_suite.schemas import snapshots
from bc_suite.schemas.schema import parse_argument
from tests.generators.library import RIGHT, ZERO_INIT, write_library
from tests.helpers import ids
from tests.jobs.gate.reports import MK, of


def test_the_schemas_that_a_field_missed_are_named(cli, corpus, tmp_path):
    schemas = snapshots.baseline(None, corpus).options()
    edited = [schema.adding(parse_argument(ZERO_INIT)) for schema in schemas[:62]] + schemas[62:]
    (tmp_path / "edited.txt").write_text("\n".join(map(str, edited)))
    said = cli("gate", "--schemas", tmp_path / "edited.txt").out
    listed = re.search(
        rf"zero_init is missing from {len(schemas) - 62} of {len(schemas)} .*?\n(.*?)Next:", said, re.DOTALL
    )
    assert listed[1].replace(",", "").split() == [schema.full_name.removeprefix("aten::") for schema in schemas[62:]]


def test_a_field_that_every_schema_has_is_missed_by_none(edit):
    report = edit(MK, MK.replace(") ->", f", {ZERO_INIT}) ->"))
    assert of(report, "field-added") and not of(report, "field-missed")


def test_twins_of_other_schemas_do_not_cover_this_one(edit, corpus):
    (zeros,) = [schema for schema in snapshots.baseline(None, corpus).options() if schema.full_name == "aten::zeros"]
    report = edit(zeros, zeros.adding(parse_argument("bool? is_coalesced=None")))
    assert set(of(report, "field-uncovered", "error")) == {"aten::zeros"}


@pytest.mark.parametrize("scope", [[], ["--all-ops"]])
def test_a_library_with_no_baseline_is_unchecked(scope, cli, tmp_path):
    library = write_library(tmp_path, "bool zero_init", RIGHT)
    run = cli("gate", *scope, "--import", library)
    assert run.code == 2 and "has nothing of mylib::" in run.out and "bc-suite schemas -o" in run.out
    assert "no findings" not in run.out and "[[operator]]" not in run.out


def test_a_namespace_that_a_short_list_lacks_is_a_warning(edit):
    report = edit(MK, f"{MK}\nother::f(int a) -> int")
    assert report.exit_code == 0 and set(of(report, "no-baseline", "warning")) == {"other::f"}


def test_a_librarys_snapshot_is_its_baseline(cli, tmp_path):
    before, library = tmp_path / "before.txt", write_library(tmp_path)
    assert cli("schemas", "--import", library, "-o", before).code == 0
    gate = ("gate", "--import", library, "--baseline", before, "--format", "json")
    assert cli(*gate, "--all-ops").json["findings"] == []
    write_library(tmp_path, "bool zero_init", RIGHT)
    run = cli(*gate)
    assert run.code == 1 and "call-rejected" in ids(run.json["findings"])


def test_a_snapshot_replaces_nothing_but_a_snapshot_of_your_own(cli, small_corpus, tmp_path):
    notes, frozen = tmp_path / "notes.txt", small_corpus("<ones>") / "schemas" / "2.13.0.txt"
    notes.write_text(MK)
    frozen.parent.mkdir()
    frozen.write_text(f"# bc-suite schemas 2: torch 2.13.0, operator version 10\n{MK}")
    for path in (notes, frozen):
        text = path.read_text()
        run = cli("schemas", "-o", path)
        assert run.code == 2 and "Choose another name" in run.err and path.read_text() == text


@pytest.mark.own_torch
def test_a_base_build_of_the_same_version_is_the_baseline(cli, tmp_path):
    """The base is this interpreter, with one more operator that it registers as it starts."""
    (tmp_path / "sitecustomize.py").write_text(
        f"import torch\nlibrary = torch.library.Library('aten', 'FRAGMENT')\nlibrary.define({MK!r})\n"
    )
    base = tmp_path / "python"
    base.write_text(f'#!/bin/sh\nPYTHONPATH={tmp_path} exec {sys.executable} "$@"\n')
    base.chmod(0o755)
    run = cli("gate", "--from-python", base, "--format", "json")
    assert run.code == 1 and str(base) in run.json["baseline"]
    assert [(finding["id"], finding["operator"]) for finding in run.json["findings"]] == [
        ("operator-removed", "aten::mk")
    ]


def test_two_baselines_are_refused(cli):
    run = cli("gate", "--from-python", sys.executable, "--baseline", "2.5")
    assert run.code == 2 and "give only one" in run.err
