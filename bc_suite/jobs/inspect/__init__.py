"""`inspect`: what an archive holds, read without torch."""

from pathlib import Path

from bc_suite.archive.read import Archive
from bc_suite.findings import BcSuiteError, Progress, Step, quiet
from bc_suite.jobs.inspect.description import describe
from bc_suite.jobs.inspect.inspection import BytecodeInfo, FolderInspection, Inspection, ReleaseRange, Unreadable

__all__ = [
    "BytecodeInfo",
    "FolderInspection",
    "Inspection",
    "ReleaseRange",
    "Unreadable",
    "code",
    "describe",
    "inspect",
    "inspect_folder",
]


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
    for found in search.walk(folder):
        if found.kind == "archive":
            paths.append(found.path)
        elif found.kind == "corpus":
            paths += sorted(found.path.rglob("*.pt"))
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
