"""Applying every known change's rewrite to an archive, which gives the records of a new one."""

import ast
from dataclasses import dataclass, field, replace

from bc_suite import releases
from bc_suite.archive import repack
from bc_suite.archive.code import Source
from bc_suite.archive.read import Archive
from bc_suite.archive.write import Copy
from bc_suite.changes import channel_scales, devices, finding, helpers, known, pending
from bc_suite.changes.change import Change
from bc_suite.changes.provenance import RECORD, Provenance
from bc_suite.changes.search import Occurrence, file_of
from bc_suite.changes.site import HELPERS, WRAPPERS, Editor
from bc_suite.changes.writers import span_text
from bc_suite.findings import BcSuiteError, Finding, count
from bc_suite.script import edit
from bc_suite.script.program import Program

# Records that restate the code, and would contradict it once it changes.
_DERIVED = ("bytecode.pkl", "bytecode/", "mobile_debug", "callstack_debug_map.pkl")


@dataclass
class Repaired:
    """`before` and `after` are the code files that differ. `left` is what no rewrite can restore."""

    records: dict[str, bytes | Copy]
    repairs: list[Finding] = field(default_factory=list)
    left: list[Finding] = field(default_factory=list)
    dropped: list[str] = field(default_factory=list)
    before: dict[str, str] = field(default_factory=dict)
    after: dict[str, str] = field(default_factory=dict)


def _bytes(record: bytes | Copy) -> bytes:
    return record if isinstance(record, bytes) else record.container.read(record.name)


class _Rewriter:
    def __init__(self, archive: Archive, records: dict[str, bytes | Copy], provenance: Provenance) -> None:
        self._archive, self._provenance = archive, provenance
        lifted = {
            name: Source(name, _bytes(record).decode(errors="surrogateescape"))
            for name, record in records.items()
            if archive.legacy and name.startswith("code/")
        }
        self.sources = lifted or dict(archive.sources)
        self.program = self._program()

    def _program(self) -> Program:
        return Program(self.sources, self._archive.constants, self._archive.format_version)

    def _set(self, name: str, text: str) -> None:
        if text and (name not in self.sources or self.sources[name].text != text):
            self.sources[name] = Source(name, text)

    def _text(self, package: str) -> str:
        return self.sources[file_of(package)].text if file_of(package) in self.sources else ""

    def apply(self, change: Change) -> None:
        """Rewrites each settled occurrence."""
        found = pending(change, self.program, self._provenance)
        todo: dict[ast.expr, Occurrence] = {each.site.node: each for each in found if each.settled and each.hit.rewrite}
        wrappers: dict[str, str] = {}

        def replacement(node: ast.expr, render: edit.Render) -> str | None:
            rewrite = todo[node].hit.rewrite if node in todo else None
            return helpers.qualified(rewrite(Editor(render, wrappers))) if rewrite else None

        if todo:
            for source in {each.site.function.source for each in todo.values()}:
                self._set(source.name, edit.rewrite(source, replacement))
            present = helpers.definitions(self._text(WRAPPERS))
            self._set(
                file_of(WRAPPERS), helpers.qualified("".join((dict(sorted(wrappers.items())) | present).values()))
            )
            self._set(
                file_of(HELPERS),
                helpers.source_for("".join(s.text for s in self.sources.values()), self._text(HELPERS)),
            )
            self.program = self._program()


def _undecided(change: Change, found: list[Occurrence]) -> BcSuiteError:
    return BcSuiteError(
        f"the meaning of this line depends on which torch wrote the file, "
        f"which may be {span_text(*found[0].site.writers)}:\n"
        f"  {found[0].place}\n  [{change.id}] From torch {releases.show(found[0].since)}: {change.explanation}",
        id="writer-unknown",
        next_step="Say which with --written-by RELEASE, or record a golden under the torch that you trust.",
    )


def repair(
    archive: Archive, *, meaning: str | None = None, written_by: str | None = None, to_cpu: bool = False
) -> Repaired:
    """Raises BcSuiteError rather than guess what the writer meant."""
    provenance, original = Provenance.of(archive, meaning=meaning, written_by=written_by), Program.of(archive)
    result = Repaired(repack.clean_records(archive))
    rewriter = _Rewriter(archive, result.records, provenance)
    start = {name: source.text for name, source in rewriter.sources.items()}
    if archive.legacy:
        result.repairs.append(Finding("legacy-container", "note", "moved from the model.json container to data.pkl"))
    if archive.quirks:
        result.repairs.append(
            Finding("rezipped-archive", "note", f"zipped again as torch would: {'; '.join(archive.quirks)}")
        )
    for source in (source for source in archive.sources.values() if source.tree is None):
        result.left.append(
            Finding(
                "code-unparsed",
                "error",
                "this file could not be parsed, so nothing in it was repaired",
                place=source.name,
            )
        )

    for listed in channel_scales.spot(archive):
        result.repairs.append(replace(listed, severity="note"))
        for folder in ("data", "constants"):
            result.records |= channel_scales.rewritten(_bytes(result.records[f"{folder}.pkl"]), folder)
    done = set()
    for change in [*known.changes(), *([devices.TO_CPU] if to_cpu else [])]:
        # Places are reported in the file as its owner has it, not as earlier repairs have left it.
        found = pending(change, original, provenance)
        unsettled = [each for each in found if each.hit.rewrite and not each.settled]
        if unsettled and change.effect != "order":
            raise _undecided(change, unsettled)
        if mended := [each for each in found if each.hit.rewrite and each.settled]:
            rewriter.apply(change)
            result.repairs.append(finding(change, mended, "note"))
        if unsettled:
            result.left.append(finding(change, unsettled, "warning"))
        if hopeless := [each for each in found if not each.hit.rewrite]:
            result.left.append(finding(change, hopeless, "error"))
        if mended or not found:
            done.add(change.id)

    moved = (
        _move_to_cpu(result, devices.device_attributes(original if not archive.legacy else rewriter.program))
        if to_cpu
        else False
    )
    result.after = {name: source.text for name, source in rewriter.sources.items() if start.get(name) != source.text}
    result.before = {name: start.get(name, "") for name in result.after}
    result.records |= {name: rewriter.sources[name].data for name in result.after}
    stale = [f"{name}.debug_pkl" for name in result.after]
    stale += [name for name in result.records if name.startswith(_DERIVED) and (result.after or moved)]
    result.dropped = [name for name in stale if result.records.pop(name, None) is not None]
    result.dropped += [name for name in archive.container if archive.legacy and name.startswith("debug/")]
    if result.repairs:
        result.records.pop(".data/serialization_id", None)
        result.records[RECORD] = provenance.record(done)
    return result


def _move_to_cpu(result: Repaired, attributes: set[tuple[str, str]]) -> bool:
    total = 0
    for name in ("data.pkl", "constants.pkl"):
        result.records[name], moved = devices.pickle_on_cpu(_bytes(result.records[name]), name, attributes)
        total += moved
    if total:
        result.repairs.append(
            Finding("device", "note", f"{count(total, 'device')} of tensors and attributes changed to the CPU")
        )
    return total > 0
