"""The mobile bytecode that a `.ptl` file holds beside its code. Only the lite interpreter reads it."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

from bc_suite.archive.read import Archive
from bc_suite.archive.unpickle import Unpickler
from bc_suite.findings import Finding, make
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


class _Call(NamedTuple):
    """An entry of a method's table of operators. `passed` is its number of arguments, if the bytecode says."""

    operator: str
    passed: int | None


def _call(entry: object) -> _Call | None:
    match entry:
        case (str() as name, str() as overload, *rest):
            operator = f"{name}.{overload}" if overload else name
            if rest and isinstance(rest[0], int) and rest[0] >= 0:
                return _Call(operator, rest[0])
            return _Call(operator, None)
    return None


def _calls(method: object) -> Iterator[_Call]:
    match method:
        case (str(), (_, ("operators", tuple() as entries), *_), *_):
            yield from filter(None, map(_call, entries))


def read(archive: Archive) -> Bytecode | None:
    """None if the archive has no bytecode."""
    if RECORD not in archive.container:
        return None
    match Unpickler(archive.container.read(RECORD), RECORD).load():
        case tuple([int() as version, *methods]):
            pass
        case tuple([*methods]):
            version = _UNNUMBERED
        case _:
            version, methods = _UNNUMBERED, []

    operators = set()
    fewest_passed: dict[str, int] = {}
    for method in methods:
        for operator, passed in _calls(method):
            operators.add(operator)
            if passed is not None:
                fewest_passed[operator] = min(passed, fewest_passed.get(operator, passed))
    oldest, newest = _ACCEPTED.get(version, (None, None))
    return Bytecode(version, sorted(operators), oldest, newest, fewest_passed)


def missing(archive: Archive, name: str) -> list[Finding]:
    """For a file whose `name` says that it is for the lite interpreter."""
    if RECORD in archive.container or not name.lower().endswith(".ptl"):
        return []
    return [make("bytecode-missing", "it has no mobile bytecode, so the lite interpreter refuses it")]
