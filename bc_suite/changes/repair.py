"""Making every known repair to an archive, which gives the records of a new one."""

import copy
from dataclasses import dataclass, field, replace
from typing import NamedTuple

from bc_suite import releases
from bc_suite.archive import bytecode, repack
from bc_suite.archive.read import Archive
from bc_suite.archive.write import Copy
from bc_suite.changes import devices, helpers, known, rewriting, wording
from bc_suite.changes.change import Change
from bc_suite.changes.draft import Draft
from bc_suite.changes.provenance import RECORD, Provenance
from bc_suite.changes.search import ChangeSearch, Occurrence
from bc_suite.changes.site import Concerns, Odds
from bc_suite.changes.writers import span_text
from bc_suite.findings import BcSuiteError, Finding, Severity, count

_SAY_THE_WRITER = "Say which with --written-by RELEASE, or record a golden under the torch that you trust."


class _Unrepaired(NamedTuple):
    change: Change
    occurrences: list[Occurrence]
    severity: Severity
    next_step: str


class Unloadable(NamedTuple):
    """The changes whose repairs are left out, because `reader` can't load them."""

    reader: releases.Minor
    ids: frozenset[str]


@dataclass
class Repaired:
    """The new archive, with what was done and what was not. `before` and `after` are the code files that differ.

    `mended` has each change that was repaired, with the first release that needs it.
    """

    records: dict[str, bytes | Copy] = field(default_factory=dict)
    repairs: list[Finding] = field(default_factory=list)
    dropped: list[str] = field(default_factory=list)
    before: dict[str, str] = field(default_factory=dict)
    after: dict[str, str] = field(default_factory=dict)
    unparsed: list[str] = field(default_factory=list)
    unrepaired: list[_Unrepaired] = field(default_factory=list)
    mended: list[tuple[Change, releases.Minor]] = field(default_factory=list)
    left_out: list[Finding] = field(default_factory=list)

    @property
    def left(self) -> list[Finding]:
        return self.remaining(verified=False)

    def remaining(self, *, verified: bool) -> list[Finding]:
        """What could not be repaired. It is no error once a golden has `verified` that it doesn't matter here."""
        message = "this file could not be parsed, so nothing in it was repaired"
        findings = [
            Finding("code-unparsed", "warning" if verified else "error", message, place=name) for name in self.unparsed
        ]
        for change, occurrences, severity, next_step in self.unrepaired:
            if verified:
                findings.append(wording.finding(change, occurrences, "warning" if severity == "error" else severity))
            else:
                findings.append(wording.finding(change, occurrences, severity, next_step))
        for finding in self.left_out:
            is_excused = verified and finding.severity == "error"
            findings.append(replace(finding, severity="warning") if is_excused else finding)
        return findings


def _refuse_to_guess(change: Change, occurrences: list[Occurrence], provenance: Provenance) -> None:
    """Raises if a result may well depend on which release wrote the file."""
    for each in occurrences if change.effect == "silent" else ():
        if each.repairable and not each.settled and each.odds <= Odds.POSSIBLE:
            raise BcSuiteError(
                f"the meaning of this line depends on which torch wrote the file, "
                f"which may be {span_text(*provenance.meant)}:\n"
                f"  {each.places[0]}\n  [{change.id}] From torch {releases.show(each.since)}: {change.explanation}",
                id="writer-unknown",
                next_step=_SAY_THE_WRITER,
            )


def _with_calls_repaired(archive: Archive, found: dict[str, list[Occurrence]]) -> tuple[Archive, dict[str, str]]:
    """The archive with its calls rewritten, and the wrappers that they need."""
    calls = (each.call for occurrences in found.values() for each in occurrences if each.call and each.settled)
    sources, wrappers = rewriting.rewritten(calls)
    rewritten = copy.copy(archive)
    rewritten.sources = archive.sources | sources
    return rewritten, wrappers


def _attempted(draft: Draft, occurrence: Occurrence) -> Occurrence:
    """The occurrence once its edit has been tried."""
    if occurrence.edit and (obstacle := draft.attempt(occurrence.edit)):
        return replace(occurrence, edit=None, obstacle=obstacle)
    return occurrence


def _add_functions(draft: Draft, wrappers: dict[str, str], changes: list[Change]) -> None:
    def present(package: str) -> str:
        source = draft.sources.get(helpers.file_of(package))
        return source.text if source else ""

    if wrappers:
        definitions = helpers.definitions(present(rewriting.WRAPPERS)) | dict(sorted(wrappers.items()))
        draft.set_source(helpers.file_of(rewriting.WRAPPERS), "".join(definitions.values()))
    code = "".join(source.text for source in draft.sources.values())
    if text := helpers.source_for(code, present(helpers.HELPERS), [change.helpers for change in changes]):
        draft.set_source(helpers.file_of(helpers.HELPERS), text)


def _is_slight(change: Change, occurrences: list[Occurrence]) -> bool:
    return change.effect == "order" or all(each.odds is Odds.REMOTE for each in occurrences)


def _report(result: Repaired, change: Change, occurrences: list[Occurrence], concerns: Concerns) -> None:
    mended = [each for each in occurrences if each.repairable and each.settled]
    undecided = [each for each in occurrences if each.repairable and not each.settled]
    hopeless = [each for each in occurrences if not each.repairable]
    if not concerns.metadata:
        # With no golden there is no failure that a remote change with no repair could explain.
        hopeless = [each for each in hopeless if each.obstacle or each.odds is not Odds.REMOTE]
    if mended:
        result.repairs.append(wording.repaired(change, mended))
        result.mended.append((change, min(each.since for each in mended)))
    if undecided:
        severity: Severity = "note" if _is_slight(change, undecided) else "warning"
        result.unrepaired.append(_Unrepaired(change, undecided, severity, _SAY_THE_WRITER))
    if hopeless:
        severity = "error"
        if _is_slight(change, hopeless):
            severity = "warning" if any(each.obstacle for each in hopeless) else "note"
        result.unrepaired.append(_Unrepaired(change, hopeless, severity, wording.why_unrepaired(hopeless)))


def _leave_out(result: Repaired, change: Change, occurrences: list[Occurrence], reader: releases.Minor) -> None:
    """Reports a change whose repair the reader can't load. It is no error if only later releases need it."""
    if all(each.since > reader for each in occurrences):
        severity: Severity = "note" if _is_slight(change, occurrences) else "warning"
        step = "is not affected, and can't load the repair. Upgrade again when you move to a later release."
    else:
        severity = "warning" if _is_slight(change, occurrences) else "error"
        step = "can't load the repair, so it was left out. Upgrade under a later release."
    result.left_out.append(wording.finding(change, occurrences, severity, f"torch {releases.show(reader)} {step}"))


def _is_done(change: Change, occurrences: list[Occurrence], concerns: Concerns) -> bool:
    """Whether a later upgrade must leave the change's calls alone: they may be repaired ones, or a repair's own."""
    if occurrences:
        return any(each.repairable and each.settled for each in occurrences)
    # One that was not looked for may yet be, once there is a golden.
    every_order = concerns.metadata and not concerns.contiguous_inputs
    return {"order": every_order, "gradient": concerns.gradients}.get(change.effect, True)


def _repacking(archive: Archive) -> list[Finding]:
    findings = []
    if archive.legacy:
        findings.append(Finding("legacy-container", "note", "moved from the model.json container to data.pkl"))
    if archive.quirks:
        message = f"zipped again as torch would: {'; '.join(archive.quirks)}"
        findings.append(Finding("rezipped-archive", "note", message))
    return findings


def _drop_stale(result: Repaired, archive: Archive, *, data_changed: bool) -> None:
    stale = [f"{name}.debug_pkl" for name in result.after]
    if result.after or data_changed:
        stale += [name for name in result.records if name.startswith(bytecode.WITH_ITS_RECORDS)]
    result.dropped = [name for name in stale if result.records.pop(name, None) is not None]
    if archive.legacy:
        result.dropped += [name for name in archive.container if name.startswith("debug/")]


def repair(
    archive: Archive,
    *,
    meaning: str | None = None,
    written_by: str | None = None,
    to_cpu: bool = False,
    gradients: bool = False,
    known_changes: bool = True,
    contiguous_inputs: bool = False,
    unloadable: Unloadable | None = None,
) -> Repaired:
    """`meaning` is the release that recorded the golden. `gradients` and `contiguous_inputs` say what it holds.

    Without `known_changes`, only the container and the devices are mended.
    Raises BcSuiteError rather than guess what the writer meant.
    """
    provenance = Provenance.of(archive, meaning=meaning, written_by=written_by)
    concerns = Concerns(metadata=meaning is not None, gradients=gradients, contiguous_inputs=contiguous_inputs)
    search = ChangeSearch(archive, provenance, concerns)
    changes = list(known.changes()) if known_changes else []
    found = {change.id: search.pending(change) for change in changes}
    if to_cpu:
        changes.append(devices.TO_CPU)
        found[devices.TO_CPU.id] = search.occurrences(devices.TO_CPU)
    for change in changes:
        _refuse_to_guess(change, found[change.id], provenance)

    result = Repaired(repairs=_repacking(archive))
    if unloadable:
        for change in changes:
            if change.id in unloadable.ids:
                _leave_out(result, change, found.pop(change.id), unloadable.reader)
        changes = [change for change in changes if change.id in found]

    rewritten, wrappers = _with_calls_repaired(archive, found)
    draft = Draft(repack.clean_records(rewritten))
    unedited, unedited_sources = dict(draft.records), dict(draft.sources)
    result.unparsed = [source.name for source in archive.sources.values() if source.tree is None]
    for change in changes:
        found[change.id] = [_attempted(draft, each) for each in found[change.id]]
        _report(result, change, found[change.id], concerns)
    if to_cpu and (moved := devices.move_data_to_cpu(draft)):
        message = f"{count(moved, 'device')} of tensors and attributes changed to the CPU"
        result.repairs.append(Finding("device", "note", message))
    _add_functions(draft, wrappers, changes)

    # Calls are shown in the files that the owner has, which for a legacy archive are not the draft's.
    edited = {name: source for name, source in draft.sources.items() if source is not unedited_sources.get(name)}
    original = unedited_sources | archive.sources
    for name, source in (rewritten.sources | edited).items():
        if source is not original.get(name):
            result.before[name] = original[name].text if name in original else ""
            result.after[name] = source.text
    result.records = draft.records
    _drop_stale(result, archive, data_changed=draft.records != unedited)
    if result.repairs:
        done = {change.id for change in changes if _is_done(change, found[change.id], concerns)}
        result.records.pop(".data/serialization_id", None)
        result.records[RECORD] = provenance.record(done)
    return result
