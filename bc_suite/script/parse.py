"""Parsing archived code into `ast` trees.

Python's parser is given one statement at a time. Given a whole file it would refuse blocks nested 100 deep, which is
how torch saves a long `elif` chain, and would need 250 bytes of memory for each byte of code.
"""

import ast
import copy
import keyword
import re
import sys
import warnings
from collections.abc import Iterator
from functools import cache
from threading import Lock
from typing import Any, NamedTuple

from bc_suite.findings import BcSuiteError

MAX_STATEMENT_LENGTH = 2 << 20

_STRING = r""""(?:[^"\\\n]|\\.)*+"|'(?:[^'\\\n]|\\.)*+'"""
_LINE_SYNTAX = re.compile(rf"{_STRING}|#[^\n]*|\\\n|[(\[{{)\]}}\n]", re.DOTALL)
_PARAMETER_SYNTAX = re.compile(rf"{_STRING}|[(\[{{)\]}},=]")
# What each does to the depth of nesting.
_BRACKETS = {"(": 1, "[": 1, "{": 1, ")": -1, "]": -1, "}": -1}
_KEYWORDS = "|".join(keyword.kwlist)
# TorchScript doesn't reserve these, so they can name anything. Any other keyword can still name an attribute.
_UNRESERVED = "lambda|from|async|await|try|except|finally|yield|nonlocal"
_ODD_NAMES = re.compile(
    rf"{_STRING}|(?<=[\w)\]]\.)(?:{_KEYWORDS})\b|\b(?:{_UNRESERVED})\b"
    # Older releases spell the type of the empty tuple so.
    r"|\bTuple\[\]"
    # What is declared or defined, and the parts of a qualified name, may come from a file's name.
    r"|^[\w-]+(?= :)|(?:(?<=^def )|(?<=^class ))[^(:]+|\b__torch__\.[\w.-]+"
)
_NAME_FIELDS = ("id", "attr", "arg", "name")
# Most calls have none, and nothing adds any.
_NO_KEYWORDS: list[ast.keyword] = []
# Which warnings are shown is one setting for all threads.
_PARSING = Lock()


class _Line(NamedTuple):
    """One statement, or the head of a block. `text` spans several lines of the file if a bracket is open."""

    number: int
    indent: int
    text: str


def _lines(text: str) -> Iterator[_Line]:
    start = 0
    number = 1
    depth = 0
    for token in _LINE_SYNTAX.finditer(text + "\n"):
        depth += _BRACKETS.get(token[0], 0)
        if token[0] == "\n" and not depth:
            line = text[start : token.start()]
            if len(line) > MAX_STATEMENT_LENGTH:
                message = f"the length of one statement is over the limit of {MAX_STATEMENT_LENGTH:,}"
                raise BcSuiteError(message, id="limit-exceeded")
            stripped = line.lstrip()
            if stripped and not stripped.startswith("#"):
                yield _Line(number, len(line) - len(stripped), stripped)
            start = token.end()
            number += line.count("\n") + 1
    if start < len(text):
        raise SyntaxError("a bracket is not closed")


def _mask(name: str) -> str:
    """What Python's parser is shown for a name. Having as many bytes, it leaves every offset as it is."""
    if keyword.iskeyword(name):
        return name[0].lower() + name[1:].upper()
    if name.isidentifier():
        return name
    return re.sub(r"^\d|\W", lambda character: "Z" * len(character[0].encode(errors="replace")), name)


def _deep_copy(node: ast.AST, memo: dict[int, object]) -> ast.AST:
    twin = ast.AST.__new__(type(node))
    for name in (*node._fields, *node._attributes):
        setattr(twin, name, copy.deepcopy(getattr(node, name), memo))
    return twin


@cache
def _slotted(kind: type[ast.AST]) -> type[ast.AST]:
    """A subclass whose instances have no `__dict__` to fill, and so take a quarter of the memory."""
    return type(kind.__name__, (kind,), {"__slots__": (*kind._fields, *kind._attributes), "__deepcopy__": _deep_copy})


def _placed(node: Any, line: _Line, names: dict[str, str]) -> Any:
    """A compact copy of a node that was parsed alone, with its position in the file, and `names` put back."""
    if isinstance(node, list):
        node[:] = [_placed(item, line, names) for item in node]  # In place, since it has no room to spare.
        return node
    if not isinstance(node, ast.AST) or not (node._fields or node._attributes):
        return node
    placed: Any = ast.AST.__new__(_slotted(type(node)))  # type: ignore[arg-type]
    parsed = vars(node)
    for field in node._fields:
        value = parsed.get(field)
        if field in _NAME_FIELDS and value:
            setattr(placed, field, sys.intern(names.get(value, value)))
        elif field == "keywords" and not value:
            setattr(placed, field, _NO_KEYWORDS)
        else:
            setattr(placed, field, _placed(value, line, names))
    if node._attributes:
        placed.lineno, placed.col_offset = _position(line, parsed["lineno"], parsed["col_offset"])
        placed.end_lineno, placed.end_col_offset = _position(line, parsed["end_lineno"], parsed["end_col_offset"])
    return placed


def _position(line: _Line, row: int, column: int) -> tuple[int, int]:
    """Only a statement's first row was parsed without its indentation."""
    if row == 1:
        return line.number, line.indent + column
    return line.number + row - 1, column


def _statements(line: _Line, text: str) -> list[ast.stmt]:
    names: dict[str, str] = {}

    def with_masks(match: re.Match[str]) -> str:
        if match[0].startswith(("'", '"')):
            return match[0]
        parts = match[0].split(".")
        names.update((_mask(part), part) for part in parts)
        return ".".join(map(_mask, parts))

    masked = _ODD_NAMES.sub(with_masks, text)
    return [_placed(statement, line, names) for statement in ast.parse(masked).body]


class _Block(NamedTuple):
    """Statements being collected. `owners` end where the block does: its statement, and each `if` that it continues."""

    head_indent: int
    statements: list[ast.stmt]
    owners: list[ast.stmt]


def _without_early_defaults(head: str) -> str:
    """Blanks each default that comes before a parameter with none, which torch 1.4 wrote and Python refuses."""
    defaults: list[slice] = []
    early: list[slice] = []
    depth = 0
    default_start = None
    parameter_start = head.find("(") + 1
    for token in _PARAMETER_SYNTAX.finditer(head):
        if depth == 1 and token[0] == "=":
            default_start = token.start()
        elif depth == 1 and token[0] in ",)":
            if default_start is not None:
                defaults.append(slice(default_start, token.start()))
            elif head[parameter_start : token.start()].strip():
                early = defaults.copy()
            default_start = None
            parameter_start = token.end()
        depth += _BRACKETS.get(token[0], 0)
        if not depth:
            break
    for default in reversed(early):
        head = head[: default.start] + " " * len(head[default].encode()) + head[default.stop :]
    return head


def _head(line: _Line, text: str) -> Any:
    """The statement that a line ending in a colon begins, with an empty body."""
    if text.startswith("def "):
        text = _without_early_defaults(text)
    head: Any = _statements(line, f"{text}\n pass")[0]
    head.body.clear()
    return head


def _opened(line: _Line, siblings: list[ast.stmt], closed: _Block | None) -> _Block:
    """The block that a line opens. `closed` is the one that has just ended at the same indentation."""
    if not re.match(r"else\s*:|elif\b", line.text):
        head = _head(line, line.text)
        siblings.append(head)
        return _Block(line.indent, head.body, [head])
    branch = closed.owners[-1] if closed else None
    if not closed or not isinstance(branch, ast.If) or branch.orelse:
        raise SyntaxError("else without if")
    if line.text.startswith("else"):
        return _Block(line.indent, branch.orelse, closed.owners)
    # The spaces keep every offset as it is.
    head = _head(line, "if  " + line.text.removeprefix("elif"))
    branch.orelse.append(head)
    return _Block(line.indent, head.body, [*closed.owners, head])


def _close(block: _Block) -> _Block:
    if not block.statements:
        raise SyntaxError("a block is empty")
    last = block.statements[-1]
    for owner in block.owners:
        owner.end_lineno, owner.end_col_offset = last.end_lineno, last.end_col_offset
    return block


def _module(text: str) -> ast.Module:
    module = ast.Module([], [])
    blocks = [_Block(-1, module.body, [])]
    decorators: list[ast.expr] = []
    for line in _lines(text):
        closed = None
        while line.indent <= blocks[-1].head_indent:
            closed = _close(blocks.pop())
        if line.text.startswith("@"):
            decorators += _head(line, f"{line.text}\ndef _():").decorator_list
        elif line.text.rstrip().endswith(":"):
            block = _opened(line, blocks[-1].statements, closed)
            blocks.append(block)
            head = block.owners[-1]
            if decorators and isinstance(head, ast.FunctionDef | ast.ClassDef):
                head.decorator_list = decorators
                decorators = []
        else:
            blocks[-1].statements.extend(_statements(line, line.text))
    while len(blocks) > 1:
        _close(blocks.pop())
    return module


def parse(text: str) -> ast.Module | None:
    """None if the code can't be followed; torch's own parser may still accept it."""
    try:
        with _PARSING, warnings.catch_warnings(action="ignore"):
            return _module(text)
    except (SyntaxError, ValueError, RecursionError):
        return None
    except MemoryError:
        raise BcSuiteError("there is not enough memory to parse its code", id="limit-exceeded") from None
