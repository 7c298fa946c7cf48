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


class _Repair:
    """The rewrites of one call."""

    def __init__(self, site: Site, rewrites: Sequence[Rewrite]) -> None:
        self._site, node = site, site.node
        self._arguments = [*node.args, *(keyword.value for keyword in node.keywords)]
        keywords = [keyword.arg or "" for keyword in node.keywords]
        self._template = Template(dotted(node.func) or "", len(node.args), keywords, rewrites)

    @property
    def _needs_wrapper(self) -> bool:
        active = [number for number, node in enumerate(self._arguments) if not _is_inert(node)]
        return not self._template.evaluates_once(active)

    @property
    def is_possible(self) -> bool:
        """A wrapper must declare the types of its parameters and its result."""
        declared = (node for node in (*self._arguments, self._site.node) if literal(node) is VARIABLE)
        return not self._needs_wrapper or all(self._site.analysis.flow.type_of(node).known for node in declared)

    def text(self, render: edit.Render, wrappers: dict[str, str]) -> str:
        """The call's replacement. A wrapper that it needs is added to `wrappers`."""
        if not self._needs_wrapper:
            return self._template.filled([_operand(node, render) for node in self._arguments], helpers.qualified)
        inside: list[str] = []
        parameters: list[str] = []
        passed: list[str] = []
        for node in self._arguments:
            if literal(node) is VARIABLE:
                inside.append(f"a{len(passed)}")
                parameters.append(f"a{len(passed)}: {self._site.analysis.flow.type_of(node)}")
                passed.append(render(node))
            else:
                inside.append(render(node))
        body = self._template.filled(inside, helpers.qualified)
        definition = f"({', '.join(parameters)}) -> {self._site.result}:\n  return {body}\n"
        digest = hashlib.sha256(definition.encode(errors="surrogateescape")).hexdigest()
        name = f"{self._site.name.rpartition(':')[2].strip('_')}_{digest[:10]}"
        wrappers[name] = f"def {name}{definition}"
        return f"{WRAPPERS}.{name}({', '.join(passed)})"


def _operand(node: ast.expr, render: edit.Render) -> str:
    binds_loosely = isinstance(node, ast.BinOp | ast.BoolOp | ast.Compare | ast.IfExp)
    return f"({render(node)})" if binds_loosely else render(node)


def can_write(site: Site, rewrite: Rewrite) -> bool:
    return _Repair(site, [rewrite]).is_possible


def rewritten(repairs: Iterable[tuple[Site, Rewrite]]) -> tuple[dict[str, Source], dict[str, str]]:
    """The code files that the repairs change, and the definitions of the wrappers that they call, both by name."""
    sites: dict[ast.expr, Site] = {}
    rewrites: dict[ast.expr, list[Rewrite]] = defaultdict(list)
    for site, rewrite in repairs:
        sites[site.node] = site
        rewrites[site.node].append(rewrite)
    wrappers: dict[str, str] = {}

    def replacement(node: ast.expr, render: edit.Render) -> str | None:
        return _Repair(sites[node], rewrites[node]).text(render, wrappers) if node in sites else None

    sources = dict.fromkeys(site.call.source for site in sites.values())
    return {source.name: replace(source, text=edit.rewrite(source, replacement)) for source in sources}, wrappers
