"""Which blocks of a model its inputs can lead into, and what the tests before them ask."""

import ast
from collections import deque
from collections.abc import Iterator, Set
from enum import Flag, auto
from functools import cached_property

from bc_suite.archive.read import Archive
from bc_suite.model.analysis import analyse
from bc_suite.model.blocks import BlockMap, CodeBlock
from bc_suite.script import types
from bc_suite.script.flow import Element, Slot, Value, is_cast
from bc_suite.script.source import Function, called_name

TORCHS_OWN = "code/__torch__/torch/"
_ADDED_BY_REPAIRS = "code/__torch__/bc_suite_"
_NONE_TESTS = ("__is__", "__isnot__")


class Decider(Flag):
    """What can make a test come out another way. With none of these, the saved module settles it."""

    NOTHING = 0
    ARGUMENT = auto()
    STATE = auto()
    TENSOR = auto()


class Branching:
    """The blocks of one archive, seen from its public methods."""

    def __init__(self, archive: Archive) -> None:
        self.analysis = analyse(archive)
        self._flow = self.analysis.flow
        self._public = [method for name, method in archive.root.functions.items() if not name.startswith("_")]
        self._deciders: dict[ast.expr, Decider] = {}
        self.map = BlockMap(archive.program)

    def worth_reaching(self, entered: Set[CodeBlock], methods: list[Function] | None = None) -> list[CodeBlock]:
        """The blocks that compute something and that a call may enter, in order, given those that calls have entered.

        They start from `methods`, or from every public one.
        """
        pending = [*entered, *self._bodies(methods or self._public)]
        within_reach = set(pending)
        while pending:
            block = pending.pop()
            inner = [child for child in block.children if self._may_be_entered(child, entered)]
            for other in [*inner, *self._bodies(self._callees(block))]:
                if other not in within_reach:
                    within_reach.add(other)
                    pending.append(other)
        return [block for block in self.map.blocks if block in within_reach and self._computes(block)]

    def behind(self, test: ast.expr, *, through_tensors: bool) -> Iterator[Value]:
        """The values that a test is computed from, the nearest first."""
        pending: deque[Value] = deque([test])
        seen = set(pending)
        while pending:
            value = pending.popleft()
            yield value
            if not through_tensors and self._looks_at_tensor(value):
                continue
            for earlier in self._made_from(value):
                if earlier not in seen:
                    seen.add(earlier)
                    pending.append(earlier)

    def decider(self, test: ast.expr) -> Decider:
        if test not in self._deciders:
            decider = Decider.NOTHING
            for value in self.behind(test, through_tensors=False):
                decider |= self._decider_of(value)
            self._deciders[test] = decider
        return self._deciders[test]

    def _decider_of(self, value: Value) -> Decider:
        if not isinstance(value, Slot):
            return Decider.TENSOR if self._looks_at_tensor(value) else Decider.NOTHING
        if value.attribute:
            return Decider.STATE if value.sources or value.mutated else Decider.NOTHING
        is_given = value.exposed and value not in self._unused_parameters
        return Decider.ARGUMENT if is_given or value.mutated else Decider.NOTHING

    @cached_property
    def _unused_parameters(self) -> set[Slot]:
        """torch saves every overload of a layer's method, called or not."""
        unused: set[Slot] = set()
        for member, frame in self._flow.frames.items():
            if not (frame.is_public or frame.callers or member.name in self._flow.unresolved_methods):
                unused.update(frame.parameters.values())
        return unused

    def _looks_at_tensor(self, value: Value) -> bool:
        if not isinstance(value, ast.Call) or value in self._flow.callees or is_cast(value):
            return False
        if called_name(value) in _NONE_TESTS:
            return False
        return any(self._flow.type_of(part) == types.TENSOR for part in [value, *value.args])

    def _made_from(self, value: Value) -> list[Value]:
        if isinstance(value, Slot):
            return [*value.sources, *self._choosers(value)]
        if isinstance(value, Element):
            return self._flow.copied_from(value) or [value.whole]
        if value in self._flow.reads:
            return [self._flow.reads[value]]
        if isinstance(value, ast.Call):
            return [*value.args, *(keyword.value for keyword in value.keywords)]
        return [part for part in ast.iter_child_nodes(value) if isinstance(part, ast.expr)]

    def _choosers(self, slot: Slot) -> list[ast.expr]:
        """The tests that choose which of several values a variable gets."""
        blocks = []
        for source in slot.sources:
            node = source.whole if isinstance(source, Element) else source
            if isinstance(node, ast.expr):
                blocks.append(self.map.holding(node))
        functions = {block.function for block in blocks if block}
        if len(blocks) < 2 or len(functions) > 1:
            return []
        return [block.test for block in blocks if block and block.test]

    def _may_be_entered(self, block: CodeBlock, entered: Set[CodeBlock]) -> bool:
        if block.test is None or _raises(block):
            return False
        if self.analysis.constants_as_saved.of(block.test) == {not block.wanted}:
            return False
        decider = self.decider(block.test)
        # What torch's own code asks of a tensor is its rank, sizes or dtype, to check it or to pick a kernel.
        if _is_torchs_own(block) and (Decider.TENSOR in decider or Decider.ARGUMENT not in decider):
            return False
        return bool(decider) or block.parent not in entered

    def _callees(self, block: CodeBlock) -> list[Function]:
        callees = []
        for call in block.calls:
            if call.node in self._flow.callees:
                callees.append(self._flow.callees[call.node])
        return callees

    def _bodies(self, functions: list[Function]) -> list[CodeBlock]:
        return [self.map.bodies[function] for function in functions if function in self.map.bodies]

    def _computes(self, block: CodeBlock) -> bool:
        if _raises(block) or block.function.source.name.startswith(_ADDED_BY_REPAIRS):
            return False
        if _is_torchs_own(block):
            return any(call.is_operator and self._flow.type_of(call.node).may_hold_tensors for call in block.calls)
        return block.parent is None or not all(map(self._only_decides, block.statements))

    def _only_decides(self, statement: ast.stmt) -> bool:
        """torch saves `a and b` as an `if` whose arms give a flag. A warning is no more than a check."""
        match statement:
            case ast.Assign(_, value):
                return self._flow.type_of(value) == types.BOOL
            case ast.Expr(ast.Call() as call):
                return called_name(call) == "warn"
        return False


def _is_torchs_own(block: CodeBlock) -> bool:
    return block.function.source.name.startswith(TORCHS_OWN)


def _raises(block: CodeBlock) -> bool:
    return any(call.name == "prim::RaiseException" for call in block.calls)
