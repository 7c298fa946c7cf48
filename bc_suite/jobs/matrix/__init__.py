"""`matrix`: archives against readers, older and newer."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from pathlib import Path

from bc_suite import releases
from bc_suite.archive.read import Archive
from bc_suite.jobs.check import check_subjects
from bc_suite.jobs.check.checker import Checker
from bc_suite.folders import Search
from bc_suite.jobs.check.results import CheckReport
from bc_suite.jobs.check.results import Result
from bc_suite.files import StrPath
from bc_suite.jobs.check.subjects import Subject
from bc_suite.jobs.check.subjects import select
from bc_suite.readers.reader import open_torch
from bc_suite.findings import BcSuiteError, Finding, Progress, Verdict, exit_code, quiet
from bc_suite.known_breaks import KnownBreaks
from bc_suite.readers import envs
from bc_suite.readers.settings import DEFAULT_TIMEOUT

_MOST_CODE = 50_000


@dataclass(frozen=True)
class Cell:
    verdict: Verdict
    findings: list[Finding]


@dataclass(frozen=True)
class Row:
    """`works` are the readers that pass it as it is; `broke_at` is the first to break it after one of those."""

    archive: str
    written_by: list[str]
    works: list[str]
    broke_at: str | None
    readers: dict[str, Cell]


@dataclass(frozen=True)
class MatrixReport:
    readers: list[str]
    results: list[Row]
    findings: list[Finding]
    known_breaks: dict[str, str]

    @property
    def exit_code(self) -> int:
        return exit_code(cell.verdict for row in self.results for cell in row.readers.values())


def _row(readers: list[str], results: list[Result]) -> Row:
    cells = {reader: Cell(result.verdict, result.findings) for reader, result in zip(readers, results, strict=True)}
    works = [reader for reader in readers if cells[reader].verdict == "pass"]
    first = readers.index(works[0]) if works else 0
    if not results[0].written_by:
        # Nobody knows which release wrote a user's file, but a reader from before the first that works didn't break it.
        cells |= {
            reader: replace(cells[reader], verdict="too-new")
            for reader in readers[:first]
            if cells[reader].verdict == "fail"
        }
    broken = [reader for reader in readers[first:] if cells[reader].verdict in ("fail", "known-break")]
    return Row(results[0].archive, results[0].written_by, works, broken[0] if broken and works else None, cells)


def _wanted(choices: Iterable[str]) -> list[str]:
    named = [part.strip() for choice in choices for part in choice.split(",") if part.strip()]
    groups = {"all": list(releases.RELEASES), "installed": [env.release for env in envs.installed()]}
    return list(
        dict.fromkeys(
            release for name in named for release in (groups[name] if name in groups else [releases.resolve(name)])
        )
    )


def matrix(
    paths: Iterable[StrPath] = (),
    *,
    torch: Iterable[str] = (),
    python: Iterable[StrPath] = (),
    keyword: str | None = None,
    jobs: int | None = None,
    timeout: float = DEFAULT_TIMEOUT,
    known_breaks: StrPath | None = None,
    load_libraries: Iterable[StrPath] = (),
    imports: Iterable[StrPath] = (),
    progress: Progress = quiet,
) -> tuple[MatrixReport, list[Subject]]:
    choices = [*((None, release) for release in _wanted(torch)), *((each, None) for each in python)]
    if not choices:
        raise BcSuiteError(
            "name the readers", next_step="For example --torch 1.6,1.12,2.13, or --torch installed, or --torch all."
        )
    search = Search()
    subjects, own = (
        select(paths, keyword, search),
        KnownBreaks.load(Path(known_breaks)) if known_breaks else KnownBreaks(),
    )
    reports: dict[str, CheckReport] = {}
    for choice in choices:
        with open_torch(
            *choice, load_libraries=load_libraries, imports=imports, timeout=timeout, progress=progress
        ) as reader:
            label = (
                reader.build.release
                if reader.build.release not in reports
                else f"{reader.build.version} ({reader.python})"
            )
            reports[label] = check_subjects(reader, subjects, Checker(own), jobs=jobs, progress=progress)
    readers = sorted(reports, key=releases.order)
    rows = [
        _row(readers, list(results)) for results in zip(*(reports[reader].results for reader in readers), strict=True)
    ]
    reasons = {label: reason for report in reports.values() for label, reason in report.known_breaks.items()}
    return MatrixReport(
        readers,
        rows,
        [finding for reader in readers for finding in reports[reader].findings] + search.findings(),
        reasons,
    ), subjects


def code_of(subject: Subject) -> str:
    """For the page. A file that can't be read has a finding that says why."""
    try:
        with Archive.open(subject.path) as archive:
            text = "".join(f"# {name}\n{source.text}" for name, source in archive.sources.items())
    except BcSuiteError:
        return ""
    return text if len(text) <= _MOST_CODE else text[:_MOST_CODE] + "\n# ... bc-suite inspect --code shows the rest"
