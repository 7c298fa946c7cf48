"""A call without its values, for a page that others may see."""

from bc_suite.golden.record import RecordedCall
from bc_suite.golden.values import Dict, List, Object, Tensor, Tuple, Value, show


def of_call(call: RecordedCall) -> str:
    result = "raises" if call.first.raises else f"-> {_outline(call.first.output)[:200]}"
    return f"{call.method}({_listed(call.inputs)[:400]}) {result}"


def has_text(call: RecordedCall) -> bool:
    return any(map(_has_text, call.inputs))


def _outline(value: Value) -> str:
    match value:
        case Tensor() | Object() | None:
            return show(value)
        case List(items):
            return f"[{_listed(items)}]"
        case Tuple(items):
            return f"({_listed(items)})"
        case Dict(pairs):
            return "{" + ", ".join(f"{_outline(key)}: {_outline(item)}" for key, item in pairs) + "}"
    return type(value).__name__.lower()


def _listed(values: list[Value]) -> str:
    return ", ".join(map(_outline, values))


def _has_text(value: Value) -> bool:
    match value:
        case List(items) | Tuple(items) | Object(_, items):
            return any(map(_has_text, items))
        case Dict(pairs):
            return any(_has_text(key) or _has_text(item) for key, item in pairs)
    return isinstance(value, str)
