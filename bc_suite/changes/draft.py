"""The new archive while its repairs are being made."""

import ast
from collections.abc import Callable, Mapping
from typing import NamedTuple

from bc_suite.archive import repickle
from bc_suite.archive.objects import StoredTensor
from bc_suite.archive.unpickle import Unpickler
from bc_suite.archive.write import Copy
from bc_suite.changes import helpers
from bc_suite.releases import Minor
from bc_suite.schemas.overloads import result_type
from bc_suite.script import edit
from bc_suite.script.flow import Flow
from bc_suite.script.inference import infer
from bc_suite.script.program import Program
from bc_suite.script.source import Source


class Unrepairable(Exception):
    """An edit can't be made, for the reason given. Whatever it had changed is undone."""


class Unpickled(NamedTuple):
    """A pickle as objects, which may be changed and stored again. `tensors` lists those among them."""

    root: object
    tensors: list[StoredTensor]


class Draft:
    """An archive in today's container. `records` may be changed freely, but for code, which `set_source` changes."""

    def __init__(self, records: dict[str, bytes | Copy], parsed: Mapping[str, Source], meaning: Minor) -> None:
        """`meaning` is the oldest release whose results may be the ones to restore.

        A code file that is the same in `parsed` is taken from there, so as not to be parsed again.
        """
        self.records = records
        self.meaning = meaning
        self.sources: dict[str, Source] = {}
        for name in records:
            if name.startswith("code/") and name.endswith(".py"):
                self.sources[name] = self._source(name, parsed.get(name))

    def _source(self, name: str, parsed: Source | None) -> Source:
        data = self.read(name)
        if parsed and parsed.data == data:
            return parsed
        return Source(name, data.decode(errors="surrogateescape"))

    def read(self, name: str) -> bytes:
        record = self.records[name]
        return record if isinstance(record, bytes) else record.container.read(record.name)

    def pad(self, name: str, size: int) -> None:
        """Fills a record up with zeros."""
        record = self.records[name]
        if isinstance(record, bytes):
            self.records[name] = record.ljust(size, b"\0")
        else:
            self.records[name] = record._replace(at_least=size)

    def set_source(self, name: str, text: str | None) -> None:
        """Adds or replaces a code file, or with None removes it."""
        if text is None:
            del self.sources[name], self.records[name]
            self.records.pop(f"{name}.debug_pkl", None)
        elif name not in self.sources or self.sources[name].text != text:
            self.sources[name] = Source(name, text)
            self.records[name] = self.sources[name].data

    def rewrite(self, source: Source, replace: edit.Replace) -> None:
        """Replaces expressions in a code file. `H.name(` in a replacement calls one of the change's helpers."""

        def expanded(node: ast.expr, render: edit.Render) -> str | None:
            text = replace(node, render)
            return text and helpers.qualified(text)

        self.set_source(source.name, edit.rewrite(source, expanded))

    def flow(self) -> Flow:
        """The types and movements of values in the code as it is now. No module counts as the root."""
        return infer(Program(dict(self.sources)), "", result_type)

    def load(self, folder: str) -> Unpickled:
        """The pickle whose tensors lie in `folder`: "data" or "constants"."""
        reader = Unpickler(self.read(f"{folder}.pkl"), f"{folder}.pkl", folder, keep_tags=True)
        return Unpickled(reader.load(), reader.tensors)

    def store(self, folder: str, root: object) -> None:
        self.records[f"{folder}.pkl"] = repickle.dumps(root)

    def attempt(self, apply: Callable[["Draft"], None]) -> str | None:
        """Makes an edit whole or not at all; the reason if it could not be made."""
        records, sources = dict(self.records), dict(self.sources)
        try:
            apply(self)
        except Unrepairable as obstacle:
            self.records, self.sources = records, sources
            return str(obstacle)
        return None
