"""Following a method's inputs through its code, as far as the first layer that each meets. Nothing is run."""

import ast
from contextlib import suppress
from dataclasses import dataclass, field

from bc_suite.archive.objects import StoredTensor
from bc_suite.archive.read import Archive, Module
from bc_suite.guess import operators
from bc_suite.guess.slots import InputSlot, without_optional
from bc_suite.guess.trails import COMPUTED, UNKNOWN, Carried, Computed, Size, Trail, merged
from bc_suite.script.source import dotted, operator_name

_MOST_STEPS = 100_000
_DEEPEST_CALL = 24

Names = dict[str, object]


@dataclass
class MethodNeeds:
    """What a method was seen to need. `numbers` are those that its code uses as sizes."""

    parameters: list[InputSlot]
    numbers: list[int] = field(default_factory=list)
    keeps_state: bool = False


@dataclass(frozen=True)
class _Function:
    node: ast.FunctionDef
    receiver: Module | None = None


class _OutOfSteps(Exception):
    pass


def needs(archive: Archive, method: str) -> MethodNeeds | None:
    """None if the method's code can't be parsed."""
    function = _method(archive, archive.root, method)
    if function is None:
        return None
    parameters = function.node.args.args[1:]
    required = len(parameters) - len(function.node.args.defaults)
    slots = [
        InputSlot(parameter.arg, _plain_type(archive, parameter.annotation), optional=position >= required)
        for position, parameter in enumerate(parameters)
    ]
    follower = _Follower(archive, MethodNeeds(slots))
    # What was learnt until then still holds.
    with suppress(_OutOfSteps, RecursionError):
        follower.enter(function, [Carried((Trail(slot),)) for slot in slots])
    return follower.needs


def _plain_type(archive: Archive, annotation: ast.expr | None) -> ast.expr:
    """Without Optional, and with a named tuple as the tuple of its fields."""
    annotation = without_optional(annotation or ast.Name("Tensor"))
    _, definition = archive.definitions.get(dotted(annotation) or "", (None, None))
    if isinstance(definition, ast.ClassDef) and any(dotted(base) == "NamedTuple" for base in definition.bases):
        fields = [line.annotation for line in definition.body if isinstance(line, ast.AnnAssign)]
        return ast.Subscript(ast.Name("Tuple"), ast.Tuple(fields))
    return annotation


def _method(archive: Archive, module: Module, name: str) -> _Function | None:
    if name not in module.methods:
        return None
    owner = archive.sources[module.code].tree if module.code else archive.definitions[module.type][1]
    for node in owner.body if owner else []:
        if isinstance(node, ast.FunctionDef) and node.name == name:
            return _Function(node, module)
    return None


def _warns(body: list[ast.stmt]) -> bool:
    calls = [line.value for line in body if isinstance(line, ast.Expr) and isinstance(line.value, ast.Call)]
    return any(operator_name(call) == "aten::warn" for call in calls)


class _Follower:
    """Takes both branches of an `if` that no constant settles, and the body of each loop once."""

    def __init__(self, archive: Archive, needs: MethodNeeds) -> None:
        self.needs = needs
        self._archive = archive
        self._steps = 0
        self._depth = 0

    def enter(self, function: _Function, arguments: list[object]) -> object:
        if self._depth >= _DEEPEST_CALL:
            return UNKNOWN
        given = [function.receiver, *arguments] if function.receiver else arguments
        names: Names = {parameter.arg: value for parameter, value in zip(function.node.args.args, given, strict=False)}
        for name, value in names.items():
            for trail in value.trails if isinstance(value, Carried) else ():
                if not trail.changed:
                    trail.slot.aliases.append(name)
        self._depth += 1
        self._block(function.node.body, names)
        self._depth -= 1
        return names.get("return", UNKNOWN)

    def _block(self, body: list[ast.stmt], names: Names) -> None:
        for statement in body:
            match statement:
                case ast.Assign(targets=[target], value=value) | ast.AnnAssign(target, value=ast.expr() as value):
                    self._assign(target, self._value(value, names), names)
                case ast.Return(ast.expr() as value):
                    names["return"] = self._value(value, names)
                case ast.Expr(value):
                    self._value(value, names)
                case ast.If():
                    self._branches(statement, names)
                case ast.For(target, items):
                    self._assign(target, self._item(self._value(items, names), UNKNOWN), names)
                    self._block(statement.body, names)
                case ast.While() | ast.With():
                    self._block(statement.body, names)

    def _branches(self, statement: ast.If, names: Names) -> None:
        test = self._value(statement.test, names)
        if isinstance(test, bool):
            self._block(statement.body if test else statement.orelse, names)
            return
        # A saved method assigns a name once in each branch, so only those that both assign need merging.
        self._block(statement.body, names)
        assigned = [
            node.id
            for line in statement.orelse
            if isinstance(line, ast.Assign)
            for node in ast.walk(line.targets[0])
            if isinstance(node, ast.Name)
        ]
        # A branch that warns is not the usual way. That of embedding_bag swaps the input and the weight.
        taken = {} if _warns(statement.body) else {name: names[name] for name in assigned if name in names}
        self._block(statement.orelse, names)
        for name, value in taken.items():
            names[name] = merged(value, names[name])

    def _assign(self, target: ast.expr, value: object, names: Names) -> None:
        match target:
            case ast.Name(name):
                names[name] = value
            case ast.Tuple(parts):
                if isinstance(value, Size) and value.what == "sizes":
                    operators.want_rank(value.flow, len(parts))
                for position, part in enumerate(parts):
                    self._assign(part, self._item(value, position), names)
            case ast.Attribute(owner):
                self.needs.keeps_state |= isinstance(self._value(owner, names), Module)

    def _value(self, node: ast.expr, names: Names) -> object:
        self._steps += 1
        if self._steps > _MOST_STEPS:
            raise _OutOfSteps
        match node:
            case ast.Constant(value):
                return value
            case ast.UnaryOp(ast.USub(), ast.Constant(int() | float() as number)):
                return -number
            case ast.Name(name):
                return names.get(name, UNKNOWN)
            case ast.List(items) | ast.Tuple(items):
                return [self._value(item, names) for item in items]
            case ast.Subscript(container, key):
                return self._item(self._value(container, names), self._value(key, names))
            case ast.Attribute(ast.Name("CONSTANTS"), name):
                return self._archive.constants.get(int(name[1:]), UNKNOWN) if name[1:].isdecimal() else UNKNOWN
            case ast.Attribute(owner, name):
                _, definition = self._archive.definitions.get(dotted(node) or "", (None, None))
                if isinstance(definition, ast.FunctionDef):
                    return _Function(definition)
                return self._attribute(self._value(owner, names), name)
            case ast.Call():
                return self._call(node, names)
            case ast.Dict(_, items):
                for item in items:
                    self._value(item, names)
        return UNKNOWN

    def _attribute(self, owner: object, name: str) -> object:
        if not isinstance(owner, Module):
            return UNKNOWN
        child = next((child for child in owner.children if child.path == owner.qualify(name)), None)
        values = dict(owner.values)
        # A module that saves its own state, as quantized ones do, has its weights somewhere in that.
        value = values.get(name, values.get("__getstate__()", UNKNOWN))
        # A list is copied, since following the code may add to it.
        return child or _method(self._archive, owner, name) or (list(value) if isinstance(value, list) else value)

    def _item(self, container: object, key: object) -> object:
        match container:
            case Carried(trails):
                items = [None if trail.changed else trail.slot.item(key) for trail in trails]
                return Carried.of([Trail(item) if item else trail for item, trail in zip(items, trails, strict=True)])
            case Size(flow):
                return Size(flow, "size")
            case list() | tuple() if container:
                return container[key if isinstance(key, int) and -len(container) <= key < len(container) else -1]
            case StoredTensor() | Computed():
                return container
        return UNKNOWN

    def _call(self, node: ast.Call, names: Names) -> object:
        arguments = [self._value(argument, names) for argument in node.args]
        if operator := operator_name(node):
            return self._operator(operator, arguments)
        match dotted(node.func), arguments:
            case "getattr", [owner, str(name)]:
                return self._attribute(owner, name)
            case (("annotate" | "unchecked_cast"), [_, value]) | (("int" | "float" | "bool"), [value]):
                return value
        function = self._value(node.func, names)
        if isinstance(function, _Function):
            return self.enter(function, arguments)
        return COMPUTED if any(argument is COMPUTED for argument in arguments) else UNKNOWN

    def _operator(self, operator: str, arguments: list[object]) -> object:
        match operator, arguments:
            case "aten::append", [list() as items, item]:
                items.append(item)
                return items
            case (("aten::select" | "aten::__getitem__" | "aten::index"), [Carried(trails) as flow, key]):
                if trails[0].slot.kind != "Tensor":
                    return self._item(flow, key)
            case (("aten::__is__" | "aten::__isnot__"), [None | list() | StoredTensor() as value, None]):
                return (value is None) == (operator == "aten::__is__")
            case "aten::select", [list() | Size() as items, key]:
                return self._item(items, key)
            case _, [StoredTensor(), *_] if operator.endswith("_") and not operator.endswith("__"):
                self.needs.keeps_state = True
        return operators.apply(operator, arguments, self.needs.numbers)
