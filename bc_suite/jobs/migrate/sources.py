"""Listing what the input holds, and refusing folders that can't be kept apart."""

import os
from dataclasses import dataclass, field
from pathlib import Path

from bc_suite import folders
from bc_suite.findings import BcSuiteError
from bc_suite.golden import store
from bc_suite.golden.corpus import is_corpus
from bc_suite.jobs.migrate.results import PAGE

_OWN_FOLDER = "Give -o a folder of its own."
_VERSION_CONTROL = (".git", ".hg", ".svn")


@dataclass
class Tree:
    """The input, by paths within `root`. A link counts as what it leads to, under its own name.

    `files` are those that are not meant as archives, and `left_behind` what no copy of the input needs or can have.
    """

    root: Path
    is_one_file: bool = False
    archives: list[Path] = field(default_factory=list)
    files: list[Path] = field(default_factory=list)
    folders: list[Path] = field(default_factory=list)
    left_behind: list[Path] = field(default_factory=list)


def read_tree(source: Path, output: Path) -> Tree:
    _require_apart(source, output)
    if not source.is_dir():
        return Tree(source.parent, is_one_file=True, archives=[Path(source.name)])
    tree = Tree(source)
    _add_folder(tree, Path(), [_real(source)], _real(output))
    _require_own_places(tree, output)
    return tree


def _real(path: Path) -> Path:
    return Path(os.path.realpath(path))


def _add_folder(tree: Tree, relative: Path, entered: list[Path], output: Path) -> None:
    """`entered` has the real places of this folder and those that lead to it."""
    folder = tree.root / relative
    is_searched = not any(map(folders.is_hidden, [relative, *relative.parents]))
    if is_searched and is_corpus(folder):
        raise BcSuiteError(f"{folder} is a corpus of frozen fixtures", next_step="Migrate copies of its archives.")
    plain_files, subfolders = [], []
    for path in folders.listing(folder):
        real = _real(path)
        if real.is_relative_to(output):
            raise BcSuiteError(f"{path} leads into {output}", next_step=_OWN_FOLDER)
        leads_back = any(place.is_relative_to(real) for place in [*entered, output])
        if leads_back or _is_bookkeeping(relative / path.name):
            tree.left_behind.append(relative / path.name)
        elif os.path.isdir(path):
            subfolders.append(path)
        else:
            plain_files.append(path)

    kinds = folders.classified(plain_files) if is_searched else (("other", path) for path in plain_files)
    for kind, path in kinds:
        if kind == "archive":
            tree.archives.append(relative / path.name)
        # A link that leads nowhere here may lead somewhere on the server, so its copy is missed.
        elif kind == "dead end" or (kind != "orphaned golden" and os.path.isfile(path)):
            tree.files.append(relative / path.name)
        else:
            tree.left_behind.append(relative / path.name)
    for path in subfolders:
        tree.folders.append(relative / path.name)
        _add_folder(tree, relative / path.name, [*entered, _real(path)], output)


def _is_bookkeeping(relative: Path) -> bool:
    """That of version control, or of a migration whose output is now the input."""
    if relative.name in _VERSION_CONTROL or relative.name.startswith(folders.OWN_PREFIX):
        return True
    return relative.as_posix() in (folders.MANIFEST, f".{folders.MANIFEST}.lock", PAGE)


def _require_apart(source: Path, output: Path) -> None:
    if not source.exists():
        raise BcSuiteError(f"there is no file or folder {source}")
    if _real(output).is_relative_to(_real(source)) or _real(source).is_relative_to(_real(output)):
        message = f"one of {source} and {output} is inside the other, and the input is never changed"
        raise BcSuiteError(message, next_step=_OWN_FOLDER)
    if output.exists() and not output.is_dir():
        raise BcSuiteError(f"{output} is not a folder", next_step=_OWN_FOLDER)


def _require_own_places(tree: Tree, output: Path) -> None:
    """`m` and `m.pt` would share a golden."""
    owners: dict[Path, Path] = {}
    for archive in tree.archives:
        for place in (archive, store.golden_path(archive), store.graph_path(archive)):
            owner = owners.setdefault(place, archive)
            if owner != archive:
                message = f"{tree.root / owner} and {tree.root / archive} would both need {output / place}"
                raise BcSuiteError(message, next_step="Rename one of them.")
