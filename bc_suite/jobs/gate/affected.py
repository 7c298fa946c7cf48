"""The stored fixtures that a rejected call is in."""

import ast
from dataclasses import dataclass, field

from bc_suite.archive.read import Archive
from bc_suite.findings import BcSuiteError
from bc_suite.golden import store
from bc_suite.golden.corpus import Corpus
from bc_suite.jobs.gate.schema_changes import Trial
from bc_suite.schemas.history import bind
from bc_suite.schemas.schema import Schema
from bc_suite.script.source import Operator


def _binds(call: ast.Call, schema: Schema) -> bool:
    return bind(call, schema) is not None


@dataclass
class Affected:
    corpus: Corpus
    _graphs: dict[str, str] = field(default_factory=dict)
    _calls: dict[str, list[Operator]] = field(default_factory=dict)

    def _operators(self, name: str) -> list[Operator]:
        if name not in self._calls:
            try:
                with Archive.open(self.corpus.folder / name) as archive:
                    self._calls[name] = archive.operators
            except BcSuiteError:
                self._calls[name] = []  # `check` is what reports a broken fixture.
        return self._calls[name]

    def by(self, trial: Trial) -> list[str]:
        old, overloads = trial.change.old, trial.change.overloads
        if not self._graphs:
            paths = {
                name: store.graph_path(self.corpus.folder / name)
                for entry in self.corpus.index.cases.values()
                for name in entry.fixtures
            }
            self._graphs = {name: path.read_text(errors="replace") for name, path in paths.items() if path.is_file()}
        # A call that fits a candidate overload and was still rejected failed on its types, as its likes will.
        calls = [ast.parse(witness.call(), mode="eval").body for witness in trial.rejected]
        on_types = any(isinstance(call, ast.Call) and _binds(call, new) for call in calls for new in overloads)
        return [
            name
            for name, graph in self._graphs.items()
            if (f"{old.operator}(" in graph or f"torch.{old.name}(" in graph)
            and any(
                use.name == old.operator
                and _binds(use.node, old)
                and (on_types or not any(_binds(use.node, new) for new in overloads))
                for use in self._operators(name)
            )
        ]
