"""What a schema's alias marks promise: which arguments a call writes to, and what shares memory with what."""

import re
from collections import defaultdict
from itertools import combinations

from bc_suite.jobs.gate.trial import SchemaTrial
from bc_suite.releases import Minor
from bc_suite.schemas.difference import counterpart
from bc_suite.schemas.schema import Argument, Schema

# Earlier releases have such marks too, but leave them out when they print a schema.
_PRINTS_MARKS = (1, 3)
_PRINTS_ITEM_MARKS = (1, 13)
_ITEM = "an item of"
_ESCAPES = "may end up inside another value"


def _facts(arguments: dict[str, Argument], results: tuple[Argument, ...]) -> set[str]:
    """Sentences, which are equal for two schemas whatever letters their marks use."""
    places = dict(arguments)
    for number, result in enumerate(results, 1):
        places["the result" if len(results) == 1 else f"result {number}"] = result
    facts = set()
    sharing = defaultdict(list)
    for name, value in places.items():
        for depth, mark in value.marks:
            place = f"{_ITEM} {name}" if depth < value.type.count("[") else name
            if "!" in mark and name in arguments:
                facts.add(f"{place} is written to")
            if "*" in mark:
                facts.add(f"{place} {_ESCAPES}")
            for letter in set(re.findall(r"\w+", mark)):
                sharing[letter].append(place)
    for places_of_one in sharing.values():
        facts.update(f"{later} may alias {earlier}" for earlier, later in combinations(sorted(places_of_one), 2))
    return facts


def judge(trial: SchemaTrial, new: Schema, oldest: Minor) -> None:
    """`oldest` is the earlier of the two sides' releases."""
    if oldest < _PRINTS_MARKS:
        return
    old = trial.change.old
    pairs = [(argument, other) for argument in old.arguments if (other := counterpart(argument, old, new))]
    same_results = len(old.results) == len(new.results)
    before = _facts({argument.name: argument for argument, _ in pairs}, old.results if same_results else ())
    after = _facts({argument.name: other for argument, other in pairs}, new.results if same_results else ())
    if oldest < _PRINTS_ITEM_MARKS:
        before, after = ({fact for fact in facts if _ITEM not in fact} for facts in (before, after))
    # That a value may escape only makes the optimiser more careful.
    gained = sorted(fact for fact in after - before if not fact.endswith(_ESCAPES))
    if dropped := sorted(before - after):
        message = (
            f"the schema no longer says that {' and that '.join(dropped)}. Either saved calls now do something else, "
            "or the optimiser may drop or reorder them wrongly"
        )
        trial.add("alias-changed", message)
    if gained:
        message = (
            f"the schema now says that {' and that '.join(gained)}. Unless the kernel always did so, "
            "saved code that relies on the old promise gets other values"
        )
        trial.add("alias-changed", message)
