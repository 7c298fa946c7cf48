"""Finding the places in an archive that a known change reaches."""

from collections.abc import Callable, Collection, Iterator
from dataclasses import dataclass

from bc_suite import releases
from bc_suite.archive.read import Archive
from bc_suite.changes import helpers, rewriting
from bc_suite.changes.analysis import Analysis, KnownInput
from bc_suite.changes.change import ArchiveChange, CallChange, Change
from bc_suite.changes.draft import Draft
from bc_suite.changes.provenance import Provenance
from bc_suite.changes.site import UNKNOWN_TYPE, Concerns, Odds, Site, odds
from bc_suite.changes.spelling import Rewrite
from bc_suite.releases import Minor

_ADDED_FILES = (helpers.file_of(helpers.HELPERS), helpers.file_of(rewriting.WRAPPERS))


@dataclass(frozen=True, slots=True)
class Occurrence:
    """Where a change is met, and how it is repaired: by rewriting a call, by editing the archive, or not at all.

    `settled` is False if the file may as well have been written after the change, and mean the new thing.
    `obstacle` is why a repair that exists can't be made here.
    """

    places: tuple[str, ...]
    since: Minor
    odds: Odds
    settled: bool = True
    call: tuple[Site, Rewrite] | None = None
    edit: Callable[[Draft], None] | None = None
    obstacle: str | None = None

    @property
    def repairable(self) -> bool:
        return self.call is not None or self.edit is not None


class ChangeSearch:
    """Looks through one archive, for any number of changes."""

    def __init__(
        self, archive: Archive, provenance: Provenance, concerns: Concerns, inputs: Collection[KnownInput] = ()
    ) -> None:
        self._archive, self._provenance, self._concerns = archive, provenance, concerns
        self.analysis = Analysis(archive, writer=provenance.meant[0], inputs=inputs)

    def pending(self, change: Change) -> list[Occurrence]:
        """Where the change is met, less the places that an earlier upgrade repaired."""
        occurrences = self.occurrences(change)
        if isinstance(change, CallChange) and change.id in self._provenance.repaired:
            return [each for each in occurrences if not (each.repairable and each.settled)]
        return occurrences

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

    def _sites(self, change: CallChange) -> Iterator[Site]:
        written, meant = self._provenance.written, self._provenance.meant
        # No later release can have written what raises; but a golden may give a call a later release's meaning.
        oldest = min(meant[0], written[0]) if change.effect == "run" else meant[0]
        names = [
            name
            for name, release in change.operators.items()
            if change.effect == "load" or change.any_writer or oldest < releases.minor(release)
        ]
        calls = [call for name in names for call in self.analysis.program.calls.get(name, ())]
        for call in sorted(calls, key=lambda call: call.position):
            if call.function and call.source.name not in _ADDED_FILES:
                yield Site(call.name.removeprefix("aten::"), call, call.function, self.analysis, meant, self._concerns)

    def _odds_of_running(self, site: Site) -> Odds:
        constants = self.analysis.constants_as_saved
        return odds(certain=constants.must_run(site.call), likely=constants.may_run(site.call))

    def _in_calls(self, change: CallChange) -> Iterator[Occurrence]:
        raises = change.effect in ("load", "run")
        for site in self._sites(change):
            hit = change.spot(site)
            # The loader compiles even a call that is never reached.
            if hit is None or (change.effect != "load" and not self.analysis.constants.may_run(site.call)):
                continue
            since = releases.minor(hit.since or change.operators[site.name])
            settled = raises or change.any_writer or site.writers[1] < since
            chance = hit.odds if change.effect == "load" else max(hit.odds, self._odds_of_running(site))
            source = site.call.source
            places = (f"{source.name}:{site.node.lineno}  {source.segment(site.node)[:160]}",)
            if hit.rewrite is None:
                yield Occurrence(places, since, chance, settled, obstacle=hit.obstacle)
            elif rewriting.can_write(site, hit.rewrite):
                yield Occurrence(places, since, chance, settled, call=(site, hit.rewrite))
            else:
                yield Occurrence(places, since, chance, settled, obstacle=UNKNOWN_TYPE)
