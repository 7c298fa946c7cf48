"""The edits between two schemas that change no saved call, each with the reason."""

from collections.abc import Iterator

from bc_suite.schemas.difference import counterparts
from bc_suite.schemas.schema import Argument, Schema


def _of_argument(before: Argument, after: Argument) -> Iterator[str]:
    if before.name != after.name:
        yield f"{before.name} is now called {after.name}, but saved calls pass it by position"
    if before.keyword and not after.keyword:
        yield f"{before.name} may now be passed by position, and still by name"
    if before.type != after.type:
        yield f"{before.name} is now {after.written_type}, for which the loader takes a saved {before.written_type}"
    elif before.length != after.length:
        yield f"{before.name} has another declared length, but saved calls pass whole lists"


def harmless(old: Schema, new: Schema) -> list[str]:
    """For a change whose witnesses all pass."""
    pairs = list(counterparts(old, new).items())
    reasons = [reason for before, after in pairs for reason in _of_argument(before, after)]
    if old.overload != new.overload:
        reasons.append("the overload has another name, but archived source never names one")
    if [result.name for result in old.results] != [result.name for result in new.results]:
        reasons.append("the results have other names, but saved calls take them by position")
    pairs += zip(old.results, new.results, strict=False)
    if any(before.marks != after.marks for before, after in pairs):
        reasons.append("the alias marks differ, but as far as both releases print them, they promise the same")
    return reasons
