"""Inspecting one file, or each in a folder."""

from pathlib import Path

from bc_suite.archive.read import Archive
from bc_suite.findings import BcSuiteError, Progress, Step, quiet
from bc_suite.jobs.inspect.description import describe
from bc_suite.jobs.inspect.inspection import FolderInspection, Inspection, Unreadable


def inspect(path: Path) -> Inspection:
    with Archive.open(path) as archive:
        archive.verify()
        return describe(path, archive)


def code(path: Path) -> dict[str, str]:
    """The archived code, by file."""
    with Archive.open(path) as archive:
        return {name: source.text for name, source in archive.sources.items()}


def inspect_folder(folder: Path, progress: Progress = quiet) -> FolderInspection:
    """One bad file does not stop the rest."""
    # The search knows goldens, and so needs NumPy, which a single file can do without.
    from bc_suite.folders import Search

    search = Search()
    paths: list[Path] = []
    for kind, path in search.walk(folder):
        if kind == "archive":
            paths.append(path)
        elif kind == "corpus":
            paths += sorted(path.rglob("*.pt"))
    if not paths:
        raise BcSuiteError("there is no TorchScript archive in this folder")
    results: list[Inspection | Unreadable] = []
    for path in paths:
        progress(Step("Inspecting", len(results), len(paths)))
        try:
            results.append(inspect(path))
        except BcSuiteError as error:
            results.append(Unreadable(str(path), [error.finding()]))
    return FolderInspection(str(folder), results, search.findings())
