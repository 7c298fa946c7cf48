"""Whole floats from 1e10 to 1e17, which torch saves without a point, and then reads as integers."""

import ast
import re
from collections.abc import Iterator

from bc_suite.archive.read import Archive
from bc_suite.changes.change import ArchiveChange, Edit, Sample
from bc_suite.changes.draft import Draft
from bc_suite.model.analysis import analyse
from bc_suite.schemas import overloads
from bc_suite.script import edit, types
from bc_suite.script.flow import STORES, Flow, Slot, is_cast
from bc_suite.script.signature import parameter_type
from bc_suite.script.source import Invocation, Source, called_name
from bc_suite.script.types import Type

_DIGITS = re.compile(r"(?<![\w.])\d{11,17}(?![\w.])")

# An expression, and the type that it must have for the code to compile.
Demand = tuple[ast.expr, Type]


def _declared(source: Source) -> Iterator[Demand]:
    for node in source.nodes():
        match node:
            case ast.AnnAssign(_, annotation, ast.expr() as value):
                yield value, types.annotated(annotation)
            case ast.Call(args=[annotation, value]) if is_cast(node):
                yield value, types.annotated(annotation)
            case ast.arguments(args=parameters, defaults=defaults):
                for parameter, default in zip(reversed(parameters), reversed(defaults), strict=False):
                    yield default, parameter_type(parameter)


def _of_operator(call: Invocation, flow: Flow) -> Iterator[Demand]:
    """The arguments that every overload takes as floats."""
    if called_name(call.node) in STORES and call.node.args:
        yield call.node.args[-1], flow.type_of(call.node.args[0]).item()
    taken_as: dict[ast.expr, set[str]] = {}
    for schema in overloads.history(call.name):
        if overloads.match(schema, flow.argument_types(call.node)):
            for name, node in overloads.named_arguments(call.node, schema).items():
                taken_as.setdefault(node, set()).add(schema.by_name[name].type.removesuffix("?"))
    for node, spelled in taken_as.items():
        if spelled == {"float"}:
            yield node, types.FLOAT
        elif spelled == {"float[]"}:
            yield node, types.list_of(types.FLOAT)


def _of_slot(slot: Slot, flow: Flow) -> Iterator[Demand]:
    """A variable that one branch sets to a float must be one in the other too."""
    values = [source for source in slot.sources if isinstance(source, ast.expr)]
    kind = types.FLOAT if types.FLOAT in map(flow.type_of, values) and not slot.type.known else slot.type
    for value in values:
        yield value, kind


def _demands(flow: Flow) -> Iterator[Demand]:
    for slot in {taker for taker in flow.takers.values() if isinstance(taker, Slot)}:
        yield from _of_slot(slot, flow)
    for source in flow.program.sources.values():
        yield from _declared(source)
        for call in source.operators:
            yield from _of_operator(call, flow)


def _inner_demands(node: ast.expr, kind: Type, flow: Flow) -> list[Demand]:
    match node:
        case ast.UnaryOp(ast.USub(), operand):
            return [(operand, kind)]
        case ast.List(items) | ast.Dict(values=items):
            return [(item, kind.item()) for item in items]
        case ast.Tuple(items):
            return [(item, flow.program.as_tuple(kind).item(position)) for position, item in enumerate(items)]
    slot = flow.reads.get(node)
    return [(source, kind) for source in slot.sources if isinstance(source, ast.expr)] if slot else []


def _is_large_integer(node: ast.expr) -> bool:
    return isinstance(node, ast.Constant) and isinstance(node.value, int) and 10**10 <= node.value < 10**17


def _misread(flow: Flow) -> set[ast.expr]:
    """The large integers that stand where only a float can."""
    pending = list(_demands(flow))
    seen = set(pending)
    misread: set[ast.expr] = set()
    while pending:
        node, kind = pending.pop()
        if kind.required == types.FLOAT and _is_large_integer(node):
            misread.add(node)
        inner = set(_inner_demands(node, kind.required, flow)) - seen
        pending += inner
        seen |= inner
    return misread


def _repair(draft: Draft) -> None:
    misread = _misread(draft.flow())

    def with_point(node: ast.expr, _: edit.Render) -> str | None:
        return f"{node.value!r}." if isinstance(node, ast.Constant) and node in misread else None

    for source in list(draft.sources.values()):
        draft.rewrite(source, with_point)


def spot(archive: Archive) -> Iterator[Edit]:
    suspects = [source for source in archive.sources.values() if _DIGITS.search(source.text)]
    if not suspects:
        return
    misread = _misread(analyse(archive).flow)
    places = []
    for source in suspects:
        for node in source.nodes():
            if isinstance(node, ast.expr) and node in misread:
                places.append(f"{source.name}:{node.lineno}  {source.segment(node)}")
    if places:
        yield Edit(places, _repair)


CHANGE = ArchiveChange(
    id="large-float",
    effect="load",
    since="1.0",
    explanation="an integer is refused where a float is needed, and releases from 1.7 on save a whole float of 1e10 "
    "or more as one.",
    spot=spot,
    example=Sample("annotate(float, 20000000000)", "annotate(float, 20000000000.)", "1.7"),
    cases=(),
)
