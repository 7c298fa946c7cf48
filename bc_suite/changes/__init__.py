"""Known changes in torch: spotting them in an archive, explaining them, and repairing them."""

from collections.abc import Collection, Iterator

from bc_suite import releases
from bc_suite.archive.read import Archive
from bc_suite.changes import known, wording
from bc_suite.changes.change import Change
from bc_suite.changes.provenance import Provenance
from bc_suite.changes.search import ChangeSearch, Occurrence, are_remote, first_release
from bc_suite.changes.site import Concerns
from bc_suite.findings import Finding, Severity
from bc_suite.model.analysis import KnownInput
from bc_suite.releases import Minor

# The findings of a run that a change of each effect could explain.
_SYMPTOMS = {
    "load": frozenset({"load-error"}),
    "run": frozenset({"run-error"}),
    "silent": frozenset({"output-values", "output-dtype", "output-shape", "run-error"}),
    "order": frozenset({"output-strides", "run-error"}),
    "gradient": frozenset({"gradient-values", "output-requires-grad", "output-values"}),
}


def _severity(change: Change, occurrences: list[Occurrence], matches_golden: bool) -> Severity:
    if change.effect == "order":
        return "note"
    # With every recorded call unchanged, the line is one that those calls never depend on.
    if matches_golden:
        return "warning"
    return "error" if any(occurrence.is_sure for occurrence in occurrences) else "warning"


def _worth_naming(
    change: Change, occurrences: list[Occurrence], reader: str | None, symptoms: Collection[str]
) -> list[Occurrence]:
    """Those that affect the reader, less the remote ones unless the change could explain a symptom."""
    if reader is not None:
        occurrences = [occurrence for occurrence in occurrences if occurrence.since <= releases.minor(reader)]
    if _SYMPTOMS[change.effect].isdisjoint(symptoms):
        occurrences = [occurrence for occurrence in occurrences if not occurrence.is_remote]
    return occurrences


def _next_step(occurrences: list[Occurrence], upgrade_command: str | None) -> str | None:
    if any(occurrence.repairable for occurrence in occurrences):
        return upgrade_command
    return wording.why_unrepaired(occurrences)


def diagnose(
    archive: Archive,
    provenance: Provenance,
    reader: str | None = None,
    *,
    matches_golden: bool = False,
    symptoms: Collection[str] = (),
    inputs: Collection[KnownInput] = (),
    upgrade_command: str | None = None,
) -> Iterator[Finding]:
    """The known changes that the archive meets under `reader`, or under the newest torch.

    `symptoms` are the ids of the findings that running it gave. A change that is a remote possibility is named only if
    it could explain one. `inputs` are those of its golden. `upgrade_command` is suggested where it has a repair,
    unless the file `matches_golden`.
    """
    metadata = "output-strides" in symptoms or "output-requires-grad" in symptoms
    search = ChangeSearch(archive, provenance, Concerns(metadata, gradients="gradient-values" in symptoms), inputs)
    for change in known.changes():
        try:
            occurrences = search.pending(change)
        except RecursionError:
            yield Finding("code-unparsed", "warning", "the code is nested too deeply to look for known changes in it")
            return
        occurrences = _worth_naming(change, occurrences, reader, symptoms)
        if occurrences:
            severity = _severity(change, occurrences, matches_golden)
            next_step = None if matches_golden else _next_step(occurrences, upgrade_command)
            yield wording.finding(change, occurrences, severity, next_step)


def met(archive: Archive, provenance: Provenance) -> tuple[dict[str, Minor], list[str]]:
    """Each change that may alter the archive's values, with its first release; and those that do so only remotely."""
    search = ChangeSearch(archive, provenance, Concerns())
    since = {}
    remote = []
    for change in known.changes():
        if change.effect == "order":
            continue
        occurrences = search.pending(change)
        if occurrences:
            since[change.id] = first_release(occurrences)
            if are_remote(occurrences):
                remote.append(change.id)
    return since, remote
