"""Searching a user's folders for archives, by content, and keeping count of what is passed over."""

import os
import re
from collections import deque
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal, NamedTuple

from bc_suite.archive import identify
from bc_suite.archive.container import Container
from bc_suite.archive.problems import Checkpoint
from bc_suite.findings import BcSuiteError, Finding, count
from bc_suite.golden import store
from bc_suite.golden.corpus import is_corpus

# A file with one of these names is meant to be an archive, so it is reported if it is not.
_ARCHIVE_SUFFIXES = (".pt", ".ptl", ".jit", ".torchscript")
# These name other things too, so such a file is reported only if what it should hold never arrived.
_MODEL_SUFFIXES = (".pth", ".bin", ".ts", ".dat", ".model")
_NEVER_ARRIVED = re.compile(rb"(\xef\xbb\xbf)?\s*(\Z|version https://git-lfs|<!doctype html|<html)", re.IGNORECASE)
_COMPANION = re.compile(r"(.*)\.(ir|golden\.json|golden\.[0-9a-f]{8}\.bin)", re.DOTALL)
_MOST_NAMED = 5


class Found(NamedTuple):
    kind: Literal["archive", "corpus", "orphaned golden"]
    path: Path


def _is_meant_as_archive(path: Path) -> bool:
    suffix = path.suffix.lower()
    # `model.golden.json` belongs to `model.pt` before it belongs to `model`.
    has_golden = os.path.lexists(store.golden_path(path)) and not os.path.lexists(f"{path}.pt")
    if suffix in _ARCHIVE_SUFFIXES or has_golden:
        return True
    if not os.path.isfile(path):
        return suffix in _MODEL_SUFFIXES
    try:
        Container.open(path).close()
    except Checkpoint:
        return False
    except BcSuiteError as error:
        if error.id == "unreadable-file":
            return True
        with path.open("rb") as file:
            head = file.read(identify.HEAD_BYTES)
        if suffix in _MODEL_SUFFIXES and _NEVER_ARRIVED.match(head):
            return True
        return identify.looks_like_torchscript(head)
    return True


@dataclass
class Search:
    """One search, of any number of folders. Links are followed, and each folder is entered once."""

    _entered: set[str] = field(default_factory=set)
    _other_files: list[Path] = field(default_factory=list)
    _hidden_folders: list[Path] = field(default_factory=list)
    _dead_ends: list[Path] = field(default_factory=list)

    def walk(self, root: Path) -> Iterator[Found]:
        # Links wait their turn, so that a folder goes by its own name where it has one.
        links = deque([root])
        while links:
            yield from self._folder(links.popleft(), Path(os.path.realpath(root)), links)

    def _folder(self, folder: Path, root: Path, links: deque[Path]) -> Iterator[Found]:
        real = os.path.realpath(folder)
        if real in self._entered:
            return
        if Path(real) in root.parents:
            self._dead_ends.append(folder)
            return
        self._entered.add(real)
        if is_corpus(folder):
            yield Found("corpus", folder)
            return
        try:
            entries = sorted(folder.iterdir())
        except OSError as error:
            raise BcSuiteError(f"cannot read the folder {folder}: {error.strerror}") from None
        yield from self._files([path for path in entries if not os.path.isdir(path)])
        for path in filter(os.path.isdir, entries):
            if path.name.startswith(".") or path.name == "__MACOSX":
                self._hidden_folders.append(path)
            elif path.is_symlink():
                links.append(path)
            else:
                yield from self._folder(path, root, links)

    def _files(self, paths: list[Path]) -> Iterator[Found]:
        stems = {path.name.removesuffix(".pt") for path in paths}
        for path in paths:
            companion = _COMPANION.fullmatch(path.name)
            if companion and companion[1] in stems:
                continue
            if path.name.startswith("."):
                self._other_files.append(path)
            elif path.name.endswith(store.GOLDEN_SUFFIX):
                yield Found("orphaned golden", path)
            elif _is_meant_as_archive(path):
                yield Found("archive", path)
            elif os.path.exists(path):
                self._other_files.append(path)
            else:
                self._dead_ends.append(path)

    def findings(self) -> list[Finding]:
        """What was passed over."""
        findings = []
        for paths, noun, why in (
            (self._other_files, "other file", "hidden, or not TorchScript"),
            (self._hidden_folders, "hidden folder", "not searched"),
            (self._dead_ends, "link", "leading nowhere, or to a folder above"),
        ):
            if paths:
                names = ", ".join(map(str, paths[:_MOST_NAMED])) + (", ..." if len(paths) > _MOST_NAMED else "")
                findings.append(Finding("files-ignored", "note", f"ignored {count(len(paths), noun)} ({why}): {names}"))
        return findings
