"""Where a tensor comes from: the saved tensors that it is, or that it shares its memory with."""

import ast
import operator
from collections import defaultdict
from collections.abc import Callable, Iterable
from functools import partial

from bc_suite.archive.objects import StoredTensor
from bc_suite.schemas import overloads
from bc_suite.script.constants import literal
from bc_suite.script.flow import Element, Flow, Slot, Value
from bc_suite.script.solver import Solver
from bc_suite.script.source import Member, called_name, operator_name, without_in_place

# Attributes, parameters that a caller outside the archive fills, and expressions that make a new tensor.
Origins = frozenset[Value]
# Whether a call's result stands for its first operand.
Passes = Callable[[ast.Call], bool]

_KEEP_FORM = frozenset({
    "contiguous", "clone", "detach", "_weight_norm", "fake_quantize_per_tensor_affine",
    "fake_quantize_per_channel_affine",
})  # fmt: skip
_VIEWS = frozenset({
    "select", "slice", "narrow", "view", "view_as", "t", "numpy_T", "transpose", "permute", "movedim", "squeeze",
    "unsqueeze", "expand", "expand_as", "diagonal", "unfold", "as_strided", "chunk", "split", "split_with_sizes",
    "unbind", "__getitem__",
})  # fmt: skip
# These give a view of a contiguous tensor, and may copy any other.
_RESHAPES = frozenset({"reshape", "reshape_as", "flatten"})


class OriginFinder:
    """`saved` has each attribute and constant with a value that it was saved with."""

    def __init__(self, flow: Flow, saved: Iterable[tuple[Member, object]]) -> None:
        self._flow = flow
        self._saved: dict[Value, list[object]] = defaultdict(list)
        for member, value in saved:
            self._saved[flow.attribute(member)].append(value)
        self._of_form = self._solver(_keeps_form)
        self._of_identity = self._solver(_gives_its_operand)
        self._of_view = self._solver(self._is_view)
        self._of_memory = self._solver(_may_share_memory)

    def saved_like(self, node: ast.expr) -> list[StoredTensor] | None:
        """The saved tensors, one of which has its shape and dtype. None if it may be any other tensor."""
        tensors = []
        for origin in self._of_form(node):
            if isinstance(origin, ast.expr) and literal(origin) is None:
                continue
            if origin not in self._saved:
                return None
            for value in self._saved[origin]:
                if isinstance(value, StoredTensor):
                    tensors.append(value)
                elif value is not None:
                    return None
        return tensors

    def views_parameters(self, node: ast.expr) -> list[bool]:
        """For each tensor that it may be, whether that is a view of an attribute that was saved requiring grad."""
        answers = []
        for origin in self._of_identity(node):
            is_made_here = not isinstance(origin, Slot)
            answers += [is_made_here and self._is_trainable(base) for base in self._of_view(origin)]
        return answers

    def may_overlap(self, first: ast.expr, second: ast.expr) -> bool:
        """Whether the code may give two tensors, or items of two lists, the same memory."""
        return not self._of_memory(first).isdisjoint(self._of_memory(second))

    def _is_trainable(self, origin: Value) -> bool:
        return any(isinstance(value, StoredTensor) and value.requires_grad for value in self._saved.get(origin, ()))

    def _solver(self, passes: Passes) -> Solver[Value, Origins]:
        return Solver(partial(self._origins, passes), frozenset(), operator.or_)

    def _origins(self, passes: Passes, value: Value, read: Callable[[Value], Origins]) -> Origins:
        earlier = self._earlier(passes, value)
        if earlier is None:
            return frozenset({value})
        origins: set[Value] = set()
        if isinstance(value, Slot) and value.exposed:
            origins.add(value)
        return frozenset(origins.union(*map(read, earlier)))

    def _earlier(self, passes: Passes, value: Value) -> list[Value] | None:
        """The values that it stands for. None if it is new."""
        sources = self._flow.copied_from(value)
        if sources is not None:
            return sources
        match value:
            case Element(whole) | ast.Subscript(whole):
                return [whole]
            case ast.List([_, *_] as items):
                return [*items]
            case ast.Call(args=[first, *_]) if passes(value):
                return [first]
        return None

    def _is_view(self, call: ast.Call) -> bool:
        name = called_name(call)
        if name in _RESHAPES:
            return self.saved_like(call.args[0]) is not None
        return name in _VIEWS or _gives_its_operand(call)


def _gives_its_operand(call: ast.Call) -> bool:
    name = called_name(call)
    return name != without_in_place(name) and name != "detach_"


def _keeps_form(call: ast.Call) -> bool:
    return called_name(call) in _KEEP_FORM


def _may_share_memory(call: ast.Call) -> bool:
    if called_name(call) in _VIEWS | _RESHAPES | {"detach", "prim::data"}:
        return True
    schemas = overloads.history(operator_name(call) or "")
    return any(schema.arguments and schema.arguments[0].marks for schema in schemas)
