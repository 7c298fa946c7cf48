"""Finding the models to migrate, and refusing folders that can't be kept apart."""

import os
from pathlib import Path

from bc_suite.findings import BcSuiteError
from bc_suite.folders import Search
from bc_suite.golden import store

_OWN_FOLDER = "Give -o a folder of its own."


def find_sources(source: Path, output: Path, search: Search) -> dict[Path, Path]:
    """Each archive, by the path that it is to have within the output folder."""
    _require_apart(source, output)
    if not source.is_dir():
        return {Path(source.name): source}
    real_output = os.path.realpath(output)
    archives = {}
    for kind, path in search.walk(source):
        if kind == "corpus":
            raise BcSuiteError(f"{path} is a corpus of frozen fixtures", next_step="Migrate copies of its archives.")
        if Path(os.path.realpath(path)).is_relative_to(real_output):
            raise BcSuiteError(f"{path} leads into {output}", next_step=_OWN_FOLDER)
        if kind == "archive":
            archives[path.relative_to(source)] = path
    if not archives:
        raise BcSuiteError(f"there is no TorchScript archive in {source}")
    _require_own_places(archives, output)
    return archives


def _require_apart(source: Path, output: Path) -> None:
    if not source.exists():
        raise BcSuiteError(f"there is no file or folder {source}")
    real_source = Path(os.path.realpath(source))
    real_output = Path(os.path.realpath(output))
    if real_output.is_relative_to(real_source) or real_source.is_relative_to(real_output):
        message = f"one of {source} and {output} is inside the other, and the input is never changed"
        raise BcSuiteError(message, next_step=_OWN_FOLDER)
    if output.exists() and not output.is_dir():
        raise BcSuiteError(f"{output} is not a folder", next_step=_OWN_FOLDER)


def _require_own_places(archives: dict[Path, Path], output: Path) -> None:
    """`m` and `m.pt` would share a golden."""
    owners: dict[Path, Path] = {}
    for relative, path in archives.items():
        for place in (relative, store.golden_path(relative), store.graph_path(relative)):
            owner = owners.setdefault(place, path)
            if owner != path:
                message = f"{owner} and {path} would both need {output / place}"
                raise BcSuiteError(message, next_step="Rename one of them.")
