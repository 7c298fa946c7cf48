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
    f"aten::{old}": f"aten::{new}"
    for old, new in {
        "det": "linalg_det", "inverse": "linalg_inv", "matrix_exp": "linalg_matrix_exp", "ger": "outer",
        "matrix_power": "linalg_matrix_power", "orgqr": "linalg_householder_product", "true_divide": "div",
    }.items()
}  # fmt: skip


class Node(msgspec.Struct):
    kind: str
    outputs: list[tuple[int, str]]
    inputs: list[int] = []
    constant: Value = None
    schema: str | None = None
    arguments: list[list[Value]] | None = None
    attributes: dict[str, Value] = {}
    blocks: list["Block"] = []


class Block(msgspec.Struct):
    inputs: list[tuple[int, str]]
    nodes: list[Node]
    outputs: list[int]


@cache
def _type(text: str) -> str:
    text = re.sub(r"\b(?!Dict|Union|Future|RRef|Await|Enum)[A-Z]\w*\([^()]*\)", "Tensor", unmangled(text))
    return re.sub(r"\bNoneType\b", "None", text).replace("SymInt", "int")


class _Printer:
    def __init__(self, graph: Block) -> None:
        self._text: dict[int, str] = {}
        self._literal: set[int] = set()
        self._count = 0
        self._users: dict[int, list[Node | None]] = defaultdict(list)
        self._assigned: list[Value] = []
        self._note_uses(graph)

    def _note_uses(self, block: Block) -> None:
        for node in block.nodes:
            self._assigned += [node.attributes["name"]] if node.kind == "prim::SetAttr" else []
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

    def _folded(self, node: Node) -> str | None:
        """The text of a node that is a constant, whether or not this reader folded it."""
        if node.kind == "prim::Constant":
            return unmangled(show(node.constant))
        if not self._literal.issuperset(node.inputs):
            return None
        items = ", ".join(self._text[value] for value in node.inputs)
        if node.kind == "aten::device" and items.startswith('"'):
            return f"device({items})"
        if node.kind == "prim::ListConstruct":
            # A list that something may change is not a constant.
            users = self._users[node.outputs[0][0]]
            if all(user and user.schema and not re.search(r"\]\([a-z]", user.schema) for user in users):
                return f"[{items}]"
        return None

    def _normalise(self, node: Node) -> None:
        """Makes the rewrites that only some readers make."""
        operands = [argument[0] for argument in node.arguments or ()]
        if node.kind == "aten::rsub" and "Tensor other" in (node.schema or ""):
            node.kind, node.inputs[:2] = "aten::sub", node.inputs[1::-1]
        commutes = node.kind in ("aten::add", "aten::mul") and operands == ["a", "b"] and node.outputs[0][1] == "int"
        if commutes and node.inputs[0] in self._literal and node.inputs[1] not in self._literal:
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
            yield f"{name}={text}{DEFAULT_MARK if default and show(default[0]) == text else ''}"

    def block(self, block: Block, indent: str, keyword: str) -> Iterator[str]:
        for node in block.nodes:
            if (text := self._folded(node)) is not None:
                self._text[node.outputs[0][0]] = text
                self._literal.add(node.outputs[0][0])
                continue
            # An attribute that is never assigned is the same wherever it is read, and readers differ in where.
            if node.kind == "prim::GetAttr" and node.attributes["name"] not in self._assigned:
                name = str(node.attributes["name"])
                suffix = f".{name}" if re.fullmatch(r"\w+", name) else f"[{show(name)}]"
                self._text[node.outputs[0][0]] = self._text[node.inputs[0]] + suffix
                continue
            self._normalise(node)
            shown = [f"{k}={_type(show(v))}" for k, v in sorted(node.attributes.items()) if k not in _ALWAYS_DIFFERENT]
            call = f"{node.kind}{'[' + ', '.join(shown) + ']' if shown else ''}({', '.join(self._arguments(node))})"
            yield f"{indent}{self.declare(node.outputs)} = {call}" if node.outputs else indent + call
            for inner in node.blocks:
                yield f"{indent}  block({self.declare(inner.inputs)}):"
                yield from self.block(inner, indent + "    ", "yield")
        yield f"{indent}{keyword} {', '.join(self._text[value] for value in block.outputs)}".rstrip()


def canonical(methods: dict[str, Block]) -> str:
    lines = []
    for name, graph in sorted(methods.items()):
        printer = _Printer(graph)
        printer.name_self(graph.inputs[0][0])
        lines.append(f"{name}({', '.join(filter(None, ['self', printer.declare(graph.inputs[1:])]))}):")
        lines += printer.block(graph, "  ", "return")
    return "\n".join(lines or ["(no methods)"]) + "\n"
