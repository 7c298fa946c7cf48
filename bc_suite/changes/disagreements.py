"""Where the releases that could be meant give an archive different results, so that someone must say which is."""

from collections.abc import Collection
from dataclasses import dataclass

from bc_suite import releases
from bc_suite.archive.read import Archive
from bc_suite.changes import known
from bc_suite.changes.provenance import Provenance
from bc_suite.changes.search import ChangeSearch
from bc_suite.changes.site import Concerns, Odds
from bc_suite.model.analysis import KnownInput
from bc_suite.releases import Minor


@dataclass(frozen=True)
class Disagreement:
    """A known change that raises nothing, made at `since`, after the oldest release that could have written the file.

    One that `takes_unusual_values` can be told from its repair by running both, if it `is_repairable`.
    """

    id: str
    since: Minor
    place: str
    explanation: str
    takes_unusual_values: bool
    is_repairable: bool

    def __str__(self) -> str:
        return f"[{self.id}] From torch {releases.show(self.since)}: {self.explanation}"


def disagreements(
    archive: Archive, newest: Minor, *, gradients: bool = False, inputs: Collection[KnownInput] = ()
) -> list[Disagreement]:
    """Among the releases from its oldest possible writer to `newest`, the likeliest first."""
    provenance = Provenance.of(archive)
    search = ChangeSearch(archive, provenance, Concerns(gradients=gradients), inputs)
    listed = []
    for change in known.changes():
        if change.effect not in ("silent", "gradient"):
            continue
        between = [met for met in search.pending(change) if provenance.written[0] < met.since <= newest]
        if not between:
            continue
        likeliest = min(between, key=lambda met: met.odds)
        listed.append(
            Disagreement(
                change.id,
                likeliest.since,
                likeliest.places[0],
                change.explanation,
                takes_unusual_values=likeliest.odds >= Odds.OPEN,
                is_repairable=all(met.repairable for met in between),
            )
        )
    return sorted(listed, key=lambda disagreement: disagreement.takes_unusual_values)
