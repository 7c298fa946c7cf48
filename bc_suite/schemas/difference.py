"""Which schemas changed between a baseline and a candidate, and what each became."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass

from bc_suite.schemas.schema import Argument, Schema


@dataclass(frozen=True)
class Change:
    """`new` is None for an overload that has no successor. `overloads` are all the candidate's, of this operator."""

    old: Schema
    new: Schema | None
    overloads: list[Schema]

    @property
    def added(self) -> list[Argument]:
        """The arguments that the old schema lacked, other than positional ones that were only renamed."""
        before = self.old.positional
        kept = {name for name in self.old.by_name if self.new and name in self.new.by_name}
        return [
            argument
            for index, argument in enumerate(self.new.arguments if self.new else ())
            if argument.name not in self.old.by_name
            and (argument.keyword or index >= len(before) or before[index].name in kept)
        ]


def by_operator(schemas: Iterable[Schema]) -> dict[str, list[Schema]]:
    found = defaultdict(list)
    for schema in schemas:
        found[schema.operator].append(schema)
    return found


def _likeness(old: Schema, new: Schema, named: bool) -> tuple[int, ...] | None:
    """Higher for a likelier successor; None for one that can't be. Old releases left overloads unnamed."""
    same_name = named and old.overload == new.overload
    types_agree = all(
        a.type.rstrip("?") == b.type.rstrip("?") for a, b in zip(old.positional, new.arguments, strict=False)
    )
    if not same_name and not (types_agree and old.by_name.keys() <= new.by_name.keys()):
        return None
    return same_name, -len(new.by_name.keys() ^ old.by_name.keys())


def changes(baseline: list[Schema], candidate: list[Schema]) -> list[Change]:
    found = []
    after = by_operator(candidate)
    for operator, olds in by_operator(baseline).items():
        news = after.get(operator, [])
        old_meanings, new_meanings = {s.meaning for s in olds}, {s.meaning for s in news}
        fresh = [schema for schema in news if schema.meaning not in old_meanings]
        for old in (schema for schema in olds if schema.meaning not in new_meanings):
            named = all(sum(s.overload == old.overload for s in side) == 1 for side in (olds, news))
            scored = [(score, new) for new in fresh if (score := _likeness(old, new, named)) is not None]
            found.append(Change(old, max(scored, key=lambda pair: pair[0])[1] if scored else None, news))
    return found


def additions(baseline: list[Schema], candidate: list[Schema]) -> list[Schema]:
    known = {schema.meaning for schema in baseline}
    return [schema for schema in candidate if schema.meaning not in known]
