"""What the stored corpus must hold, and that its generators keep it frozen."""

import itertools
import shutil
import subprocess
import sys

import pytest

from bc_suite import releases
from bc_suite.archive import bytecode
from bc_suite.archive.craft import Method, craft
from bc_suite.archive.read import Archive
from bc_suite.changes import known
from bc_suite.compare.outputs import Comparison
from bc_suite.golden import packing, store
from bc_suite.golden.corpus import Corpus
from bc_suite.golden.record import Example, RecordedCall
from bc_suite.jobs.inspect.tensor_options import FIELDS
from bc_suite.known_breaks import KnownBreaks
from bc_suite.readers.replay import replay, resolve
from bc_suite.schemas import snapshots
from bc_suite.schemas.coverage import Coverage
from bc_suite.schemas.history import bind
from bc_suite.schemas.live import take
from bc_suite.schemas.schema import CORE_FIELDS, parse
from generators import breaks_page, catalogue
from generators.authoring import ABSOLUTE_PATH
from generators.catalogue import breaks, constructors, overloads, upgraders
from tests.helpers import ROOT, check, contents, entries, ids, plant

# Breaks with no module in changes/known: the first three lie in the container, and torch itself mended the last.
CONTAINER_AND_PAST = {"legacy-container", "legacy-negative-integers", "channel-scales", "like-partial-options"}
# Overloads that no call can reach, and why.
SHADOWED = {"aten::range": "every call of it resolves to range.step, whose step has a default"}


@pytest.fixture
def live(worker):
    return take(worker, with_yaml=False).options()


def test_every_case_is_frozen_and_every_release_wrote_those_with_a_history(corpus):
    historical = {case.name for case in (*constructors.cases(), *upgraders.CASES, *breaks.CASES)}
    groups = catalogue.groups(corpus)
    cases = [case for members in groups.values() for case in members]
    assert {case.name for case in cases} <= set(corpus.index.cases)
    for case in cases:
        entry = corpus.index.cases[case.name]
        assert entry.twin == case.twin and (entry.fixtures or entry.inexpressible), case.name
        if case.how != "craft":
            writers = releases.RELEASES if case.name in historical else case.writers or [releases.REFERENCE]
            assert all(entry.fixture_of(release) or entry.error_of(release) for release in writers), case.name
    assert set(releases.RELEASES) <= set(snapshots.stored(corpus.folder))


def readable_parts(path):
    if path.suffix in (".pt", ".ptl"):
        return entries(path).values()
    return [packing.unpacked(path.read_text()).encode()] if path.suffix == ".json" else [path.read_bytes()]


def test_the_corpus_is_small_and_names_no_machine(corpus):
    files = [path for path in corpus.folder.rglob("*") if path.is_file()]
    assert sum(path.stat().st_size for path in files) < 50_000_000
    for path in files:
        for data in readable_parts(path):
            assert not ABSOLUTE_PATH.search(data), path


def test_every_tensor_options_schema_has_twins_that_resolve_to_it(live, worker, corpus):
    assert len(live) > 90
    for schema in (
        schema for schema in live if "names" not in schema.by_name
    ):  # Only before 2.13; see break-named-tensors.
        for case in overloads.twins(schema, corpus.index.fields):
            assert case.name in corpus.index.cases, f"{schema.full_name} has no fixture: run make gate"
            (name,) = corpus.index.cases[case.name].fixtures
            error, (resolved, *_) = resolve(worker, corpus.folder / name, schema.operator)
            assert error is None and (parse(resolved).full_name != schema.full_name) == (
                schema.full_name in SHADOWED
            ), name
            raises = store.load(corpus.folder / name).examples[0].calls[0].results[0].raises
            assert bool(raises) == (schema.full_name in overloads.CANNOT_RUN), name


def test_every_field_is_covered(live, corpus):
    coverage = Coverage(corpus)
    for schema in (schema for schema in live if "names" not in schema.by_name):
        for field in overloads.optional_fields(schema):
            is_exempt = schema.full_name in overloads.CANNOT_RUN or field.name in overloads.IGNORED.get(
                schema.full_name, ()
            )
            assert coverage.covers(schema, field.name) or (is_exempt and field.name in CORE_FIELDS), (schema, field)


def test_every_upgrader_has_a_fixture_that_needs_it(torch, corpus):
    assert len(torch.build.upgraders) >= 18
    for upgrader in torch.build.upgraders:
        old, needing = parse(upgrader.old_schema), []
        for name in corpus.index.cases[f"upgrader-{upgrader.name}"].fixtures:
            with Archive.open(corpus.folder / name) as archive:
                calls = [
                    call for call in archive.operators if call.name == old.operator and bind(call.node, old) is not None
                ]
                needing += calls * (archive.format_version < upgrader.version)
        assert needing, upgrader.name


def test_each_bytecode_version_that_a_release_writes_has_every_constructor(corpus):
    for constructor in constructors.CONSTRUCTORS:
        versions = set()
        for name in corpus.index.cases[f"mobile-{constructor.name}"].fixtures:
            with Archive.open(corpus.folder / name) as archive:
                versions.add(bytecode.read(archive).version)
        assert versions == {2, 4, 5, 7, 8}, constructor.name


@pytest.mark.slow
def test_every_subset_of_the_fields_means_the_same(live, worker, corpus, tmp_path):
    """Crafted in memory, with each field at a value that means what leaving it out does."""
    tried = 0
    for schema in (schema for schema in live if "names" not in schema.by_name and schema.full_name not in SHADOWED):
        neutral = {
            field.name: overloads.neutral_values(field, corpus.index.fields)[0]
            for field in overloads.optional_fields(schema)
            if field.name in FIELDS
        }
        neutral = {name: value for name, value in neutral.items() if name not in overloads.needed(schema)}
        subsets = [
            subset for size in range(len(neutral) + 1) for subset in itertools.combinations(neutral.items(), size)
        ]
        cases = [overloads.call(schema, dict(subset)) for subset in subsets]
        path = tmp_path / "subsets.pt"
        path.write_bytes(
            craft([Method(case.code, case.parameters, name=f"m{n}") for n, case in enumerate(cases)], format_version=10)
        )
        examples = [
            Example(
                calls=[
                    RecordedCall(method=f"m{n}", inputs=list(case.inputs.values()), metadata_only=case.metadata_only)
                ]
            )
            for n, case in enumerate(cases)
        ]
        seen = replay(
            worker,
            path,
            examples[:1] + examples if schema.full_name not in overloads.CANNOT_RUN else [],
            graph=False,
            rounds=1,
        )
        assert seen.load_error is None, schema.full_name
        for case, rounds in zip(cases, [played.rounds for played in seen.examples[1:]], strict=False):
            assert rounds[0][0].error is None, case.code
            assert not list(Comparison().values(case.code, seen.first.output, rounds[0][0].output))
        tried += len(cases)
    assert tried > 1500


def test_known_breaks_and_known_changes_name_each_other(corpus):
    entries = KnownBreaks.of(corpus).breaks
    for change in known.changes():
        assert set(change.cases) <= {case for entry in entries if entry.id == change.id for case in entry.cases}, (
            change.id
        )
    assert {entry.id for entry in entries} >= {
        change.id for change in known.changes() if change.cases
    } | CONTAINER_AND_PAST
    for entry in entries:
        for case in entry.cases:
            writers = [writer for its_writers in corpus.index.cases[case].fixtures.values() for writer in its_writers]
            assert any(releases.within(writer, entry.writers) for writer in writers), (entry.id, case)


def test_the_breaks_page_is_current(corpus):
    assert breaks_page.PATH.read_text() == breaks_page.text(corpus), "run make archives"


def generate(folder, keyword="control-flow or (schema-randperm.generator-with and not true)"):
    command = [sys.executable, "-m", "generators", "--corpus", folder, "-k", keyword]
    return subprocess.run(command, cwd=ROOT, capture_output=True, text=True)


@pytest.mark.slow
def test_regenerating_adds_what_is_new_and_keeps_what_is_frozen(torch, small_corpus, corpus, tmp_path, monkeypatch):
    folder = small_corpus("<schema-randperm.generator-with")
    shutil.copytree(corpus.folder / "schemas", folder / "schemas")
    assert generate(folder).stdout == "1 fixture added, 0 problems\n"
    assert Corpus.open(folder).index.cases["control-flow"].fixture_of(torch.build.release)
    frozen = contents(folder)

    # Workers get the planted kernel as every Python does a sitecustomize module.
    (tmp_path / "site").mkdir()
    plant(tmp_path / "site", "sum", "return real() * 0", "sitecustomize")
    monkeypatch.setenv("PYTHONPATH", str(tmp_path / "site"))
    drifted = generate(folder)
    assert drifted.returncode == 1 and "no longer gives" in drifted.stdout and "1 problem" in drifted.stdout
    assert contents(folder) == frozen


def test_a_save_that_zeroes_the_weights_freezes_nothing(tmp_path, monkeypatch):
    (tmp_path / "sitecustomize.py").write_text(
        "import torch\n"
        "def save(module, path):\n"
        "    for parameter in module.parameters():\n"
        "        parameter.data.zero_()\n"
        "    module._c.save(path)\n"
        "torch.jit.RecursiveScriptModule.save = save\n"
    )
    monkeypatch.setenv("PYTHONPATH", str(tmp_path))
    refused = generate(tmp_path / "corpus", "net-recurrent-scripted")
    assert refused.returncode == 1 and "gives something else once saved and loaded" in refused.stdout
    assert Corpus.open(tmp_path / "corpus").index.cases == {} and not list(tmp_path.rglob("*.pt"))


def test_release_tests_run_or_are_shown_as_skipped(monkeypatch):
    monkeypatch.delenv("BC_SUITE_RELEASES", raising=False)
    chosen = "test_every_repair_has_a_program or test_the_whole_corpus_passes_under_older_readers"
    command = [sys.executable, "-m", "pytest", "-q", "-rs", "-p", "no:cacheprovider", "tests", "-k", chosen]
    output = subprocess.run(command, cwd=ROOT, capture_output=True, text=True).stdout
    assert "1 passed, 2 skipped" in output and "BC_SUITE_RELEASES does not list torch 2.5.1" in output


def test_a_break_in_saving_counts_only_in_a_round_trip(torch):
    name, keyword = "1.2.0/break-unreadable-names.pt", "break-unreadable-names or module-getstate"
    for round_trip in (False, True):
        report, results = check(torch, keyword=keyword, round_trip=round_trip)
        assert report.exit_code == 0 and ("round-trip-error" in ids(results[name].findings, "note")) == round_trip
        assert "round-trip" not in results["1.6.0/module-getstate.pt"].compared
