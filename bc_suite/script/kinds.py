"""Just enough type inference on archived code to tell tensors from numbers, and floats from masks."""

import ast
from collections.abc import Callable
from dataclasses import dataclass, replace

from bc_suite.archive.code import dotted, operator_name


@dataclass(frozen=True)
class Kind:
    """A TorchScript type. For a tensor, `elements` is "float" or "bool" where that is sure."""

    name: str
    items: tuple["Kind", ...] = ()
    elements: str | None = None

    def item(self, index: int = -1) -> "Kind":
        if self.name == "Tensor":
            return TENSOR  # Every operator with several results that matters here gives tensors.
        return self.items[index] if -len(self.items) <= index < len(self.items) else UNKNOWN

    def __str__(self) -> str:
        return f"{self.name}[{', '.join(map(str, self.items))}]" if self.items else self.name


UNKNOWN, TENSOR, INT, FLOAT, BOOL, NUMBER, NONE = map(Kind, ("?", "Tensor", "int", "float", "bool", "number", "None"))
MASK, REAL = replace(TENSOR, elements="bool"), replace(TENSOR, elements="float")
_INTS = Kind("List", (INT,))

COMPARISONS = frozenset({"eq", "ne", "lt", "le", "gt", "ge"})


def _words(text: str) -> frozenset[str]:
    return frozenset(text.split())


_FIXED = {
    **dict.fromkeys(_words("dim numel len dtype layout Int ord index count find element_size storage_offset"), INT),
    **dict.fromkeys(_words("__is__ __isnot__ __not__ __contains__ equal allclose Bool requires_grad"), BOOL),
    **dict.fromkeys(_words("shape sizes list_with_default"), _INTS),
    **dict.fromkeys(_words("split split_with_sizes chunk unbind meshgrid broadcast_tensors"), Kind("List", (TENSOR,))),
    "item": NUMBER, "Float": FLOAT, "device": Kind("Device"), "format": Kind("str"), "NumToTensor": TENSOR,
    "ImplicitTensorToNum": NUMBER,
}  # fmt: skip
_FROM_NUMBERS = _words("""zeros ones empty full rand randn randint randperm eye arange range linspace logspace tensor
    as_tensor scalar_tensor cat stack einsum chain_matmul tril_indices triu_indices empty_strided normal""")
_ALWAYS_REAL = _words("""_convolution conv1d conv2d conv3d batch_norm layer_norm instance_norm group_norm softmax
    log_softmax sigmoid tanh exp log log1p sqrt rsqrt sin cos erf gelu mean rand randn""")
_SAME_ELEMENTS = _words("""view reshape transpose t permute contiguous squeeze unsqueeze expand expand_as select slice
    narrow flatten clone detach relu relu_ dropout neg abs repeat matmul mm bmm addmm linear __and__ __or__ __xor__
    bitwise_not""")
_STAYS_REAL = _words("add sub mul div pow add_ sub_ mul_ div_ clamp")


def annotated(node: ast.expr | None) -> Kind:
    """An optional counts as what it holds."""
    match node:
        case ast.Subscript(ast.Name(name), inside):
            items = tuple(map(annotated, inside.elts if isinstance(inside, ast.Tuple) else [inside]))
            return items[0] if name in ("Optional", "Final") and items else Kind(name, items)
    return Kind(text) if node and (text := dotted(node)) else UNKNOWN


def _result(name: str, arguments: list[Kind]) -> Kind:
    first = arguments[0] if arguments else UNKNOWN
    if name in _FIXED or name.startswith("is_"):
        return _FIXED.get(name, BOOL)
    if name in ("size", "stride"):
        return INT if len(arguments) > 1 else _INTS
    if name in ("_unwrap_optional", "unchecked_unwrap_optional"):
        return first
    if name in _FROM_NUMBERS or name.endswith("_window") or any(kind.name == "Tensor" for kind in arguments[:2]):
        if first.name in ("List", "Dict") and name not in _FROM_NUMBERS:
            return first.item() if name in ("get", "setdefault") else first
        if name in COMPARISONS or name in ("isnan", "logical_not", "logical_and", "logical_or"):
            return MASK
        if name in _ALWAYS_REAL or (name in _STAYS_REAL and first == REAL):
            return REAL
        return first if name in _SAME_ELEMENTS and first.name == "Tensor" else TENSOR
    if UNKNOWN in arguments:
        return UNKNOWN
    if name in COMPARISONS:
        return BOOL
    if first.name in ("List", "Dict", "str"):
        if name in ("keys", "values"):
            return Kind("List", (first.item(0 if name == "keys" else 1),))
        return first.item() if name in ("select", "__getitem__", "pop", "get", "min", "max", "sum") else first
    if name in ("floor", "ceil", "__range_length", "__derive_index"):
        return INT
    if name in ("div", "pow", "round", "sqrt", "log", "exp") or FLOAT in arguments:
        return FLOAT
    return NUMBER if NUMBER in arguments else first


class Inference:
    """The kinds in one function. `member` gives the kind of an attribute, method result, function or constant."""

    def __init__(
        self, function: ast.FunctionDef, owner: Kind | None, member: Callable[[Kind | None, str], Kind]
    ) -> None:
        self._member = member
        self._names = {
            a.arg: owner if owner and not index else annotated(a.annotation) if a.annotation else TENSOR
            for index, a in enumerate(function.args.args)
        }
        self._known: dict[ast.expr, Kind] = {}
        self._block(function.body)

    def _bind(self, target: ast.expr, kind: Kind) -> None:
        if isinstance(target, ast.Tuple):
            for index, part in enumerate(target.elts):
                self._bind(part, kind.item(index if kind.name == "Tuple" else -1))
        elif isinstance(target, ast.Name):
            before = self._names.get(target.id, kind)
            # Set on two paths, a name is only what both make it.
            self._names[target.id] = (
                kind if before in (kind, NONE) else before if kind == NONE else replace(kind, elements=None)
            )

    def _block(self, statements: list[ast.stmt]) -> None:
        for statement in statements:
            match statement:
                case ast.Assign([target], value):
                    self._bind(target, self.of(value))
                case ast.AnnAssign(target, annotation):
                    self._bind(target, annotated(annotation))
                case ast.For(target):
                    self._bind(target, INT)
            self._block([*getattr(statement, "body", []), *getattr(statement, "orelse", [])])

    def of(self, node: ast.expr) -> Kind:
        if isinstance(node, ast.Name):
            return self._names.get(node.id) or (FLOAT if node.id in ("inf", "nan") else UNKNOWN)
        if node not in self._known:
            self._known[node] = self._infer(node)
        return self._known[node]

    def _infer(self, node: ast.expr) -> Kind:
        match node:
            case ast.Constant(value):
                return NONE if value is None else Kind(type(value).__name__)
            case ast.UnaryOp(_, operand) | ast.IfExp(_, operand):
                return self.of(operand)
            case ast.List(items):
                return Kind("List", (replace(self.of(items[0]), elements=None) if items else TENSOR,))
            case ast.Tuple(items):
                return Kind("Tuple", tuple(map(self.of, items)))
            case ast.Dict([ast.expr() as key, *_], [value, *_]):
                return Kind("Dict", (self.of(key), replace(self.of(value), elements=None)))
            case ast.Subscript(value, index):
                whole = self.of(value)
                position = index.value if isinstance(index, ast.Constant) and whole.name == "Tuple" else -1
                return (
                    whole if isinstance(index, ast.Slice) else whole.item(position if isinstance(position, int) else -1)
                )
            case ast.Attribute(value, name):
                path = dotted(node) or ""
                return (
                    self._member(None, path)
                    if path.startswith(("__torch__.", "CONSTANTS."))
                    else self._member(self.of(value), name)
                )
            case ast.Call():
                return self._call(node)
        return UNKNOWN

    def _call(self, node: ast.Call) -> Kind:
        if operator := operator_name(node):
            namespace, _, name = operator.partition("::")
            if namespace == "quantized" and "pack" not in name and not name.startswith("make_"):
                return TENSOR
            return _result(name, list(map(self.of, node.args))) if namespace in ("aten", "prim") else UNKNOWN
        match node.func, node.args:
            case ast.Name("int" | "float" | "bool" | "str" as name), _:
                return Kind(name)
            case ast.Name("annotate" | "unchecked_cast" | "uninitialized"), [kind, *_]:
                return annotated(kind)
            case ast.Name("getattr"), [owner, ast.Constant(str() as name)]:
                return self._member(self.of(owner), name)
            case ast.Attribute(owner, "__new__"), _:
                return annotated(owner)
        callee = self.of(node.func)
        return callee.item() if callee.name == "def" else UNKNOWN
