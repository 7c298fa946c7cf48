"""Rewriting an archive for a release older than its writer, wherever the meaning is provably the same."""

import ast
import re
from collections.abc import Iterator
from dataclasses import dataclass

from bc_suite import releases
from bc_suite.archive import bytecode, rebuild, repack
from bc_suite.archive.objects import TYPE_TAG, PickledCall
from bc_suite.archive.read import Archive
from bc_suite.archive.write import Copy
from bc_suite.changes import known
from bc_suite.changes.draft import Draft
from bc_suite.changes.older import features
from bc_suite.changes.older.needs import Needs, explanation
from bc_suite.changes.older.respell import respelled
from bc_suite.changes.outcome import Repaired, Unrepaired
from bc_suite.changes.provenance import RECORD, Provenance
from bc_suite.changes.search import ChangeSearch
from bc_suite.changes.site import Concerns
from bc_suite.changes.writers import WriterRange
from bc_suite.findings import Finding, Severity, make
from bc_suite.releases import Minor
from bc_suite.script import edit
from bc_suite.script.source import Source, operator_name

_OLD_RESULT = "The older release gives the old result, and no rewrite changes that."


@dataclass
class Downgraded(Repaired):
    """`lacking` names what the older release lacks outright."""

    lacking: Finding | None = None

    def remaining(self, *, verified: bool) -> list[Finding]:
        lacking = [self.lacking] if self.lacking else []
        return lacking + super().remaining(verified=verified)


def is_needed(archive: Archive, provenance: Provenance, reader: Minor) -> bool:
    """Whether the archive is newer than the release that is to read it."""
    oldest, newest = provenance.written
    if archive.legacy or reader >= newest:
        return False
    return reader < oldest or bool(Needs(archive).lacked_by(reader))


def _code(archive: Archive, needs: Needs, reader: Minor) -> Iterator[Source]:
    """Each file that has to change, as it becomes."""
    too_new = needs.too_new_calls(reader)

    def replacement(node: ast.expr, render: edit.Render) -> str | None:
        match node:
            case ast.Name("NoneType") if reader < features.NONE_TYPE:
                return "None"
            case ast.Call() if node in too_new:
                return respelled(node, too_new[node], reader, render)
            case ast.Call(args=[message, _]) if reader < features.EXCEPTION_CLASSES:
                if operator_name(node) == "prim::RaiseException":
                    return f"ops.prim.RaiseException({render(message)})"
        return None

    for source in archive.sources.values():
        text = _without_declarations(edit.rewrite(source, replacement), reader)
        if text != source.text:
            yield Source(source.name, text)


def _without_declarations(text: str, reader: Minor) -> str:
    """A buffer becomes a plain attribute, as it was then. The code has each constant's value in place of its name."""
    if reader < features.BUFFERS:
        text = re.sub(r"^  __buffers__ = .*\n", "", text, flags=re.MULTILINE)
    if reader < features.CONSTANT_DECLARATIONS:
        text = re.sub(r"^  \w+ : Final\[.*\n", "", text, flags=re.MULTILINE)
    return text


def _untagged(value: object) -> object:
    return value.arguments[0] if isinstance(value, PickledCall) and value.function == TYPE_TAG else value


def _without_type_tags(records: dict[str, bytes | Copy], reader: Minor) -> None:
    """Before the tags, torch went by the declared types."""
    draft = Draft(records, {}, reader)
    for folder in ("data", "constants"):
        draft.store(folder, rebuild.replaced(draft.load(folder).root, _untagged))


def _lower_format_version(records: dict[str, bytes | Copy], written: int, reader: Minor) -> None:
    version = min(written, features.newest_format(reader))
    if version < written or reader < features.VERSION_IN_DATA:
        records.pop(".data/version", None)
        records["version"] = f"{version}\n".encode()


def _other_meanings(archive: Archive, provenance: Provenance, reader: Minor) -> Iterator[Unrepaired]:
    """Calls whose results changed after the reader, and before the writer."""
    as_old = Provenance(WriterRange(reader, reader, []), (reader, reader), frozenset())
    search = ChangeSearch(archive, as_old, Concerns())
    oldest, newest = provenance.meant
    for change in known.changes():
        if change.effect not in ("silent", "gradient"):
            continue
        met = []
        for occurrence in search.occurrences(change):
            if reader < occurrence.since <= newest and not occurrence.is_remote:
                met.append(occurrence)
        if met:
            surely_before_writer = any(occurrence.is_sure and occurrence.since <= oldest for occurrence in met)
            severity: Severity = "error" if change.effect == "silent" and surely_before_writer else "warning"
            yield Unrepaired(change, met, severity, _OLD_RESULT)


def _stale_records(archive: Archive, changed: list[str], reader: Minor) -> list[str]:
    stale = [f"{name}.debug_pkl" for name in changed]
    if reader < features.STRING_TABLES and archive.container.has_string_table():
        stale = [name for name in archive.container if name.startswith("code/") and name.endswith(".debug_pkl")]
    mobile = bytecode.read(archive)
    if mobile and not mobile.accepted_by(reader):
        stale += [name for name in archive.container if name.startswith(bytecode.WITH_ITS_RECORDS)]
    return [name for name in stale if name in archive.container]


def downgrade(archive: Archive, provenance: Provenance, reader: Minor) -> Downgraded:
    needs = Needs(archive)
    novelties = needs.lacked_by(reader)
    result = Downgraded(repack.clean_records(archive), meant=provenance.meant[1])
    for novelty in novelties:
        if novelty.mendable:
            result.repairs.append(make("respelled", f"now does without {novelty}"))
    if missing := [novelty for novelty in novelties if not novelty.mendable]:
        result.lacking = explanation(missing, reader, missing[0].since, None)
    result.unrepaired += _other_meanings(archive, provenance, reader)

    for source in _code(archive, needs, reader):
        result.records[source.name] = source.data
        result.before[source.name], result.after[source.name] = archive.sources[source.name].text, source.text
    if reader < features.TYPE_TAGS and TYPE_TAG in archive.globals:
        _without_type_tags(result.records, reader)
    _lower_format_version(result.records, archive.format_version, reader)
    result.dropped = _stale_records(archive, list(result.after), reader)
    for name in result.dropped:
        del result.records[name]
    if result.dropped and not result.repairs and not missing:
        result.repairs.append(
            make("respelled", f"now does without records that torch {releases.show(reader)} misreads")
        )
    if result.repairs:
        # The old spellings would date the file wrongly.
        result.records[RECORD] = provenance.record(set())
    return result
