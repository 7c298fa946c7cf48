"""The mobile bytecode that a `.ptl` file holds beside its code. Only the lite interpreter reads it."""

from collections.abc import Iterator
from dataclasses import dataclass

from bc_suite.archive.read import Archive
from bc_suite.archive.unpickle import Unpickler
from bc_suite.releases import Minor

RECORD = "bytecode.pkl"
# How the names start of the records that belong to it, its own included.
WITH_ITS_RECORDS = (RECORD, "bytecode/", "mobile_debug", "callstack_debug_map.pkl")
# Until torch 1.7 the bytecode did not number itself.
_UNNUMBERED = 2
# By version, the oldest release that accepts it, and the newest if later ones refuse it.
_ACCEPTED: dict[int, tuple[Minor, Minor | None]] = {
    _UNNUMBERED: ((1, 6), (1, 11)),
    3: ((1, 7), (1, 11)),
    4: ((1, 7), None),
    5: ((1, 9), None),
    6: ((1, 10), None),
    7: ((1, 10), None),
    8: ((1, 11), None),
    9: ((1, 12), None),
}


@dataclass(frozen=True)
class Bytecode:
    """What an archive's bytecode needs.

    `operators` are named with their overloads. `oldest` and `newest` bound the releases that accept its version:
    `newest` is None if today's does, and both are if the version is unknown here. `arguments` has the fewest that
    the calls of an operator pass, from version 6, which leaves out those at their defaults.
    """

    version: int
    operators: list[str]
    oldest: Minor | None
    newest: Minor | None
    arguments: dict[str, int]

    def accepted_by(self, release: Minor) -> bool:
        return self.oldest is not None and self.oldest <= release <= (self.newest or release)


def _operators(method: object) -> Iterator[tuple[str, object]]:
    match method:
        case (str(), (_, ("operators", tuple() as operators), *_), *_):
            for operator in operators:
                match operator:
                    case (str() as name, str() as overload, *rest):
                        yield f"{name}.{overload}" if overload else name, rest[0] if rest else None


def read(archive: Archive) -> Bytecode | None:
    """None if the archive has no bytecode."""
    if RECORD not in archive.container:
        return None
    table = Unpickler(archive.container.read(RECORD), RECORD).load()
    entries = table if isinstance(table, tuple) else ()
    version = entries[0] if entries and isinstance(entries[0], int) else _UNNUMBERED
    calls = [call for entry in entries for call in _operators(entry)]
    counted = [(name, number) for name, number in calls if isinstance(number, int) and number >= 0]
    oldest, newest = _ACCEPTED.get(version, (None, None))
    return Bytecode(version, sorted({name for name, _ in calls}), oldest, newest, dict(sorted(counted, reverse=True)))
