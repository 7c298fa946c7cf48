"""`check`: do archives still load, and give the same graphs and outputs?"""

from collections import Counter
from collections.abc import Iterable
from itertools import groupby

from bc_suite.files import StrPath
from bc_suite.findings import Step
from bc_suite.folders import Search
from bc_suite.jobs.check.checker import Checker
from bc_suite.jobs.check.options import CheckOptions
from bc_suite.jobs.check.results import CheckReport, Result, only_loads
from bc_suite.jobs.check.subjects import Fixture, Subject, UserFile, select
from bc_suite.readers.pool import spread
from bc_suite.readers.reader import Reader, loader_note

__all__ = [
    "CheckOptions", "CheckReport", "Checker", "Fixture", "Result", "Subject", "UserFile", "check", "check_subjects",
    "only_loads", "select",
]  # fmt: skip

_FIXTURES_AT_ONCE = 100


def check(reader: Reader, paths: Iterable[StrPath], options: CheckOptions, keyword: str | None = None) -> CheckReport:
    """Checks the archives at `paths`, or the bundled corpus. Raises BcSuiteError if nothing could be checked."""
    _ = reader.torch  # It is imported while the files are found.
    search = Search()
    report = check_subjects(reader, select(paths, keyword, search), options)
    report.findings.extend(search.findings())
    return report


def _batches(subjects: list[Subject]) -> list[list[Subject]]:
    """Fixtures are small, and go together. A user's file may be slow or large, and goes alone."""
    batches: list[list[Subject]] = []
    for is_fixture, group in groupby(subjects, lambda subject: isinstance(subject, Fixture)):
        neighbours, size = list(group), _FIXTURES_AT_ONCE if is_fixture else 1
        batches += [neighbours[start : start + size] for start in range(0, len(neighbours), size)]
    return batches


def check_subjects(reader: Reader, subjects: list[Subject], options: CheckOptions) -> CheckReport:
    reader.progress(Step("Starting torch", 0, len(subjects)))
    build, checker = reader.build, Checker(options)

    done: list[Subject] = []

    def on_done(_: int, batch: list[Subject]) -> None:
        done.extend(batch)
        reader.progress(Step(f"torch {build.release}", len(done), len(subjects)))

    batches = spread(reader.torch, checker.check_all, _batches(subjects), jobs=reader.settings.jobs, on_done=on_done)
    results = [result for batch in batches for result in batch]
    used = {finding.known_break for result in results for finding in result.findings}
    reasons = {label: reason for label, reason in sorted(checker.reasons.items()) if label in used}
    operators = Counter(sorted(name.partition("::")[0] for name in checker.operators))
    return CheckReport(build.version, results, loader_note(build), reasons, dict(operators))
