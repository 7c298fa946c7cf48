"""Writing the repairs of calls into the code."""

import ast
import hashlib
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import replace

from bc_suite.changes import helpers
from bc_suite.changes.site import Site
from bc_suite.changes.spelling import Rewrite, Template
from bc_suite.script import edit
from bc_suite.script.constants import VARIABLE, literal
from bc_suite.script.source import Source, dotted

# The functions through which single calls are made, so that a repair can use an argument twice.
WRAPPERS = "__torch__.bc_suite_wrappers"


def _is_inert(node: ast.expr) -> bool:
    """Whether it can be evaluated any number of times, and at any point of its statement."""
    if isinstance(node, ast.List):
        return all(map(_is_inert, node.elts))
    return isinstance(node, ast.Name) or literal(node) is not VARIABLE or (dotted(node) or "").startswith("CONSTANTS.")


class _CallRepair:
    """The rewrites of one call."""

    def __init__(self, site: Site, rewrites: Sequence[Rewrite]) -> None:
        self._site = site
        call = site.node
        self._arguments = call.args + [keyword.value for keyword in call.keywords]
        keywords = [keyword.arg or "" for keyword in call.keywords]
        self._template = Template(dotted(call.func) or "", len(call.args), keywords, rewrites)

    @property
    def _needs_wrapper(self) -> bool:
        active = [number for number, node in enumerate(self._arguments) if not _is_inert(node)]
        return not self._template.evaluates_once(active)

    @property
    def _passed(self) -> list[ast.expr]:
        """The arguments that a wrapper takes as parameters. Literals are written into it."""
        return [node for node in self._arguments if literal(node) is VARIABLE]

    @property
    def is_possible(self) -> bool:
        """A wrapper must declare the types of its parameters and its result."""
        if not self._needs_wrapper:
            return True
        type_of = self._site.analysis.flow.type_of
        return self._site.result.known and all(type_of(node).known for node in self._passed)

    def text(self, render: edit.Render, wrappers: dict[str, str]) -> str:
        """The call's replacement. A wrapper that it needs is added to `wrappers`."""
        if not self._needs_wrapper:
            operands = [_operand(node, render) for node in self._arguments]
            return self._template.filled(operands, helpers.qualified)
        definition = self._wrapper(render)
        digest = hashlib.sha256(definition.encode(errors="surrogateescape")).hexdigest()
        operator = self._site.name.rpartition(":")[2].strip("_")
        name = f"{operator}_{digest[:10]}"
        wrappers[name] = f"def {name}{definition}"
        return f"{WRAPPERS}.{name}({', '.join(map(render, self._passed))})"

    def _wrapper(self, render: edit.Render) -> str:
        """Its definition, from after its name."""
        type_of = self._site.analysis.flow.type_of
        names = {node: f"a{number}" for number, node in enumerate(self._passed)}
        parameters = [f"{name}: {type_of(node)}" for node, name in names.items()]
        operands = [names.get(node) or render(node) for node in self._arguments]
        body = self._template.filled(operands, helpers.qualified)
        return f"({', '.join(parameters)}) -> {self._site.result}:\n  return {body}\n"


def _operand(node: ast.expr, render: edit.Render) -> str:
    binds_loosely = isinstance(node, ast.BinOp | ast.BoolOp | ast.Compare | ast.IfExp)
    return f"({render(node)})" if binds_loosely else render(node)


def can_write(site: Site, rewrite: Rewrite) -> bool:
    return _CallRepair(site, [rewrite]).is_possible


def rewritten(repairs: Iterable[tuple[Site, Rewrite]]) -> tuple[dict[str, Source], dict[str, str]]:
    """The code files that the repairs change, and the definitions of the wrappers that they call, both by name."""
    sites: dict[ast.expr, Site] = {}
    rewrites: dict[ast.expr, list[Rewrite]] = defaultdict(list)
    for site, rewrite in repairs:
        sites[site.node] = site
        rewrites[site.node].append(rewrite)
    wrappers: dict[str, str] = {}

    def replacement(node: ast.expr, render: edit.Render) -> str | None:
        if node not in sites:
            return None
        return _CallRepair(sites[node], rewrites[node]).text(render, wrappers)

    sources = {}
    for site in sites.values():
        source = site.call.source
        if source.name not in sources:
            sources[source.name] = replace(source, text=edit.rewrite(source, replacement))
    return sources, wrappers
