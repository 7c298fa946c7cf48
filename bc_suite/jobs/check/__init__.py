"""`check`: do archives still load, and give the same graphs and outputs?"""

from collections import Counter
from collections.abc import Iterable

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


def check(reader: Reader, paths: Iterable[StrPath], options: CheckOptions, keyword: str | None = None) -> CheckReport:
    """Checks the archives at `paths`, or the bundled corpus. Raises BcSuiteError if nothing could be checked."""
    _ = reader.torch  # It is imported while the files are found.
    search = Search()
    report = check_subjects(reader, select(paths, keyword, search), options)
    report.findings.extend(search.findings())
    return report


def check_subjects(reader: Reader, subjects: list[Subject], options: CheckOptions) -> CheckReport:
    reader.progress(Step("Starting torch", 0, len(subjects)))
    build, checker = reader.build, Checker(options)

    def on_done(done: int, subject: Subject) -> None:
        reader.progress(Step(f"torch {build.release}", done, len(subjects)))

    results = spread(reader.torch, checker.check, subjects, jobs=reader.settings.jobs, on_done=on_done)
    used = {finding.known_break for result in results for finding in result.findings}
    reasons = {label: reason for label, reason in sorted(checker.reasons.items()) if label in used}
    operators = Counter(sorted(name.partition("::")[0] for name in checker.operators))
    return CheckReport(build.version, results, loader_note(build), reasons, dict(operators))
