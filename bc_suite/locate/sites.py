"""Tapping archived code: each operator call is made to save its operands, and to say when it has run."""

import ast
import itertools
import secrets
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

from bc_suite.archive.read import Archive
from bc_suite.archive.write import Copy
from bc_suite.script import edit
from bc_suite.script.source import Function, Invocation, Source
from bc_suite.script.statements import expressions, statements

# Whatever a model prints, it is not this.
MARK = secrets.token_hex(8)
OPERANDS_FILE = "operands.bin"

# These compute nothing. They steer the program, reach outside it, or only look at a container or a tensor's form.
_BOOKKEEPING = frozenset({
    "aten::__is__", "aten::__isnot__", "aten::__not__", "aten::_unwrap_optional", "prim::unchecked_unwrap_optional",
    "prim::RaiseException", "aten::warn", "aten::format", "aten::save", "aten::from_file", "aten::wait",
    "aten::manual_seed", "aten::set_grad_enabled", "aten::is_grad_enabled", "aten::grad", "aten::backward",
    "aten::requires_grad_", "aten::retain_grad", "prim::grad", "prim::id", "aten::device", "prim::device",
    "aten::size", "aten::dim", "aten::len", "prim::shape", "prim::dtype", "prim::layout", "prim::name", "prim::value",
    "aten::append", "aten::extend", "aten::insert", "aten::_set_item", "aten::pop", "aten::clear", "aten::__contains__",
})  # fmt: skip
# The compiler reads these where they stand, so they can't be moved to a statement of their own.
_BUILTINS = frozenset({
    "annotate", "enumerate", "getattr", "hasattr", "isinstance", "range", "unchecked_cast", "uninitialized", "zip",
})  # fmt: skip
# These evaluate their parts only sometimes, or many times.
_LAZY = (ast.IfExp, ast.BoolOp, ast.ListComp, ast.DictComp, ast.Lambda)

# Text, and the numbers of the operands that stand between it.
Pieces = tuple[str | int, ...]


@dataclass(frozen=True)
class TappedSite:
    """An operator call in the code. `unused` are the positions in its tuple of results that the code never reads."""

    call: Invocation
    pieces: Pieces
    unused: frozenset[int]

    def spelled(self, texts: Sequence[str]) -> str:
        return joined(self.pieces, texts)


@dataclass(frozen=True)
class TappedArchive:
    """The code speaks of `sites`, and of `callers`, the calls of methods and functions, by their positions here.

    `untapped` are the operator calls that compute something, and are not among the sites.
    """

    records: dict[str, bytes | Copy] = field(default_factory=dict)
    sites: list[TappedSite] = field(default_factory=list)
    callers: list[Invocation] = field(default_factory=list)
    untapped: list[Invocation] = field(default_factory=list)


def joined(pieces: Pieces, texts: Sequence[str]) -> str:
    return "".join(piece if isinstance(piece, str) else texts[piece] for piece in pieces)


def computes(call: Invocation) -> bool:
    if call.name in _BOOKKEEPING or call.name.startswith("profiler::") or _needs_annotation(call.node):
        return False
    return call.is_operator


def _needs_annotation(node: ast.Call) -> bool:
    """`tolist` takes its type from the `annotate` around it."""
    return isinstance(node.func, ast.Attribute) and node.func.attr == "tolist"


def arguments(node: ast.Call) -> list[ast.expr]:
    return [*node.args, *(keyword.value for keyword in node.keywords)]


def operands(source: Source, nodes: Sequence[ast.expr]) -> Iterator[ast.expr]:
    """The parts of the arguments that are not literals. Lists stay in the call, which can give them their type."""
    for node in nodes:
        match node:
            case ast.Constant() | ast.UnaryOp(ast.USub(), ast.Constant()):
                pass
            case ast.List(items) | ast.Tuple(items):
                yield from operands(source, items)
            case ast.Call(ast.Name("annotate"), [_, ast.List() | ast.Constant() as value]):
                yield from operands(source, [value])
            case ast.Call(_, [ast.Constant()]) if source.calls[node].name == "aten::device":
                pass
            case _:
                yield node


def around(source: Source, node: ast.expr, parts: Sequence[ast.expr]) -> Pieces:
    pieces: list[str | int] = []
    start, end = source.span(node)
    for number, part in enumerate(parts):
        left, right = source.span(part)
        pieces += [source.data[start:left].decode(errors="surrogateescape"), number]
        start = right
    return *pieces, source.data[start:end].decode(errors="surrogateescape")


def _evaluated_once(source: Source, statement: ast.stmt) -> Iterator[ast.Call]:
    """The calls that can be made just before the statement, with the same effect."""
    start, _ = source.span(statement)
    if isinstance(statement, ast.While) or source.data.startswith(b"elif", start):
        return
    pending: list[ast.AST] = [*expressions(statement)]
    while pending:
        node = pending.pop()
        if isinstance(node, ast.Call):
            yield node
        if not isinstance(node, _LAZY):
            pending += ast.iter_child_nodes(node)


def _names_read(function: Function) -> set[str]:
    names = set()
    for statement in statements(function.node):
        for expression in expressions(statement.node):
            names |= {node.id for node in ast.walk(expression) if isinstance(node, ast.Name)}
    return names


def _unused(call: Invocation, statement: ast.stmt) -> frozenset[int]:
    match statement:
        case ast.Assign([ast.Tuple(targets)], value) if value is call.node and call.function:
            read = _names_read(call.function)
            unread = [at for at, target in enumerate(targets) if getattr(target, "id", None) not in read]
            return frozenset(unread)
    return frozenset()


class _SourceTapper:
    """Moves a file's calls into statements of their own, in the order in which they are made."""

    def __init__(self, source: Source, tapped: TappedArchive, left_out: frozenset[str]) -> None:
        self._source, self._left_out = source, left_out
        self._sites, self._callers = tapped.sites, tapped.callers
        self._numbers = itertools.count()
        self._before: dict[ast.stmt, list[str]] = defaultdict(list)
        self._statements: dict[ast.Call, ast.stmt] = {}
        for functions in source.functions.values():
            for function in functions.values():
                for statement in statements(function.node):
                    self._statements |= dict.fromkeys(_evaluated_once(source, statement.node), statement.node)

    def text(self) -> str:
        lines = edit.rewrite(self._source, self._replace).split("\n")
        for statement, before in self._before.items():
            indent = " " * statement.col_offset
            added = "".join(f"{indent}{line}\n" for line in before)
            lines[statement.lineno - 1] = added + lines[statement.lineno - 1]
        return "\n".join(lines)

    def _replace(self, node: ast.expr, render: edit.Render) -> str | None:
        if not isinstance(node, ast.Call) or node not in self._statements:
            return None
        call, statement = self._source.calls[node], self._statements[node]
        if computes(call) and call.name not in self._left_out:
            name = self._tap(call, statement, render)
        elif call.is_operator or call.name in _BUILTINS or _needs_annotation(node):
            return None
        else:
            name = self._move(call, statement, render)
        # Lines are added by number afterwards, so a call that spans several must leave as many.
        breaks = "\n" * ((node.end_lineno or node.lineno) - node.lineno)
        return f"({name}{breaks})" if breaks else name

    def _bind(self, statement: ast.stmt, value: str) -> str:
        name = f"_tapped{next(self._numbers)}"
        self._before[statement].append(f"{name} = {value}")
        return name

    def _say(self, statement: ast.stmt, moment: str, number: int) -> None:
        self._before[statement].append(f'print("{MARK} {moment} {number}")')

    def _move(self, call: Invocation, statement: ast.stmt, render: edit.Render) -> str:
        """A method or a function may have effects, so it must keep its turn among the calls that are moved."""
        parts = [call.node.func, *arguments(call.node)]
        rendered = [render(part) for part in parts]
        number = len(self._callers)
        self._callers.append(call)
        self._say(statement, "entering", number)
        name = self._bind(statement, joined(around(self._source, call.node, parts), rendered))
        if call.name == "fork":
            # Two threads would save their operands in one file.
            self._bind(statement, f"torch.wait({name})")
        self._say(statement, "left", number)
        return name

    def _tap(self, call: Invocation, statement: ast.stmt, render: edit.Render) -> str:
        parts = list(operands(self._source, arguments(call.node)))
        names = [self._bind(statement, render(part)) for part in parts]
        site = TappedSite(call, around(self._source, call.node, parts), _unused(call, statement))
        number = len(self._sites)
        self._sites.append(site)

        self._say(statement, "saving", number)
        self._bind(statement, f'torch.save(({number}, {", ".join(names)}), "{OPERANDS_FILE}")')
        self._say(statement, "saved", number)
        result = self._bind(statement, site.spelled(names))
        self._say(statement, "made", number)
        return result


def tap(archive: Archive, left_out: frozenset[str] = frozenset()) -> TappedArchive:
    """`left_out` are operators to leave as they are."""
    tapped = TappedArchive()
    for name in archive.container:
        if not name.endswith(".py.debug_pkl") and name != "bytecode.pkl":
            tapped.records[name] = Copy(archive.container, name)
    for name, source in archive.sources.items():
        tapped.records[name] = _SourceTapper(source, tapped, left_out).text().encode(errors="surrogateescape")

    tapped_nodes = {site.call.node for site in tapped.sites}
    for call in archive.operators:
        if call.function and computes(call) and call.node not in tapped_nodes:
            tapped.untapped.append(call)
    return tapped
