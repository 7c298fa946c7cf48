"""Reading a program, statement by statement, to infer its types and build its `Flow`."""

import ast
from collections.abc import Callable

from bc_suite.script import types
from bc_suite.script.flow import STORES, UNWRAPS, Element, Flow, Frame, Slot
from bc_suite.script.program import Program
from bc_suite.script.signature import parameter_type
from bc_suite.script.source import Function, Member, called_name, dotted, operator_name
from bc_suite.script.statements import Statement, expressions, statements
from bc_suite.script.types import UNKNOWN, CallTypes, Type

# The type that an operator returns for arguments of these types.
ResultType = Callable[[str, CallTypes], Type]

# Operators that change a list or dict.
_MUTATES = STORES | {"pop", "clear", "remove", "reverse", "sort", "Delete", "mul_", "copy_"}


def infer(program: Program, root: str, result_type: ResultType) -> Flow:
    """`root` is the class of the module whose methods a user calls."""
    flow = Flow(program, {member: _frame(function) for member, function in program.functions.items()})
    for frame in flow.frames.values():
        _Scope(flow, frame, result_type).read_body()
    for member, frame in flow.frames.items():
        frame.is_public = member.owner == root
        if frame.is_public or not frame.callers or member.name in flow.unresolved_methods:
            frame.is_entry = frame.result.escapes = True
            for slot in frame.parameters.values():
                slot.exposed = True
    return flow


def _frame(function: Function) -> Frame:
    parameters = {parameter.arg: Slot(parameter_type(parameter)) for parameter in function.node.args.args}
    if function.member.owner and function.receiver:
        parameters[function.receiver].type = Type(function.member.owner)
    return Frame(function, parameters, Slot(types.annotated(function.node.returns)))


def _is_qualified(node: ast.expr) -> bool:
    """Whether it names one of the archive's own functions or classes."""
    return (dotted(node) or "").startswith("__torch__.")


def _function_type(node: ast.expr) -> Type:
    """Saved code usually binds a function to a variable before it calls it."""
    return Type("def", (types.annotated(node),))


class _Scope:
    """Reads one function into the flow."""

    def __init__(self, flow: Flow, frame: Frame, result_type: ResultType) -> None:
        self._flow = flow
        self._frame = frame
        self._result_type = result_type
        self._variables = dict(frame.parameters)
        body = frame.function.node.body
        self._blocks = dict.fromkeys(self._variables, body)
        self._statement = Statement(frame.function.node, body, None)

    def read_body(self) -> None:
        for statement in statements(self._frame.function.node):
            self._statement = statement
            for part in expressions(statement.node):
                self._visit(part)
            match statement.node:
                case ast.Assign([target], value):
                    self._assign(target, value, self._flow.type_of(value))
                case ast.AnnAssign(target, annotation, ast.expr() as value):
                    self._assign(target, value, types.annotated(annotation))
                case ast.AugAssign(target, _, value):
                    self._assign(target, value, self._visit(target), again=True)
                case ast.For(target, items):
                    self._assign(target, items, self._loop_item(items))
                case ast.Return(ast.expr() as value):
                    self._put(self._frame.result, value)

    def _loop_item(self, items: ast.expr) -> Type:
        if isinstance(items, ast.Call) and called_name(items) == "range":
            return types.INT
        return self._flow.type_of(items).item()

    def _put(self, slot: Slot, value: ast.expr) -> None:
        slot.sources.append(value)
        self._flow.takers[value] = slot

    def _variable(self, name: str, held: Type, *, again: bool = False) -> Slot:
        """Set again in the block that made it, a name is a new variable. Set in another, it holds either value."""
        if name in self._variables and (again or self._blocks[name] is not self._statement.block):
            slot = self._variables[name]
            slot.type = types.joined(slot.type, held)
            return slot
        self._variables[name] = Slot(held)
        self._blocks[name] = self._statement.block
        return self._variables[name]

    def _target(self, target: ast.expr, held: Type, *, again: bool = False) -> Slot:
        match target:
            case ast.Name(name):
                return self._variable(name, held, again=again)
            case ast.Attribute(owner, name):
                return self._attribute(owner, name)
        for part in ast.walk(target):
            if isinstance(part, ast.Name) and isinstance(part.ctx, ast.Store):
                self._variable(part.id, UNKNOWN).exposed = True
            elif isinstance(part, ast.Name) and part.id in self._variables:
                self._variables[part.id].mutated = True
        return self._flow.stored

    def _assign(self, target: ast.expr, value: ast.expr, held: Type, *, again: bool = False) -> None:
        if not isinstance(target, ast.Tuple):
            self._put(self._target(target, held, again=again), value)
            return
        whole = self._flow.program.as_tuple(held)
        slots = [self._target(part, whole.item(position)) for position, part in enumerate(target.elts)]
        if isinstance(value, ast.Tuple) and len(value.elts) == len(slots):
            for slot, item in zip(slots, value.elts, strict=True):
                self._put(slot, item)
        else:
            for position, slot in enumerate(slots):
                slot.sources.append(Element(value, position))
            self._flow.takers[value] = slots

    def _attribute(self, owner: ast.expr, name: str) -> Slot:
        owner_type = self._visit(owner)
        return self._flow.attribute(Member(owner_type.name, name))

    def _read(self, node: ast.expr, slot: Slot) -> Type:
        slot.readers.append(node)
        self._flow.reads[node] = slot
        return slot.type

    def _visit(self, node: ast.expr, taker: ast.expr | None = None) -> Type:
        if isinstance(node, ast.Constant):
            return self._flow.type_of(node)
        inferred = self._infer(node)
        if node not in self._flow.reads:
            self._flow.types[node] = inferred
        if taker and inferred.may_hold_tensors:
            self._flow.takers[node] = taker
        return inferred

    def _infer(self, node: ast.expr) -> Type:
        match node:
            case ast.Name(name) if name in self._variables:
                return self._read(node, self._variables[name])
            case ast.Name("inf" | "nan"):
                return types.FLOAT
            case ast.Attribute(ast.Name("CONSTANTS"), name):
                return self._read(node, self._flow.attribute(Member(None, name)))
            case ast.Attribute() if _is_qualified(node):
                return _function_type(node)
            case ast.Attribute(owner, name):
                return self._read(node, self._attribute(owner, name))
            case ast.Call():
                return self._call(node)
            case ast.Subscript():
                return self._subscript(node)
            case ast.ListComp() | ast.DictComp():
                return UNKNOWN
        parts = [self._visit(part, node) for part in ast.iter_child_nodes(node) if isinstance(part, ast.expr)]
        return _composite(node, parts)

    def _subscript(self, node: ast.Subscript) -> Type:
        whole = self._flow.program.as_tuple(self._visit(node.value, node))
        self._visit(node.slice, node)
        match node.slice:
            case ast.Slice():
                return UNKNOWN if whole.name == "Tuple" else whole
            case ast.Constant(int() as position):
                return whole.item(position)
        return whole.item()

    def _call(self, node: ast.Call) -> Type:
        # The forms matched here look like calls, but are syntax.
        match node.func, node.args:
            case ast.Name("annotate" | "unchecked_cast"), [annotation, inner]:
                declared = types.annotated(annotation)
                given = self._visit(inner, node)
                # This is how torch 1.0 spells a missing tensor.
                if given == types.NONE and declared == types.TENSOR:
                    return types.optional(declared)
                return declared
            case ast.Name("uninitialized"), [annotation]:
                return types.annotated(annotation)
            case ast.Name("getattr"), [owner, ast.Constant(str() as name)]:
                return self._read(node, self._attribute(owner, name))
            case ast.Attribute(owner, "__new__"), _:
                return types.annotated(owner)
        callee = None if operator_name(node) else self._callee(node.func)
        arguments = self._visit_arguments(node)
        if callee:
            return self._enter(node, callee)
        return self._builtin(node, arguments)

    def _visit_arguments(self, node: ast.Call) -> CallTypes:
        positional = [self._visit(argument, node) for argument in node.args]
        keywords = [(keyword.arg or "", self._visit(keyword.value, node)) for keyword in node.keywords]
        return CallTypes(tuple(positional), tuple(keywords))

    def _builtin(self, node: ast.Call, arguments: CallTypes) -> Type:
        """A call of an operator, a conversion or a class."""
        name = called_name(node)
        if arguments.positional:
            first = arguments.positional[0]
            if name in UNWRAPS:
                return first.required
            if name in _MUTATES and first != types.TENSOR:
                self._mutate(name, node)
        operator = operator_name(node)
        if operator:
            return self._result_type(operator, arguments)
        if name in ("int", "float", "bool", "str") or name in self._flow.program.classes:
            return Type(name)
        return UNKNOWN

    def _callee(self, function: ast.expr) -> Frame | None:
        if isinstance(function, ast.Attribute) and not _is_qualified(function):
            method = self._flow.frames.get(Member(self._visit(function.value).name, function.attr))
            if method is None:
                self._flow.unresolved_methods.add(function.attr)
            return method
        called = self._visit(function)
        if called.name == "def":
            return self._flow.frames.get(Member(None, called.items[0].name))
        return self._flow.frames.get(Member(called.name, "forward"))

    def _enter(self, node: ast.Call, callee: Frame) -> Type:
        positional = iter(node.args)
        keywords = {keyword.arg: keyword.value for keyword in node.keywords}
        for parameter, default in callee.function.parameters:
            argument = next(positional, None) or keywords.get(parameter.arg) or default
            if argument:
                self._put(callee.parameters[parameter.arg], argument)
        self._flow.callees[node] = callee.function
        callee.callers.append(self._frame.function.source.calls[node])
        return self._read(node, callee.result)

    def _mutate(self, name: str, node: ast.Call) -> None:
        container, *items = node.args
        if slot := self._flow.reads.get(container):
            slot.mutated = True
        if name in STORES:
            self._flow.stored.sources += items


def _composite(node: ast.expr, parts: list[Type]) -> Type:
    """The type of an expression that is no name, call or index, from those of its parts."""
    match node, parts:
        case ast.Tuple(), _:
            return types.tuple_of(parts)
        case ast.List(), []:
            return types.list_of(types.TENSOR)
        case ast.List(), [item, *others]:
            for other in others:
                item = types.joined(item, other)
            return types.list_of(item)
        case ast.Dict(), [key, *_, item]:
            return Type("Dict", (key, item))
        case ast.UnaryOp(ast.Not()), _:
            return types.BOOL
        case ast.UnaryOp(), [operand]:
            return operand
        case ast.IfExp(), [_, first, second]:
            return types.joined(first, second)
        case ast.BinOp(), [types.FLOAT, types.COMPLEX]:
            return types.COMPLEX  # Saved code spells one as `0.+2.j`.
        case ((ast.BinOp() | ast.Compare()), _) if types.TENSOR in parts:
            return types.TENSOR
    return UNKNOWN
