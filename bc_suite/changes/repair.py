"""Making every known repair to an archive, which gives the records of a new one."""

from dataclasses import replace
from typing import NamedTuple

from bc_suite.archive.read import Archive
from bc_suite.changes import devices, known, wording
from bc_suite.changes.change import Change
from bc_suite.changes.draft import Draft
from bc_suite.changes.outcome import Hazard, Repaired
from bc_suite.changes.provenance import RECORD, AlikeCalls, Provenance
from bc_suite.changes.revision import Revision
from bc_suite.changes.search import ChangeSearch, Occurrence
from bc_suite.changes.site import Concerns, Odds
from bc_suite.findings import Finding, count
from bc_suite.releases import Minor

__all__ = ["Hazard", "Repaired", "Unloadable", "repair"]


class Unloadable(NamedTuple):
    """The changes, and some `calls` of others, whose repairs are left out because `reader` can't load them."""

    reader: Minor
    ids: frozenset[str]
    calls: frozenset[AlikeCalls] = frozenset()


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
    met: dict[Change, list[Occurrence]] = {}
    if known_changes:
        met = {change: search.pending(change) for change in known.changes()}
    if to_cpu:
        met[devices.TO_CPU] = search.occurrences(devices.TO_CPU)
    _refuse_to_guess(met, provenance)

    result = Repaired(repairs=_repacking(archive), unparsed=archive.unparsed, meant=provenance.meant[0])
    if provenance.repaired:
        result.call_repairs.made_earlier.update(call.node for call in search.parts_of_repairs(known.changes()))
    if unloadable:
        met = _without_unloadable(met, unloadable, result)

    revision = Revision(archive, met, provenance.meant[0])
    done = set()
    for change, occurrences in met.items():
        attempted = [_attempt_edit(revision.draft, occurrence) for occurrence in occurrences]
        _note_outcome(result, change, attempted)
        if _is_done(change, attempted, concerns):
            done.add(change.id)
    if to_cpu:
        result.repairs += _move_data_to_cpu(revision.draft)
    revision.finish(result)

    if result.repairs:
        result.records.pop(".data/serialization_id", None)
        left_out = provenance.left_out - result.mended_calls
        if unloadable:
            left_out |= unloadable.calls
        result.records[RECORD] = replace(provenance, left_out=left_out).record(done)
    return result


def _refuse_to_guess(met: dict[Change, list[Occurrence]], provenance: Provenance) -> None:
    """Raises if a result may well depend on which release wrote the file."""
    for change, occurrences in met.items():
        if change.effect != "silent":
            continue
        for occurrence in occurrences:
            if occurrence.repairable and not occurrence.settled and occurrence.odds <= Odds.POSSIBLE:
                raise wording.writer_unknown(change, occurrence, provenance)


def _repacking(archive: Archive) -> list[Finding]:
    findings = []
    if archive.legacy:
        findings.append(Finding("legacy-container", "note", "moved from the model.json container to data.pkl"))
    if archive.quirks:
        message = f"zipped again as torch would: {'; '.join(archive.quirks)}"
        findings.append(Finding("rezipped-archive", "note", message))
    return findings


def _without_unloadable(
    met: dict[Change, list[Occurrence]], unloadable: Unloadable, result: Repaired
) -> dict[Change, list[Occurrence]]:
    loadable = {}
    for change, occurrences in met.items():
        if change.id in unloadable.ids:
            result.note_left_out(change, occurrences, unloadable.reader)
            continue
        left_out = [each for each in occurrences if each.alike(change) in unloadable.calls]
        if left_out:
            result.note_left_out(change, left_out, unloadable.reader)
        loadable[change] = [each for each in occurrences if each.alike(change) not in unloadable.calls]
    return loadable


def _attempt_edit(draft: Draft, occurrence: Occurrence) -> Occurrence:
    """The occurrence once its edit, if it has one, has been tried."""
    if occurrence.edit is None:
        return occurrence
    obstacle = draft.attempt(occurrence.edit)
    if obstacle:
        return replace(occurrence, edit=None, obstacle=obstacle)
    return occurrence


def _note_outcome(result: Repaired, change: Change, occurrences: list[Occurrence]) -> None:
    mended = []
    undecided = []
    unrepairable = []
    for occurrence in occurrences:
        if occurrence.gets_repaired:
            mended.append(occurrence)
        elif occurrence.repairable:
            undecided.append(occurrence)
        else:
            unrepairable.append(occurrence)
    if mended:
        result.note_mended(change, mended)
    if undecided:
        result.note_undecided(change, undecided)
    if unrepairable:
        result.note_unrepairable(change, unrepairable)


def _is_done(change: Change, occurrences: list[Occurrence], concerns: Concerns) -> bool:
    """Whether a later upgrade must leave the change's calls alone: they may be repaired ones, or a repair's own."""
    if occurrences:
        return any(occurrence.gets_repaired for occurrence in occurrences)
    # One that was not looked for may yet be, once there is a golden.
    if change.effect == "order":
        return concerns.metadata and not concerns.contiguous_inputs
    if change.effect == "gradient":
        return concerns.gradients
    return True


def _move_data_to_cpu(draft: Draft) -> list[Finding]:
    moved = devices.move_data_to_cpu(draft)
    if not moved:
        return []
    return [Finding("device", "note", f"{count(moved, 'device')} of tensors and attributes changed to the CPU")]
