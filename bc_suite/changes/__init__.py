"""Known changes in torch: spotting them in an archive, explaining them, and repairing them."""

from collections.abc import Collection, Iterator

from bc_suite import releases
from bc_suite.archive.read import Archive
from bc_suite.changes import known, wording
from bc_suite.changes.analysis import KnownInput
from bc_suite.changes.change import Change
from bc_suite.changes.provenance import Provenance
from bc_suite.changes.search import ChangeSearch, Occurrence
from bc_suite.changes.site import Concerns, Odds
from bc_suite.findings import Finding, Severity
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
    return "error" if any(map(wording.is_sure, occurrences)) and not matches_golden else "warning"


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
        if reader is not None:
            occurrences = [each for each in occurrences if each.since <= releases.minor(reader)]
        if _SYMPTOMS[change.effect].isdisjoint(symptoms):
            occurrences = [each for each in occurrences if each.odds is not Odds.REMOTE]
        if not occurrences:
            continue
        next_step = None
        if not matches_golden:
            repairable = any(each.repairable for each in occurrences)
            next_step = upgrade_command if repairable else wording.why_unrepaired(occurrences)
        yield wording.finding(change, occurrences, _severity(change, occurrences, matches_golden), next_step)


def met(archive: Archive, provenance: Provenance) -> tuple[dict[str, Minor], list[str]]:
    """Each change that may alter the archive's values, with its first release; and those that do so only remotely."""
    search = ChangeSearch(archive, provenance, Concerns())
    pending = {change.id: search.pending(change) for change in known.changes() if change.effect != "order"}
    since = {id: min(each.since for each in occurrences) for id, occurrences in pending.items() if occurrences}
    return since, [id for id in since if all(each.odds is Odds.REMOTE for each in pending[id])]
