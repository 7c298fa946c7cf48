"""`matrix`: archives against readers, older and newer."""

from collections.abc import Iterable
from dataclasses import dataclass, replace

from bc_suite import releases
from bc_suite.archive.read import Archive
from bc_suite.files import StrPath
from bc_suite.findings import BcSuiteError, Finding, Progress, Verdict, exit_code, quiet
from bc_suite.jobs.check import CheckOptions, CheckReport, Result, Subject, check_subjects
from bc_suite.readers import envs
from bc_suite.readers.reader import Reader
from bc_suite.readers.settings import RunSettings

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


def choose_readers(torches: Iterable[str], pythons: Iterable[StrPath], shared: RunSettings) -> list[RunSettings]:
    """Each of `torches` lists releases, or the words `all` and `installed`."""
    groups = {"all": list(releases.RELEASES), "installed": [env.release for env in envs.installed()]}
    wanted: list[str] = []
    for name in filter(None, (part.strip() for choice in torches for part in choice.split(","))):
        wanted += groups[name] if name in groups else [releases.resolve(name)]
    chosen = [replace(shared, torch=release) for release in dict.fromkeys(wanted)]
    chosen += [replace(shared, python=python) for python in pythons]
    if not chosen:
        step = "For example --torch 1.6,1.12,2.13, or --torch installed, or --torch all."
        raise BcSuiteError("name the readers", next_step=step)
    return chosen


def matrix(
    chosen: list[RunSettings], subjects: list[Subject], options: CheckOptions, progress: Progress = quiet
) -> MatrixReport:
    reports: dict[str, CheckReport] = {}
    for settings in chosen:
        with Reader(settings, progress) as reader:
            label = reader.build.release
            if label in reports:
                label = f"{reader.build.version} ({reader.torch.python})"
            reports[label] = check_subjects(reader, subjects, options)
    readers = sorted(reports, key=releases.order)
    by_archive = zip(*(reports[reader].results for reader in readers), strict=True)
    return MatrixReport(
        readers=readers,
        results=[_row(readers, list(results)) for results in by_archive],
        findings=[finding for reader in readers for finding in reports[reader].findings],
        known_breaks={label: reason for report in reports.values() for label, reason in report.known_breaks.items()},
    )


def code_of(subject: Subject) -> str:
    """For the page. A file that can't be read has a finding that says why."""
    try:
        with Archive.open(subject.path) as archive:
            text = "".join(f"# {name}\n{source.text}" for name, source in archive.sources.items())
    except BcSuiteError:
        return ""
    return text if len(text) <= _MOST_CODE else text[:_MOST_CODE] + "\n# ... bc-suite inspect --code shows the rest"
