"""Searching a user's folders for archives, by content, and keeping count of what is passed over."""

import os
import re
from collections import deque
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal, NamedTuple

from bc_suite.archive import identify
from bc_suite.archive.container import Container
from bc_suite.archive.problems import Checkpoint
from bc_suite.files import StrPath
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
# What `migrate` keeps in its output folder: its manifest, and hidden files whose names start alike.
MANIFEST = "migrate.toml"
OWN_PREFIX = ".bc-suite"


FileKind = Literal["archive", "companion", "orphaned golden", "other", "dead end"]


class Found(NamedTuple):
    kind: Literal["archive", "corpus", "orphaned golden"]
    path: Path


def named(paths: Iterable[StrPath]) -> str:
    names = list(map(str, paths))
    return ", ".join(names[:_MOST_NAMED]) + (", ..." if len(names) > _MOST_NAMED else "")


def manifest_key(relative: Path) -> str:
    """TOML can't hold the bytes of a name that isn't UTF-8."""
    return os.fsencode(relative.as_posix()).decode(errors="backslashreplace")


def is_hidden(path: Path) -> bool:
    return path.name.startswith(".") or path.name == "__MACOSX"


def listing(folder: Path) -> list[Path]:
    try:
        return sorted(folder.iterdir())
    except OSError as error:
        raise BcSuiteError(f"cannot read the folder {folder}: {error.strerror}") from None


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
        if suffix == ".pt2":  # torch.export's zip starts as TorchScript's does.
            return False
        with path.open("rb") as file:
            head = file.read(identify.HEAD_BYTES)
        if suffix in _MODEL_SUFFIXES and _NEVER_ARRIVED.match(head):
            return True
        return identify.looks_like_torchscript(head)
    return True


def is_request(path: Path, request_folders: Iterable[Path | None]) -> bool:
    """Whether it lies in a folder of requests. What has a golden is a model, wherever it is."""
    above = Path(os.path.realpath(path.parent), path.name).parents
    is_inside = any(Path(os.path.realpath(folder)) in above for folder in filter(None, request_folders))
    return is_inside and not os.path.lexists(store.golden_path(path))


def classified(paths: list[Path]) -> Iterator[tuple[FileKind, Path]]:
    """What each of one folder's files is."""
    stems = {path.name.removesuffix(".pt") for path in paths}
    for path in paths:
        companion = _COMPANION.fullmatch(path.name)
        if companion and companion[1] in stems:
            yield "companion", path
        elif path.name.startswith("."):
            yield "other", path
        elif path.name.endswith(store.GOLDEN_SUFFIX):
            yield "orphaned golden", path
        elif _is_meant_as_archive(path):
            yield "archive", path
        elif os.path.exists(path):
            yield "other", path
        else:
            yield "dead end", path


@dataclass
class Search:
    """One search, of any number of folders. Links are followed, and each folder is entered once.

    It notes the `manifests` that it meets. Its caller adds the archives that those say are `copied` unjudged.
    """

    manifests: list[Path] = field(default_factory=list)
    copied: list[Path] = field(default_factory=list)
    _entered: set[str] = field(default_factory=set)
    _other_files: list[Path] = field(default_factory=list)
    _hidden_folders: list[Path] = field(default_factory=list)
    _dead_ends: list[Path] = field(default_factory=list)

    def walk(self, root: Path) -> Iterator[Found]:
        # Links wait their turn, so that a folder goes by its own name where it has one.
        links = deque([root])
        everything: list[Found] = []
        while links:
            everything += self._folder(links.popleft(), Path(os.path.realpath(root)), links)
        # A request that `torch.save` wrote has the name of an archive.
        requests = {store.request_folder(path) for kind, path in everything if kind == "archive"} - {None}
        if requests:
            self._other_files = [path for path in self._other_files if not is_request(path, requests)]
            everything = [found for found in everything if not is_request(found.path, requests)]
        yield from everything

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
        entries = [path for path in listing(folder) if not path.name.startswith(OWN_PREFIX)]
        yield from self._files([path for path in entries if not os.path.isdir(path)])
        for path in filter(os.path.isdir, entries):
            if is_hidden(path):
                self._hidden_folders.append(path)
            elif path.is_symlink():
                links.append(path)
            else:
                yield from self._folder(path, root, links)

    def _files(self, paths: list[Path]) -> Iterator[Found]:
        for kind, path in classified(paths):
            if path.name == MANIFEST:
                self.manifests.append(path)
            elif kind == "archive" or kind == "orphaned golden":
                yield Found(kind, path)
            elif kind == "other":
                self._other_files.append(path)
            elif kind == "dead end":
                self._dead_ends.append(path)

    def findings(self) -> list[Finding]:
        """What was passed over."""
        findings = []
        for paths, noun, why in (
            (self._other_files, "other file", "hidden, or not TorchScript"),
            (self._hidden_folders, "hidden folder", "not searched"),
            (self._dead_ends, "link", "leading nowhere, or to a folder above"),
            (self.copied, "file", "copied unjudged, as the manifest says"),
        ):
            if paths:
                message = f"ignored {count(len(paths), noun)} ({why}): {named(paths)}"
                findings.append(Finding("files-ignored", "note", message))
        return findings
