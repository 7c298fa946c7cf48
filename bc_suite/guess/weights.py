"""What a stored weight says of the input that meets it."""

from bc_suite.archive.objects import Instance, Pairs, PickledCall, StoredTensor

_DEEPEST = 8
_MOST_PARTS = 64


def matrices(value: object, depth: int = 0) -> list[StoredTensor]:
    """The tensors of two or more dimensions in a weight, a list of weights, or a packed one."""
    if isinstance(value, StoredTensor):
        return [value] if len(value.shape) >= 2 else []
    if depth > _DEEPEST:
        return []
    tensors = []
    for part in _parts(value)[:_MOST_PARTS]:
        tensors += matrices(part, depth + 1)
    return tensors


def _parts(value: object) -> list[object]:
    match value:
        case list() | tuple():
            return list(value)
        case Instance():
            return [value.state]
        case PickledCall():
            return list(value.arguments)
        case Pairs():
            return [item for _, item in value.items]
    return []


def input_dtype(weight: StoredTensor) -> str:
    """The weight's own, unless that is an integer or a quantized one."""
    name = weight.storage.dtype.name
    if "float" in name or "complex" in name:
        return name
    return "float32"
