"""One call in archived code, as a known change sees it: its arguments, and the ways to rewrite it."""

import ast
import hashlib
from collections.abc import Callable
from dataclasses import dataclass
from textwrap import dedent, indent

from bc_suite.releases import Minor
from bc_suite.script.edit import Render
from bc_suite.script.kinds import Kind
from bc_suite.script.program import Function

# `H.name` in a repair stands for a helper that is added to the archive.
HELPERS = "__torch__.bc_suite_helpers"
# Wrappers of single calls. They live apart from the helpers because later repairs look inside them.
WRAPPERS = "__torch__.bc_suite_wrappers"
_MISSING = object()


@dataclass
class Editor:
    """What a rewrite is given: `render` for the call's arguments, and `wrappers` to add definitions to."""

    render: Render
    wrappers: dict[str, str]


Rewrite = Callable[[Editor], str]


@dataclass(frozen=True)
class Hit:
    """`rewrite` is None if there is no repair. `certain` is False if it depends on run-time types or values."""

    rewrite: Rewrite | None
    certain: bool = False


@dataclass
class Spelling:
    """A call as text."""

    callee: str
    arguments: list[str]
    keywords: dict[str, str]

    def but(self, index: int, text: str) -> "Spelling":
        return Spelling(self.callee, [*self.arguments[:index], text, *self.arguments[index + 1 :]], self.keywords)

    def __getitem__(self, index: int) -> str:
        return self.arguments[index]

    def __str__(self) -> str:
        return (
            f"{self.callee}({', '.join([*self.arguments, *(f'{key}={text}' for key, text in self.keywords.items())])})"
        )


def literal(node: ast.expr | None, otherwise: object = _MISSING) -> object:
    try:
        return ast.literal_eval(node) if node else otherwise
    except (ValueError, TypeError):
        return _MISSING


@dataclass(frozen=True)
class Site:
    """`writers` are the oldest and newest release whose meaning the call may have."""

    name: str
    node: ast.Call
    function: Function
    writers: tuple[Minor, Minor]

    @property
    def base(self) -> str:
        """The name without the underscore of an in-place form."""
        return self.name[:-1] if self.name.endswith("_") and not self.name.endswith("__") else self.name

    @property
    def writes(self) -> bool:
        """Whether it stores its result in a tensor that it was given."""
        return (
            self.name != self.base or self.name.startswith(("__il", "__ir")) or self.argument(None, "out") is not None
        )

    def argument(self, index: int | None, keyword: str | None = None) -> ast.expr | None:
        if index is not None and index < len(self.node.args):
            return self.node.args[index]
        return next((each.value for each in self.node.keywords if each.arg == keyword), None)

    def kind(self, index: int | None, keyword: str | None = None) -> Kind:
        node = self.argument(index, keyword)
        return self.function.kinds.of(node) if node else Kind("None")

    def values(self, index: int | None, keyword: str | None = None) -> list[object]:
        """The literals that an argument can be: None if it is omitted, and an opaque object for all that isn't one."""
        node = self.argument(index, keyword)
        return [literal(origin) for _, origin in self.function.origins(node)] if node else [None]

    def stored(self, call: Spelling, result: str) -> str:
        """`result`, copied to where an in-place or `out=` form puts it."""
        target = call.keywords.get("out") or (call[0] if self.writes else None)
        return f"H.into1({result}, {target})" if target else result

    def spelling(self, render: Render) -> Spelling:
        keywords = {each.arg or "": render(each.value) for each in self.node.keywords}
        return Spelling(self.function.source.segment(self.node.func), list(map(render, self.node.args)), keywords)

    def edit(self, change: Callable[[Spelling], object]) -> Rewrite:
        """The call as `change` spells it. It must use each argument once, since arguments may have effects."""
        return lambda editor: str(change(self.spelling(editor.render)))

    def keyword(self, name: str, text: str) -> Rewrite:
        return self.edit(lambda call: Spelling(call.callee, call.arguments, call.keywords | {name: text}))

    def route(self, callee: str, *, outs: tuple[str, ...] = ("out",), **more: object) -> Rewrite:
        """The same arguments, given to another function. The results are copied to any of `outs` that were passed."""

        def routed(call: Spelling) -> object:
            targets = [call.keywords.pop(name) for name in outs if name in call.keywords]
            plain = Spelling(callee, call.arguments, call.keywords | {key: str(value) for key, value in more.items()})
            return f"H.into{len(targets)}({', '.join([str(plain), *targets])})" if targets else plain

        return self.edit(routed)

    def wrap(self, body: Callable[[Spelling], str]) -> Rewrite | None:
        """A new function that returns a tensor. Each argument is evaluated once, so `body` may use it freely.

        None if an argument's type is unknown, since the function must declare it.
        """
        nodes = [*self.node.args, *(each.value for each in self.node.keywords)]
        if any(literal(node) is _MISSING and "?" in str(self.function.kinds.of(node)) for node in nodes):
            return None

        def wrapped(editor: Editor) -> str:
            parameters: list[str] = []
            passed: list[str] = []

            def parameter(node: ast.expr) -> str:
                if literal(node) is not _MISSING:
                    return editor.render(node)
                kind = self.function.kinds.of(node)
                parameters.append(f"a{len(passed)}: {kind}")
                passed.append(editor.render(node))
                return f"a{len(passed) - 1}"

            text = indent(dedent(body(self.spelling(parameter))).strip(), "  ")
            definition = f"({', '.join(parameters)}) -> Tensor:\n{text}\n"
            name = f"{self.name.strip('_')}_{hashlib.sha256(definition.encode()).hexdigest()[:6]}"
            editor.wrappers[name] = f"def {name}{definition}"
            return f"{WRAPPERS}.{name}({', '.join(passed)})"

        return wrapped
