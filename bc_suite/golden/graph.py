"""The canonical text of a module's graphs, from a worker's raw nodes."""

import re
from collections import defaultdict
from collections.abc import Iterator
from functools import cache

import msgspec

from bc_suite.golden.values import Value, show
from bc_suite.script.source import unmangled

DEFAULT_MARK = "*"
_ALWAYS_DIFFERENT = {"warn_id", "profiled_type", "seen_none"}
# Later readers replace these operators with their aliases while loading.
_ALIASES = {
    "aten::det": "aten::linalg_det",
    "aten::ger": "aten::outer",
    "aten::inverse": "aten::linalg_inv",
    "aten::matrix_exp": "aten::linalg_matrix_exp",
    "aten::matrix_power": "aten::linalg_matrix_power",
    "aten::orgqr": "aten::linalg_householder_product",
    "aten::true_divide": "aten::div",
}
# A tensor's type with what one reader has inferred of it, such as `Float(2, 3)`.
_REFINED_TENSOR = re.compile(r"\b(?!Dict|Union|Future|RRef|Await|Enum)[A-Z]\w*\([^()]*\)")
# In a schema, a list that the operator may alias or write to, such as `t[](a!)`.
_ALIASED_LIST = re.compile(r"\]\([a-z]")


class Node(msgspec.Struct):
    """One step of a graph, whose values are known by number.

    Each of `outputs` is a number and a type. Each of `arguments` is a name from the schema, then its default if any.
    """

    kind: str
    outputs: list[tuple[int, str]]
    inputs: list[int] = []
    schema: str | None = None
    arguments: list[list[Value]] | None = None
    attributes: dict[str, Value] = {}
    blocks: list["Block"] = []

    @property
    def result(self) -> int:
        """The number of its first output."""
        number, _ = self.outputs[0]
        return number


class Block(msgspec.Struct):
    """Its `constants`, each with its number, are not among its `nodes`."""

    inputs: list[tuple[int, str]]
    constants: list[tuple[int, Value]]
    nodes: list[Node]
    outputs: list[int]


@cache
def _type(text: str) -> str:
    text = _REFINED_TENSOR.sub("Tensor", unmangled(text))
    return re.sub(r"\bNoneType\b", "None", text).replace("SymInt", "int")


def _only_reads_lists(user: Node | None) -> bool:
    """None stands for a block's result, which anything may change."""
    if user is None or not user.schema:
        return False
    return not _ALIASED_LIST.search(user.schema)


def _commutes(node: Node) -> bool:
    """Whether it adds or multiplies two integers."""
    if node.kind not in ("aten::add", "aten::mul"):
        return False
    names = [name for name, *_ in node.arguments or ()]
    _, result_type = node.outputs[0]
    return names == ["a", "b"] and result_type == "int"


def _attributes(node: Node) -> str:
    shown = []
    for name, value in sorted(node.attributes.items()):
        if name not in _ALWAYS_DIFFERENT:
            shown.append(f"{name}={_type(show(value))}")
    if not shown:
        return ""
    return f"[{', '.join(shown)}]"


class _Printer:
    """Prints one graph, numbering its values in order and writing its constants in place."""

    def __init__(self, graph: Block) -> None:
        self._text: dict[int, str] = {}
        self._literal: set[int] = set()
        self._count = 0
        self._users: dict[int, list[Node | None]] = defaultdict(list)
        self._assigned: list[Value] = []
        self._note_uses(graph)

    def _note_uses(self, block: Block) -> None:
        for node in block.nodes:
            if node.kind == "prim::SetAttr":
                self._assigned.append(node.attributes["name"])
            for value in node.inputs:
                self._users[value].append(node)
            for inner in node.blocks:
                self._note_uses(inner)
        for value in block.outputs:
            self._users[value].append(None)

    def declare(self, values: list[tuple[int, str]]) -> str:
        for value, _ in values:
            self._text[value] = f"%{self._count}"
            self._count += 1
        return ", ".join(f"{self._text[value]}: {_type(kind)}" for value, kind in values)

    def name_self(self, value: int) -> None:
        self._text[value] = "self"

    def _note_literal(self, value: int, text: str) -> None:
        self._text[value] = text
        self._literal.add(value)

    def _folded(self, node: Node) -> str | None:
        """The text of a node that another reader folds into a constant."""
        if not self._literal.issuperset(node.inputs):
            return None
        items = ", ".join(self._text[value] for value in node.inputs)
        if node.kind == "aten::device" and items.startswith('"'):
            return f"device({items})"
        if node.kind == "prim::ListConstruct":
            # A list that something may change is not a constant.
            users = self._users[node.result]
            if all(map(_only_reads_lists, users)):
                return f"[{items}]"
        return None

    def _normalise(self, node: Node) -> None:
        """Makes the rewrites that only some readers make."""
        if node.kind == "aten::rsub" and "Tensor other" in (node.schema or ""):
            node.kind = "aten::sub"
            node.inputs[0], node.inputs[1] = node.inputs[1], node.inputs[0]
        if _commutes(node) and node.inputs[0] in self._literal and node.inputs[1] not in self._literal:
            node.inputs.reverse()
        node.kind = _ALIASES.get(node.kind, node.kind)

    def _arguments(self, node: Node) -> Iterator[str]:
        declared = node.arguments or []
        for index, value in enumerate(node.inputs):
            text = self._text[value]
            if index >= len(declared):
                yield text
                continue
            name, *default = declared[index]
            if default and show(default[0]) == text:
                text += DEFAULT_MARK
            yield f"{name}={text}"

    def _attribute_path(self, node: Node) -> str:
        owner = self._text[node.inputs[0]]
        name = str(node.attributes["name"])
        if re.fullmatch(r"\w+", name):
            return f"{owner}.{name}"
        return f"{owner}[{show(name)}]"

    def _statement(self, node: Node, indent: str) -> Iterator[str]:
        self._normalise(node)
        arguments = ", ".join(self._arguments(node))
        call = f"{node.kind}{_attributes(node)}({arguments})"
        if node.outputs:
            yield f"{indent}{self.declare(node.outputs)} = {call}"
        else:
            yield indent + call
        for inner in node.blocks:
            yield f"{indent}  block({self.declare(inner.inputs)}):"
            yield from self.block(inner, indent + "    ", "yield")

    def block(self, block: Block, indent: str, keyword: str) -> Iterator[str]:
        for number, constant in block.constants:
            self._note_literal(number, unmangled(show(constant)))
        for node in block.nodes:
            literal = self._folded(node)
            if literal is not None:
                self._note_literal(node.result, literal)
            elif node.kind == "prim::GetAttr" and node.attributes["name"] not in self._assigned:
                # An attribute that is never assigned is the same wherever it is read, and readers differ in where.
                self._text[node.result] = self._attribute_path(node)
            else:
                yield from self._statement(node, indent)
        results = ", ".join(self._text[value] for value in block.outputs)
        yield f"{indent}{keyword} {results}".rstrip()


def canonical(methods: dict[str, Block]) -> str:
    lines = []
    for name, graph in sorted(methods.items()):
        printer = _Printer(graph)
        (receiver, _), *parameters = graph.inputs
        printer.name_self(receiver)
        if parameters:
            lines.append(f"{name}(self, {printer.declare(parameters)}):")
        else:
            lines.append(f"{name}(self):")
        lines += printer.block(graph, "  ", "return")
    return "\n".join(lines or ["(no methods)"]) + "\n"
