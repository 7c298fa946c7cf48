"""Finding the places in an archive that a known change reaches."""

from collections.abc import Callable, Collection, Iterable, Iterator
from dataclasses import dataclass, replace

from bc_suite import releases
from bc_suite.archive.read import Archive
from bc_suite.changes import helpers, rewriting
from bc_suite.changes.change import ArchiveChange, CallChange, Change
from bc_suite.changes.draft import Draft
from bc_suite.changes.provenance import AlikeCalls, Provenance
from bc_suite.changes.site import UNKNOWN_TYPE, Concerns, Hit, Odds, Reading, Site, odds
from bc_suite.changes.spelling import Rewrite
from bc_suite.model.analysis import KnownInput, analyse
from bc_suite.releases import Minor
from bc_suite.script.source import Invocation

_ADDED_FILES = (helpers.file_of(helpers.HELPERS), helpers.file_of(rewriting.WRAPPERS))


@dataclass(frozen=True, slots=True)
class Occurrence:
    """Where a change is met, and how it is repaired: by rewriting a call, by editing the archive, or not at all.

    `settled` is False if the file may as well have been written after the change, and mean the new thing.
    `obstacle` is why a repair that exists can't be made here. `at` is the call, if the change lies in one; it `is_idle`
    if the root module's methods never make it, with the attributes that were saved.
    """

    places: tuple[str, ...]
    since: Minor
    odds: Odds
    settled: bool = True
    call: tuple[Site, Rewrite] | None = None
    edit: Callable[[Draft], None] | None = None
    obstacle: str | None = None
    at: Invocation | None = None
    is_idle: bool = False

    @property
    def repairable(self) -> bool:
        return self.call is not None or self.edit is not None

    @property
    def gets_repaired(self) -> bool:
        return self.repairable and self.settled

    def alike(self, change: Change) -> AlikeCalls:
        """The edits of an archive have no form, and count as one."""
        return AlikeCalls(change.id, self.call[0].form if self.call else "")

    @property
    def is_remote(self) -> bool:
        return self.odds is Odds.REMOTE

    @property
    def is_sure(self) -> bool:
        return self.odds is Odds.CERTAIN and self.settled


def first_release(occurrences: list[Occurrence]) -> Minor:
    """The first that any of them affects."""
    return min(occurrence.since for occurrence in occurrences)


def are_remote(occurrences: list[Occurrence]) -> bool:
    return all(occurrence.is_remote for occurrence in occurrences)


class ChangeSearch:
    """Looks through one archive, for any number of changes."""

    def __init__(
        self, archive: Archive, provenance: Provenance, concerns: Concerns, inputs: Collection[KnownInput] = ()
    ) -> None:
        self._archive = archive
        self._provenance = provenance
        self._analysis = analyse(archive)
        self._reading = Reading(self._analysis, provenance.meant, concerns, inputs)

    def pending(self, change: Change) -> list[Occurrence]:
        """Where the change is met, less the places that an earlier upgrade repaired."""
        return [each for each in self.occurrences(change) if not self._was_repaired(change, each)]

    def parts_of_repairs(self, changes: Iterable[Change]) -> Iterator[Invocation]:
        """The calls that an earlier upgrade added or repaired."""
        for call in self._archive.operators:
            if call.source.name in _ADDED_FILES:
                yield call
        for change in changes:
            for occurrence in self.occurrences(change):
                if occurrence.at and self._was_repaired(change, occurrence):
                    yield occurrence.at

    def _was_repaired(self, change: Change, occurrence: Occurrence) -> bool:
        if not isinstance(change, CallChange) or change.id not in self._provenance.repaired:
            return False
        return occurrence.gets_repaired and occurrence.alike(change) not in self._provenance.left_out

    def occurrences(self, change: Change) -> list[Occurrence]:
        if isinstance(change, CallChange):
            return list(self._in_calls(change))
        if isinstance(change, ArchiveChange):
            return list(self._in_archive(change))
        raise TypeError(change)

    def _in_archive(self, change: ArchiveChange) -> Iterator[Occurrence]:
        for edit in change.spot(self._archive):
            since = releases.minor(edit.since or change.since)
            yield Occurrence(tuple(edit.places), since, odds(certain=edit.certain), edit=edit.apply)

    def _in_calls(self, change: CallChange) -> Iterator[Occurrence]:
        for site in self._sites(change):
            hit = change.spot(site)
            if hit is None:
                continue
            # The loader compiles even a call that is never reached.
            if change.effect == "load" or self._analysis.constants.may_run(site.call):
                yield self._occurrence(change, site, hit)

    def _sites(self, change: CallChange) -> Iterator[Site]:
        calls = []
        for name, release in change.operators.items():
            if self._may_predate(change, releases.minor(release)):
                calls += self._analysis.program.calls.get(name, [])
        for call in sorted(calls, key=lambda call: call.position):
            if call.function and call.source.name not in _ADDED_FILES:
                yield Site(call, call.function, self._reading)

    def _may_predate(self, change: CallChange, release: Minor) -> bool:
        """Whether the code may have the meaning that `release` changed."""
        if change.effect == "load" or change.any_writer:
            return True
        oldest = self._provenance.meant[0]
        if change.effect == "run":
            # No later release can have written what raises; but a golden may give a call a later release's meaning.
            oldest = min(oldest, self._provenance.written[0])
        return oldest < release

    def _occurrence(self, change: CallChange, site: Site, hit: Hit) -> Occurrence:
        since = releases.minor(hit.since or change.operators[site.name])
        settled = change.effect in ("load", "run") or change.any_writer or site.writers[1] < since
        chance = hit.odds
        if change.effect != "load":
            chance = max(chance, self._odds_of_running(site))
        place = f"{site.call.place}  {site.call.text[:160]}"
        is_idle = change.effect != "load" and not self._analysis.constants_as_saved.root_may_run(site.call)
        occurrence = Occurrence((place,), since, chance, settled, at=site.call, is_idle=is_idle)
        if hit.rewrite is None:
            return replace(occurrence, obstacle=hit.obstacle)
        if not rewriting.can_write(site, hit.rewrite):
            return replace(occurrence, obstacle=UNKNOWN_TYPE)
        return replace(occurrence, call=(site, hit.rewrite))

    def _odds_of_running(self, site: Site) -> Odds:
        constants = self._analysis.constants_as_saved
        return odds(certain=constants.must_run(site.call), likely=constants.may_run(site.call))
