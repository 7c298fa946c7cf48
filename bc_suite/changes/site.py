"""One call in archived code, as a known change sees it."""

import ast
from collections.abc import Collection
from dataclasses import dataclass
from enum import IntEnum
from functools import cached_property

from bc_suite.archive.objects import StoredTensor
from bc_suite.changes.spelling import Rewrite, Spelling
from bc_suite.model.analysis import Analysis, KnownInput
from bc_suite.releases import Minor
from bc_suite.script import types
from bc_suite.script.constants import VARIABLE, Constants, literal
from bc_suite.script.contents import Contents
from bc_suite.script.source import Function, Invocation, keyword_argument, without_in_place
from bc_suite.script.trait_finder import TraitFinder
from bc_suite.script.traits import Traits
from bc_suite.script.types import Type


class Odds(IntEnum):
    """How surely a change reaches a call. Each is repaired; a remote one is named only to explain a failure."""

    CERTAIN = 0
    # It depends on types or values that ordinary use can give.
    POSSIBLE = 1
    # It takes a dtype that the code neither shows nor rules out, such as an input's.
    OPEN = 2
    # It takes unusual ones, of which the code shows no sign.
    REMOTE = 3


@dataclass(frozen=True, slots=True)
class Hit:
    """A change reaches a call. `rewrite` is None if there is no repair, or if `obstacle` stands in its way.

    `since` is for a call whose meaning changed at another release than its operator's.
    """

    rewrite: Rewrite | None
    odds: Odds = Odds.POSSIBLE
    obstacle: str | None = None
    since: str | None = None


UNKNOWN_TYPE = "the type of an argument could not be worked out"
# For a call that a change reaches only if its arguments are of certain types.
UNTYPED = Hit(None, Odds.REMOTE, UNKNOWN_TYPE)


def odds(*, certain: bool = False, likely: bool = True) -> Odds:
    if certain:
        return Odds.CERTAIN
    return Odds.POSSIBLE if likely else Odds.REMOTE


@dataclass(frozen=True)
class Concerns:
    """What must be kept beyond the outputs' values, because a golden compares it.

    `metadata` is their strides, and whether they require grad. With `contiguous_inputs`, the golden gives no others.
    """

    metadata: bool = False
    gradients: bool = False
    contiguous_inputs: bool = False


@dataclass(frozen=True)
class Reading:
    """How one search reads the code. `writers` are the oldest and newest release whose meaning it may have."""

    analysis: Analysis
    writers: tuple[Minor, Minor]
    concerns: Concerns
    inputs: Collection[KnownInput]

    @cached_property
    def traits(self) -> TraitFinder:
        return self.analysis.traits(self.writers[0], self.inputs)


@dataclass(frozen=True, slots=True)
class Site:
    """A call that a change is shown. An argument is asked for by its position, its keyword, or both."""

    call: Invocation
    function: Function
    reading: Reading

    @property
    def name(self) -> str:
        """Without `aten::`."""
        return self.call.name.removeprefix("aten::")

    @property
    def analysis(self) -> Analysis:
        return self.reading.analysis

    @property
    def writers(self) -> tuple[Minor, Minor]:
        return self.reading.writers

    @property
    def concerns(self) -> Concerns:
        return self.reading.concerns

    @property
    def node(self) -> ast.Call:
        return self.call.node

    @property
    def base(self) -> str:
        """The name without the underscore of an in-place form."""
        return without_in_place(self.name)

    @property
    def in_place(self) -> bool:
        return self.name != self.base or self.name in ("__ilshift__", "__irshift__")

    @property
    def writes(self) -> bool:
        """Whether it stores its result in a tensor that it was given."""
        return self.in_place or self.argument(None, "out") is not None

    @property
    def result(self) -> Type:
        return self.analysis.flow.type_of(self.node)

    @property
    def form(self) -> str:
        """All that the loader sees of the call, as in `add(Tensor, Tensor, alpha=1)`. No repair elsewhere alters it."""
        arguments = list(map(self._literal_or_type, self.node.args))
        arguments += [f"{keyword.arg}={self._literal_or_type(keyword.value)}" for keyword in self.node.keywords]
        return f"{self.name}({', '.join(arguments)})"

    def _literal_or_type(self, node: ast.expr) -> str:
        value = literal(node)
        return str(self.analysis.flow.type_of(node)) if value is VARIABLE else repr(value)

    @property
    def cares_for_gradients(self) -> bool:
        """Whether a golden has gradients, or the code takes some itself."""
        return self.concerns.gradients or self.analysis.program.takes_gradients

    def argument(self, position: int | None, keyword: str | None = None) -> ast.expr | None:
        if position is not None and position < len(self.node.args):
            return self.node.args[position]
        return keyword_argument(self.node, keyword)

    def type(self, position: int | None, keyword: str | None = None) -> Type:
        node = self.argument(position, keyword)
        return self.analysis.flow.type_of(node) if node else types.NONE

    def constants(self, position: int | None, keyword: str | None = None) -> Constants:
        """The values that an argument can have; None if it is omitted."""
        node = self.argument(position, keyword)
        return self.analysis.constants.of(node) if node else frozenset({None})

    def traits(self, position: int | None, keyword: str | None = None) -> Traits:
        node = self.argument(position, keyword)
        return self.reading.traits.of(node) if node else Traits.NONE

    def contents(self, position: int | None, keyword: str | None = None) -> Contents:
        """The awkward values that the model can really give the argument."""
        node = self.argument(position, keyword)
        return self.analysis.contents.of(node) if node else Contents.NONE

    def saved_like(self, position: int | None, keyword: str | None = None) -> list[StoredTensor] | None:
        """The saved tensors, one of which has the argument's shape and dtype. None if it may be any other."""
        node = self.argument(position, keyword)
        return self.analysis.origins.saved_like(node) if node else []

    def may_be_whole(self, position: int) -> bool:
        """Whether the argument may be a tensor of integers or bools."""
        return bool(self.traits(position) & Traits.WHOLE)

    def odds_of_whole(self, position: int) -> Odds:
        """For an argument that `may_be_whole`. It is hardly so if it, or the result, goes where only floats can."""
        needs_floats = self.analysis.uses.need_floats
        argument = self.node.args[position]
        if needs_floats(self.node) or needs_floats(self.analysis.flow.reads.get(argument, argument)):
            return Odds.REMOTE
        shown_whole = self.traits(position) & Traits.WHOLE & ~Traits.ANY_DTYPE
        return Odds.POSSIBLE if shown_whole else Odds.OPEN

    def stored(self, call: Spelling, result: object) -> str:
        """`result`, copied to where an in-place or `out=` form puts it."""
        target = call[0] if self.in_place else call.keywords.get("out")
        return f"H.into1({result}, {target})" if target else str(result)
