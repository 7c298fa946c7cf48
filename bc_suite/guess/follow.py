"""Following a method's inputs through its code, as far as the first layer that each meets. Nothing is run.

Unlike the model's flow, which has one set of variables for each class, this knows which submodule it is in, and so
which weights a layer has.
"""

import ast
from contextlib import suppress
from dataclasses import dataclass

from bc_suite.archive.objects import StoredTensor
from bc_suite.archive.read import Archive, Module
from bc_suite.guess import operators
from bc_suite.guess.routes import Route
from bc_suite.guess.slots import InputSlot, MethodNeeds
from bc_suite.guess.values import (
    COMPUTED,
    UNKNOWN,
    Carried,
    FollowedCall,
    Measure,
    SizeOf,
    SizesOf,
    merged,
    routes_of,
    want_rank,
)
from bc_suite.script import types
from bc_suite.script.signature import Signature
from bc_suite.script.source import Function, Member, dotted, operator_name, without_in_place

_MOST_STEPS = 100_000
_DEEPEST_CALL = 24
# A function's result is kept among its variables, under a name that none can have.
_RESULT = "return"

Variables = dict[str, object]


@dataclass(frozen=True)
class _Callee:
    """A function as a value. A method comes with its module."""

    function: Function
    receiver: Module | None = None


class _OutOfSteps(Exception):
    pass


def needs(archive: Archive, method: str) -> MethodNeeds | None:
    """None if the method's code can't be parsed."""
    function = archive.root.functions.get(method)
    if function is None:
        return None
    signature = Signature.of(function)
    slots = []
    for parameter in signature.parameters:
        slots.append(InputSlot(parameter.name, archive.program.as_tuple(parameter.type.required)))
    method_needs = MethodNeeds(slots, signature.required)
    inputs: list[object] = [Carried.of([Route(slot)]) for slot in slots]
    # What was learnt until then still holds.
    with suppress(_OutOfSteps, RecursionError):
        _Follower(archive, method_needs).enter(_Callee(function, archive.root), inputs)
    return method_needs


class _Follower:
    """Takes both branches of an `if` that no constant settles, and the body of each loop once."""

    def __init__(self, archive: Archive, needs: MethodNeeds) -> None:
        self._archive = archive
        self._needs = needs
        self._steps = 0
        self._depth = 0

    def enter(self, callee: _Callee, arguments: list[object]) -> object:
        if self._depth >= _DEEPEST_CALL:
            return UNKNOWN
        function = callee.function
        variables: Variables = {}
        if function.receiver:
            variables[function.receiver] = callee.receiver
        for (parameter, _), argument in zip(function.parameters, arguments, strict=False):
            variables[parameter.arg] = argument
            _note_alias(argument, parameter.arg)
        self._depth += 1
        self._block(function.node.body, variables)
        self._depth -= 1
        return variables.get(_RESULT, UNKNOWN)

    def _block(self, body: list[ast.stmt], variables: Variables) -> None:
        for statement in body:
            match statement:
                case ast.Assign([target], value) | ast.AnnAssign(target, value=ast.expr() as value):
                    self._assign(target, self._value(value, variables), variables)
                case ast.Return(ast.expr() as value):
                    variables[_RESULT] = self._value(value, variables)
                case ast.Expr(value):
                    self._value(value, variables)
                case ast.If():
                    self._branches(statement, variables)
                case ast.For(target, items):
                    any_item = _item(self._value(items, variables), UNKNOWN)
                    self._assign(target, any_item, variables)
                    self._block(statement.body, variables)
                case ast.While() | ast.With():
                    self._block(statement.body, variables)

    def _branches(self, statement: ast.If, variables: Variables) -> None:
        test = self._value(statement.test, variables)
        if isinstance(test, bool):
            self._block(statement.body if test else statement.orelse, variables)
            return
        self._block(statement.body, variables)
        # A saved method assigns a name once in each branch, so only those that both assign need merging.
        overwritten = {name: variables[name] for name in _assigned(statement.orelse) if name in variables}
        self._block(statement.orelse, variables)
        # A branch that warns is not the usual way. That of embedding_bag swaps the input and the weight.
        if not _warns(statement.body):
            for name, value in overwritten.items():
                variables[name] = merged(value, variables[name])

    def _assign(self, target: ast.expr, value: object, variables: Variables) -> None:
        match target:
            case ast.Name(name):
                variables[name] = value
            case ast.Tuple(parts):
                if isinstance(value, SizesOf):
                    want_rank(value.tensor, len(parts))
                for position, part in enumerate(parts):
                    self._assign(part, _item(value, position), variables)
            case ast.Attribute(owner):
                if isinstance(self._value(owner, variables), Module):
                    self._needs.keeps_state = True

    def _value(self, node: ast.expr, variables: Variables) -> object:
        self._steps += 1
        if self._steps > _MOST_STEPS:
            raise _OutOfSteps
        match node:
            case ast.Constant(value):
                return value
            case ast.UnaryOp(ast.USub(), ast.Constant(int() | float() as number)):
                return -number
            case ast.Name(name):
                return variables.get(name, UNKNOWN)
            case ast.List(items) | ast.Tuple(items):
                return self._values(items, variables)
            case ast.Subscript(container, key):
                return _item(self._value(container, variables), self._value(key, variables))
            case ast.Attribute(ast.Name("CONSTANTS"), name) if name[1:].isdecimal():
                return self._archive.constants.get(int(name[1:]), UNKNOWN)
            case ast.Attribute(owner, name):
                return self._free_function(node) or _attribute(self._value(owner, variables), name)
            case ast.Call():
                return self._call(node, variables)
            case ast.Dict(_, items):
                self._values(items, variables)
        return UNKNOWN

    def _values(self, nodes: list[ast.expr], variables: Variables) -> list[object]:
        return [self._value(node, variables) for node in nodes]

    def _free_function(self, node: ast.expr) -> _Callee | None:
        function = self._archive.program.functions.get(Member(None, dotted(node) or ""))
        return _Callee(function) if function else None

    def _call(self, node: ast.Call, variables: Variables) -> object:
        arguments = self._values(node.args, variables)
        operator = operator_name(node)
        if operator:
            return self._operator(operator, arguments)
        match dotted(node.func), arguments:
            case "getattr", [owner, str(name)]:
                return _attribute(owner, name)
            case "annotate" | "unchecked_cast", [_, value]:
                return value
            case "int" | "float" | "bool", [value]:
                return value
        callee = self._value(node.func, variables)
        if isinstance(callee, _Callee):
            return self.enter(callee, arguments)
        return COMPUTED if COMPUTED in arguments else UNKNOWN

    def _operator(self, operator: str, arguments: list[object]) -> object:
        """Those on containers and optionals are followed here, and those on tensors in `operators`."""
        namespace, _, name = operator.partition("::")
        match operator, arguments:
            case "aten::append", [list() as items, item]:
                items.append(item)
                return items
            case "aten::_set_item", [container, str(key), value]:
                _note_written(container, key, value)
            case "aten::select" | "aten::__getitem__" | "aten::index", [container, key] if _is_container(container):
                return _item(container, key)
            case "aten::select", [list() | Measure() as items, key]:
                return _item(items, key)
            case "aten::__is__", [None | list() | StoredTensor() as value, None]:
                return value is None
            case "aten::__isnot__", [None | list() | StoredTensor() as value, None]:
                return value is not None
            case _, [StoredTensor(), *_] if name != without_in_place(name):
                self._needs.keeps_state = True
        return operators.apply(FollowedCall(namespace, without_in_place(name), arguments), self._needs)


def _note_alias(argument: object, name: str) -> None:
    for route in routes_of(argument):
        if not route.changed:
            route.slot.aliases.append(name)


def _note_written(container: object, key: str, value: object) -> None:
    for route in routes_of(container):
        if not route.changed and key not in route.slot.items:
            route.slot.written[key] = value


def _assigned(body: list[ast.stmt]) -> list[str]:
    names = []
    for statement in body:
        if isinstance(statement, ast.Assign):
            names += [node.id for node in ast.walk(statement.targets[0]) if isinstance(node, ast.Name)]
    return names


def _warns(body: list[ast.stmt]) -> bool:
    for statement in body:
        match statement:
            case ast.Expr(ast.Call() as call) if operator_name(call) == "aten::warn":
                return True
    return False


def _attribute(owner: object, name: str) -> object:
    if not isinstance(owner, Module):
        return UNKNOWN
    for child in owner.children:
        if child.path == owner.qualify(name):
            return child
    if name in owner.functions:
        return _Callee(owner.functions[name], owner)
    values = dict(owner.values)
    # A module that saves its own state, as quantized ones do, has its weights somewhere in that.
    value = values.get(name, values.get("__getstate__()", UNKNOWN))
    # A list is copied, since following the code may add to it.
    return list(value) if isinstance(value, list) else value


def _is_container(value: object) -> bool:
    """Whether it is an input that is not a tensor."""
    routes = routes_of(value)
    return bool(routes) and routes[0].slot.type != types.TENSOR


def _item(container: object, key: object) -> object:
    match container:
        case Carried([route, *_]) if isinstance(key, str) and key in route.slot.written:
            return route.slot.written[key]
        case Carried(routes):
            return Carried.of(_route_to_item(route, key) for route in routes)
        case Measure(tensor):
            return SizeOf(tensor)
        case list() | tuple() if container:
            if isinstance(key, int) and -len(container) <= key < len(container):
                return container[key]
            return container[-1]
        case StoredTensor():
            return container
    return COMPUTED if container is COMPUTED else UNKNOWN


def _route_to_item(route: Route, key: object) -> Route:
    if route.changed:
        return route
    item = route.slot.item(key)
    return Route(item) if item else route
