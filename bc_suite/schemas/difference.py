"""Which schemas changed between a baseline and a candidate, and what each became."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from bc_suite.schemas.schema import Argument, Schema


@dataclass(frozen=True)
class SchemaChange:
    """A baseline's schema that the candidate lacks as it was.

    `new` is its successor, if it has one. `overloads` are all the candidate's, of this operator.
    """

    old: Schema
    new: Schema | None
    overloads: list[Schema]

    @property
    def namesakes(self) -> list[Schema]:
        """The candidate's overloads of the old one's name. Only old releases have several, all unnamed."""
        return [schema for schema in self.overloads if schema.overload == self.old.overload]

    @property
    def added(self) -> list[Argument]:
        """The arguments that the old schema lacked, other than positional ones that were only renamed."""
        if not self.new:
            return []
        successors = counterparts(self.old, self.new).values()
        return [argument for argument in self.new.arguments if argument not in successors]


def counterpart(argument: Argument, old: Schema, new: Schema) -> Argument | None:
    """The same argument in `new`: by name, or by position if a positional one was renamed."""
    if argument.keyword or argument.name in new.by_name:
        return new.by_name.get(argument.name)
    index = old.arguments.index(argument)
    if index < len(new.positional) and new.positional[index].name not in old.by_name:
        return new.positional[index]
    return None


def counterparts(old: Schema, new: Schema) -> dict[Argument, Argument]:
    """Each old argument that `new` still has, with what it has become."""
    pairs = {}
    for argument in old.arguments:
        successor = counterpart(argument, old, new)
        if successor:
            pairs[argument] = successor
    return pairs


def moved(before: Sequence[Argument], after: Sequence[Argument]) -> list[str]:
    """The names that both have, in different places."""
    places = {argument.name: index for index, argument in enumerate(after) if argument.name}
    return [argument.name for index, argument in enumerate(before) if places.get(argument.name, index) != index]


def by_operator(schemas: Iterable[Schema]) -> dict[str, list[Schema]]:
    overloads = defaultdict(list)
    for schema in schemas:
        overloads[schema.operator].append(schema)
    return overloads


def _extends(old: Schema, new: Schema) -> bool:
    pairs = zip(old.positional, new.arguments, strict=False)
    types_agree = all(before.type.rstrip("?") == after.type.rstrip("?") for before, after in pairs)
    return types_agree and old.by_name.keys() <= new.by_name.keys()


def _successor(old: Schema, olds: list[Schema], news: list[Schema], fresh: list[Schema]) -> Schema | None:
    namesakes = [new for new in news if new.overload == old.overload]
    if old.is_method:
        return namesakes[0] if namesakes else None
    renamed = [new for new in fresh if new.meaning == old.meaning]
    if renamed:
        return max(renamed, key=lambda new: new.overload == old.overload)
    # Old releases left overloads unnamed, so a name tells only where it is unique.
    old_namesakes = [schema for schema in olds if schema.overload == old.overload]
    if len(namesakes) == len(old_namesakes) == 1 and namesakes[0] in fresh:
        return namesakes[0]
    kept_meanings = {schema.meaning for schema in olds}
    extensions = [new for new in fresh if _extends(old, new) and new.meaning not in kept_meanings]
    return min(extensions, key=lambda new: len(new.arguments), default=None)


def changes(baseline: list[Schema], candidate: list[Schema]) -> list[SchemaChange]:
    changed = []
    after = by_operator(candidate)
    for operator, olds in by_operator(baseline).items():
        news = after.get(operator, [])
        fresh = additions(olds, news)
        changed += [SchemaChange(old, _successor(old, olds, news, fresh), news) for old in additions(news, olds)]
    return changed


def _swaps_enum(old: Schema, new: Schema) -> bool:
    return old != new and any(map(Argument.is_other_enum, old.arguments, new.arguments))


def additions(baseline: list[Schema], candidate: list[Schema]) -> list[Schema]:
    """The candidate's schemas that the baseline lacks as they are."""
    known = {schema.signature: schema for schema in baseline}
    return [new for new in candidate if new.signature not in known or _swaps_enum(known[new.signature], new)]
