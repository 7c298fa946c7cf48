"""What a schema's alias marks promise: which arguments a call writes to, and what shares memory with what."""

import re
from collections import defaultdict
from enum import Enum
from itertools import combinations
from typing import NamedTuple

from bc_suite.jobs.gate.ruling import SchemaRuling
from bc_suite.releases import Minor
from bc_suite.schemas.difference import counterparts
from bc_suite.schemas.schema import Argument, Schema

# Earlier releases have such marks too, but leave them out when they print a schema.
_PRINTS_MARKS = (1, 3)
_PRINTS_ITEM_MARKS = (1, 13)


class _Place(NamedTuple):
    """An argument or a result; or the items of one that is a list."""

    name: str
    is_item: bool

    def __str__(self) -> str:
        return f"an item of {self.name}" if self.is_item else self.name


class _Effect(Enum):
    WRITTEN = "is written to"
    ESCAPES = "may end up inside another value"
    ALIASES = "may alias"


class _Promise(NamedTuple):
    """One thing that the marks say. It is the same for two schemas whatever letters their marks use."""

    place: _Place
    effect: _Effect
    other: _Place | None = None

    @property
    def is_about_items(self) -> bool:
        return self.place.is_item or (self.other is not None and self.other.is_item)

    def __str__(self) -> str:
        return f"{self.place} {self.effect.value} {self.other or ''}".rstrip()


def _promises(arguments: dict[str, Argument], results: tuple[Argument, ...]) -> set[_Promise]:
    values = dict(arguments)
    for number, result in enumerate(results, 1):
        values["the result" if len(results) == 1 else f"result {number}"] = result
    promises = set()
    places_by_letter = defaultdict(list)
    for name, value in values.items():
        for depth, mark in value.marks:
            place = _Place(name, is_item=depth < value.type.count("["))
            if "!" in mark and name in arguments:
                promises.add(_Promise(place, _Effect.WRITTEN))
            if "*" in mark:
                promises.add(_Promise(place, _Effect.ESCAPES))
            for letter in set(re.findall(r"\w+", mark)):
                places_by_letter[letter].append(place)
    for places in places_by_letter.values():
        for earlier, later in combinations(sorted(places, key=str), 2):
            promises.add(_Promise(later, _Effect.ALIASES, earlier))
    return promises


def _in_words(promises: set[_Promise]) -> str:
    return " and that ".join(sorted(map(str, promises)))


def judge(ruling: SchemaRuling, new: Schema, oldest: Minor) -> None:
    """`oldest` is the earlier of the two sides' releases."""
    if oldest < _PRINTS_MARKS:
        return
    old = ruling.change.old
    successors = counterparts(old, new)
    same_results = len(old.results) == len(new.results)
    old_arguments = {argument.name: argument for argument in successors}
    new_arguments = {argument.name: successor for argument, successor in successors.items()}
    before = _promises(old_arguments, old.results if same_results else ())
    after = _promises(new_arguments, new.results if same_results else ())
    differing = before ^ after
    if oldest < _PRINTS_ITEM_MARKS:
        differing = {promise for promise in differing if not promise.is_about_items}

    dropped = differing & before
    if dropped:
        message = (
            f"the schema no longer says that {_in_words(dropped)}. Either saved calls now do something else, "
            "or the optimiser may drop or reorder them wrongly"
        )
        ruling.add("alias-changed", message)
    # That a value may escape only makes the optimiser more careful.
    gained = {promise for promise in differing & after if promise.effect != _Effect.ESCAPES}
    if gained:
        message = (
            f"the schema now says that {_in_words(gained)}. Unless the kernel always did so, "
            "saved code that relies on the old promise gets other values"
        )
        ruling.add("alias-changed", message)
