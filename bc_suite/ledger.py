"""The one rule for writing in an output folder.

A file is replaced or removed only if the ledger shows that bc-suite wrote those very bytes there, from the same source.
It is one file, and no folder, since a model server takes each folder in its repository for a model.
"""

import json
import os
import stat
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

import msgspec

from bc_suite import files
from bc_suite.files import Content
from bc_suite.findings import BcSuiteError

NAME = ".bc-suite-written.jsonl"
OutputKind = Literal["model", "side file", "folder"]


@dataclass(frozen=True)
class Origin:
    """The file that an output was made from. `path` leads to it from the output folder."""

    path: str
    sha256: str

    def is_same(self, other: "Origin") -> bool:
        """A source may be edited, or moved, and still be itself."""
        return self.path == other.path or self.sha256 == other.sha256


@dataclass(frozen=True)
class LedgerEntry:
    """One output: files that stand side by side. `digests` has, by file name, what bc-suite may have left there."""

    name: str
    origin: Origin
    digests: dict[str, list[str]] = field(default_factory=dict)
    kind: OutputKind = "model"
    format: Literal[1] = 1

    @property
    def line(self) -> str:
        # Unlike msgspec, json can hold the stray bytes of a file's name.
        return json.dumps(msgspec.to_builtins(self)) + "\n"


def _read(path: Path) -> dict[str, LedgerEntry]:
    """The last line on each output counts. One that can't be read vouches for nothing, which leaves its files alone."""
    entries = {}
    for line in files.read_bytes(path).splitlines() if path.exists() else []:
        with suppress(ValueError, RecursionError, msgspec.DecodeError):
            entry = msgspec.convert(json.loads(line), LedgerEntry)
            entries[entry.name] = entry
    return entries


class Ledger:
    """An output folder. An output goes by the path of its main file within it. Only for one who has claimed it."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self._path = folder / NAME
        self.require_inside(self._path)
        self._entries = _read(self._path)

    def origin_of(self, source: Path, sha256: str) -> Origin:
        return Origin(os.path.relpath(source, self.folder), sha256)

    def link_on_the_way(self, path: Path) -> Path | None:
        """A link at or above a path in the folder. Nothing is written through one, since it may lead anywhere."""
        for place in (path, *path.parents):
            if place == self.folder:
                break
            if place.is_symlink():
                return place
        return None

    def require_inside(self, path: Path) -> None:
        link = self.link_on_the_way(path)
        if link:
            message = f"{link} is a link, and nothing is written through one"
            raise BcSuiteError(message, next_step="Remove it, or give -o another folder.")

    def entry(self, name: str) -> LedgerEntry | None:
        return self._entries.get(name)

    def entries(self) -> list[LedgerEntry]:
        return [self._entries[name] for name in sorted(self._entries)]

    def note(self, entry: LedgerEntry, mode: int) -> None:
        """Adds a line, which costs the same however many outputs there are."""
        self._path.touch(mode & files.PUBLIC)
        present = stat.S_IMODE(self._path.stat().st_mode)
        if present & ~mode:
            self._path.chmod(present & mode)
        with self._path.open("a") as file:
            file.write("\n" + entry.line)  # A killed run may have left half a line.
        self._entries[entry.name] = entry

    def tidy(self) -> None:
        """Leaves one line for each output."""
        files.clear_partials(self._path)
        if self._path.exists():
            files.write_file(self._path, "".join(entry.line for entry in self.entries()))

    def written(self, name: str) -> list[Path]:
        """Those files of an output that are still as bc-suite wrote them."""
        entry = self.entry(name)
        if entry is None:
            return []
        paths = [(self.folder / name).with_name(file_name) for file_name in entry.digests]
        return [path for path in paths if self._digest(path) in entry.digests[path.name]]

    def rival(self, name: str, origin: Origin) -> Origin | None:
        """Another source whose output stands under that name."""
        entry = self.entry(name)
        if entry and not entry.origin.is_same(origin) and self.written(name):
            return entry.origin
        return None

    def put(
        self, name: str, origin: Origin, contents: Mapping[Path, Content], mode: int, kind: OutputKind = "model"
    ) -> list[Path]:
        """Makes these the output's files, in the order given. If anything is in the way, gives that and writes none."""
        ours = [] if self.rival(name, origin) else self.written(name)
        digests = {path: files.sha256(content) for path, content in contents.items()}
        obstacles = []
        to_write = {}
        for path, content in contents.items():
            link = self.link_on_the_way(path)
            if link:
                obstacles.append(link)
            elif path in ours or not path.exists():
                to_write[path] = content
            elif self._digest(path) != digests[path]:
                obstacles.append(path)
        if obstacles:
            return list(dict.fromkeys(obstacles))

        # Noted first, old and new, so that the ledger is right wherever a kill falls.
        new = {path.name: [digests[path]] for path in to_write}
        either = {path.name: [files.sha256(path), *new.get(path.name, [])] for path in ours}
        self.note(LedgerEntry(name, origin, new | either, kind), mode)
        for path in to_write:
            files.clear_partials(path)
        files.write_files(to_write, mode)
        for path in ours:
            if path not in to_write:
                path.unlink()
        if ours:
            self.note(LedgerEntry(name, origin, new, kind), mode)
        return []

    def withdraw(self, name: str, origin: Origin) -> None:
        """Removes what was written from that source."""
        if self.rival(name, origin):
            return
        # The main file first, so that it never stands without the rest.
        for path in sorted(self.written(name), key=lambda path: path != self.folder / name):
            path.unlink()
        self._entries.pop(name, None)

    def _digest(self, path: Path) -> str | None:
        if self.link_on_the_way(path) or not path.is_file() or not os.access(path, os.R_OK):
            return None
        return files.sha256(path)
