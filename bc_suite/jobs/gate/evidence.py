"""What backs an error: the witness archives to keep, and the stored fixtures that make such a call."""

import ast
from functools import cached_property
from itertools import count
from pathlib import Path

from bc_suite.archive.read import Archive
from bc_suite.files import StrPath, refuse_overwrite, write_files
from bc_suite.findings import BcSuiteError
from bc_suite.golden import store
from bc_suite.golden.corpus import Corpus
from bc_suite.schemas.difference import SchemaChange
from bc_suite.schemas.history import bind
from bc_suite.schemas.schema import Schema
from bc_suite.schemas.witnesses import Witness
from bc_suite.script.source import Invocation


def _fits_any(call: ast.expr, schemas: list[Schema]) -> bool:
    return isinstance(call, ast.Call) and any(bind(call, schema) is not None for schema in schemas)


class Evidence:
    """Witnesses are kept only if there is a `folder` for them."""

    def __init__(self, corpus: Corpus, folder: Path | None) -> None:
        self.folder = folder
        self._corpus = corpus
        self._fixtures = [name for entry in corpus.index.cases.values() for name in entry.fixtures]
        self._kept: dict[Path, bytes] = {}
        self._calls: dict[str, list[Invocation]] = {}

    def keep(self, schema: Schema, archive: bytes, suffix: str) -> Path:
        """The path that `write` will give it."""
        stem = schema.full_name.removeprefix("aten::").replace("::", ".")
        paths = (Path(self.folder or "", f"{stem}-{number}{suffix}") for number in count(1))
        path = next(path for path in paths if path not in self._kept)
        self._kept[path] = archive
        return path

    def write(self, inputs: list[StrPath]) -> None:
        names = {path.name for path in self._kept}
        fixtures = [self._corpus.folder / name for name in self._fixtures if name.rpartition("/")[2] in names]
        refuse_overwrite(self._kept, [*inputs, *fixtures])
        write_files(self._kept)

    @cached_property
    def _graphs(self) -> dict[str, str]:
        paths = {name: store.graph_path(self._corpus.folder / name) for name in self._fixtures}
        return {name: path.read_text(errors="replace") for name, path in paths.items() if path.is_file()}

    def _calls_in(self, name: str) -> list[Invocation]:
        if name not in self._calls:
            try:
                with Archive.open(self._corpus.folder / name) as archive:
                    self._calls[name] = archive.operators
            except BcSuiteError:
                self._calls[name] = []  # `check` is what reports a broken fixture.
        return self._calls[name]

    def fixtures_like(self, change: SchemaChange, rejected: list[Witness]) -> list[str]:
        """The stored fixtures with a call that will be rejected as these witnesses were."""
        old = change.old
        # A call that fits a candidate overload and was still rejected failed on its types, as its likes will.
        on_types = any(_fits_any(ast.parse(witness.call(), mode="eval").body, change.overloads) for witness in rejected)

        def is_rejected(call: Invocation) -> bool:
            if call.name != old.operator or not _fits_any(call.node, [old]):
                return False
            return on_types or not _fits_any(call.node, change.overloads)

        spellings = (f"{old.operator}(", f"torch.{old.name}(")
        likely = [name for name, graph in self._graphs.items() if any(text in graph for text in spellings)]
        return [name for name in likely if any(map(is_rejected, self._calls_in(name)))]
