"""Each known change against its own example, with no torch."""

import re
from textwrap import dedent

import pytest

from bc_suite import releases
from bc_suite.archive import write
from bc_suite.archive.objects import StoredTensor
from bc_suite.archive.read import Archive
from bc_suite.changes import known
from bc_suite.changes.change import ArchiveChange, CallChange
from bc_suite.changes.helpers import HELPERS, definitions
from bc_suite.changes.repair import repair
from tests.changes.crafting import archive_of

CALL_CHANGES = [change for change in known.changes() if isinstance(change, CallChange)]
ARCHIVE_CHANGES = [change for change in known.changes() if isinstance(change, ArchiveChange)]


def returning(code):
    *statements, last = code.split("\n")
    return "\n".join([*statements, f"return {last}"])


@pytest.mark.parametrize("change", CALL_CHANGES, ids=lambda change: change.id)
def test_a_call_is_repaired_as_its_example_shows(change, monkeypatch):
    monkeypatch.setattr(known, "changes", lambda: [change])
    example = change.example
    archive = archive_of(returning(example.before), written_by=example.written_by, in_function=example.in_function)
    repaired = repair(archive, meaning=example.written_by, gradients=change.effect == "gradient")
    if example.after is None:
        assert change.id in {finding.id for finding in repaired.left}
        return
    assert change.id in {finding.id for finding in repaired.repairs}
    code = repaired.after["code/__torch__.py"].replace(f"{HELPERS}.", "H.")
    assert dedent(re.search(r"(?s)# body\n(.*?)\n *# end", code)[1]) == returning(example.after)
    assert repair(Archive.from_bytes(write.to_bytes("model", repaired.records))).repairs == []


def listing(archive):
    lines = [source.text.replace(f"{HELPERS}.", "H.") for source in archive.sources.values()]
    for path, value in archive.leaves():
        size = f" in {archive.container.size(value.storage.record)} bytes" if isinstance(value, StoredTensor) else ""
        lines.append(f"{path} = {value}{size}")
    return "\n".join(lines)


def example_of(change, corpus):
    """An archive and its writer. One that no release loads has no fixture, and is crafted."""
    if change.example.written_by:
        return archive_of(returning(change.example.before)), change.example.written_by
    fixtures = corpus.index.cases[change.cases[0] if change.cases else f"break-{change.id}"].fixtures.items()
    name, writers = next((name, writers) for name, writers in fixtures if releases.minor(writers[0]) >= (1, 3))
    return Archive.open(corpus.folder / name), writers[0]


@pytest.mark.parametrize("change", ARCHIVE_CHANGES, ids=lambda change: change.id)
def test_an_archive_is_repaired_as_its_example_shows(change, corpus):
    opened, writer = example_of(change, corpus)
    with opened as archive:
        repaired = repair(archive, written_by=writer)
        upgraded = Archive.from_bytes(write.to_bytes("model", repaired.records))
        assert change.example.before in listing(archive) and change.example.after not in listing(archive)
    assert change.example.after in listing(upgraded)
    assert repair(upgraded).repairs == []


def test_changes_name_real_releases():
    named = {release for change in CALL_CHANGES for release in change.operators.values()}
    named |= {change.since for change in ARCHIVE_CHANGES}
    assert set(map(releases.resolve, named)) <= set(releases.RELEASES)


def test_no_two_changes_give_a_helper_the_same_name():
    meanings = {}
    for change in known.changes():
        for name, text in definitions(change.helpers).items():
            assert meanings.setdefault(name, text) == text, name
