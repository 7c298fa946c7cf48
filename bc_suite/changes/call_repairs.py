"""The repairs of an archive's calls, for making one of them alone."""

import ast
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from bc_suite.changes import helpers
from bc_suite.changes.change import Change
from bc_suite.changes.search import Occurrence
from bc_suite.changes.spelling import Rewrite, Template
from bc_suite.releases import Minor
from bc_suite.script.source import dotted


class Respelled(NamedTuple):
    """A repaired call, and the code files that it needs, each with its name."""

    text: str
    files: tuple[tuple[str, str], ...]


@dataclass
class CallRepairs:
    """`made_earlier` are the calls that an earlier upgrade left in its repairs, and that mean nothing without those."""

    made_earlier: set[ast.expr] = field(default_factory=set)
    _rewrites: dict[ast.expr, list[Rewrite]] = field(default_factory=lambda: defaultdict(list))
    _first_release: dict[ast.expr, Minor] = field(default_factory=dict)
    _helpers: list[str] = field(default_factory=list)

    def add(self, change: Change, mended: list[Occurrence]) -> None:
        self._helpers.append(change.helpers)
        for occurrence in mended:
            if occurrence.call:
                site, rewrite = occurrence.call
                self._rewrites[site.node].append(rewrite)
                earliest = self._first_release.get(site.node, occurrence.since)
                self._first_release[site.node] = min(earliest, occurrence.since)

    def undoes(self, call: ast.Call, release: Minor) -> bool:
        """Whether the call is repaired for a change that the release already has."""
        return call in self._first_release and self._first_release[call] <= release

    def of(self, call: ast.Call, arguments: Sequence[str]) -> Respelled | None:
        """With `arguments` for the call's own, keywords last. None if it is not repaired."""
        if call not in self._rewrites:
            return None
        keywords = [keyword.arg or "" for keyword in call.keywords]
        template = Template(dotted(call.func) or "", len(call.args), keywords, self._rewrites[call])
        text = template.filled(arguments, helpers.qualified)
        code = helpers.source_for(text, "", self._helpers)
        return Respelled(text, ((helpers.file_of(helpers.HELPERS), code),) if code else ())
