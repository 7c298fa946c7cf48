"""Checking the same archives under each reader in turn, and finding where each one broke."""

from collections.abc import Iterable, Sequence
from dataclasses import replace

from bc_suite import releases
from bc_suite.archive.read import Archive
from bc_suite.files import StrPath
from bc_suite.findings import BcSuiteError, Finding, Progress, quiet
from bc_suite.jobs.check import CheckOptions, CheckReport, Result, Subject, check_subjects
from bc_suite.jobs.matrix.results import Cell, MatrixReport, Row
from bc_suite.readers import envs
from bc_suite.readers.reader import Reader
from bc_suite.readers.settings import RunSettings

_MOST_CODE = 50_000
_WORKING = ("pass", "loads")
_BROKEN = ("fail", "known-break")


def _releases_named(name: str) -> list[str]:
    match name.strip():
        case "":
            return []
        case "all":
            return list(releases.RELEASES)
        case "installed":
            return [env.release for env in envs.installed()]
    return [releases.resolve(name)]


def choose_readers(torches: Iterable[str], pythons: Iterable[StrPath], shared: RunSettings) -> list[RunSettings]:
    """Each of `torches` lists releases, or the words `all` and `installed`."""
    wanted: list[str] = []
    for name in ",".join(torches).split(","):
        wanted += _releases_named(name)
    chosen = [replace(shared, torch=release) for release in dict.fromkeys(wanted)]
    chosen += [replace(shared, python=python) for python in pythons]
    if not chosen:
        step = "For example --torch 1.6,1.12,2.13, or --torch installed, or --torch all."
        raise BcSuiteError("name the readers", next_step=step)
    return chosen


def row_of(readers: list[str], results: Sequence[Result]) -> Row:
    """From one archive's result under each of `readers`, which are in order of age."""
    archive, written_by = results[0].archive, results[0].written_by
    ever_works = any(result.verdict in _WORKING for result in results)
    works: list[str] = []
    broke_at = None
    cells = {}
    for reader, result in zip(readers, results, strict=True):
        verdict = result.verdict
        if verdict in _WORKING:
            works.append(reader)
        elif works:
            if verdict in _BROKEN and broke_at is None:
                broke_at = reader
        elif verdict == "fail" and ever_works and not written_by:
            # Nobody knows which release wrote a user's file, but a reader before the first that works didn't break it.
            verdict = "too-new"
        cells[reader] = Cell(verdict, result.findings)
    return Row(archive, written_by, works, broke_at, cells)


def matrix(
    chosen: list[RunSettings], subjects: list[Subject], options: CheckOptions, progress: Progress = quiet
) -> MatrixReport:
    reports: dict[str, CheckReport] = {}
    known_breaks: dict[str, str] = {}
    for settings in chosen:
        with Reader(settings, progress) as reader:
            label = reader.build.release
            if label in reports:
                label = f"{reader.build.version} ({reader.torch.python})"
            reports[label] = check_subjects(reader, subjects, options)
        known_breaks |= reports[label].known_breaks

    readers = sorted(reports, key=releases.order)
    findings: list[Finding] = []
    columns = []
    for label in readers:
        findings += reports[label].findings
        columns.append(reports[label].results)
    rows = [row_of(readers, results) for results in zip(*columns, strict=True)]
    return MatrixReport(readers, rows, findings, known_breaks)


def code_of(subject: Subject) -> str:
    """For the page. A file that can't be read has a finding that says why."""
    try:
        with Archive.open(subject.path) as archive:
            code = "".join(f"# {name}\n{source.text}" for name, source in archive.sources.items())
    except BcSuiteError:
        return ""
    if len(code) > _MOST_CODE:
        return code[:_MOST_CODE] + "\n# ... bc-suite inspect --code shows the rest"
    return code
