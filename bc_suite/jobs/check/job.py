"""A run of `check`: its archives spread over workers, and their results gathered."""

from collections import Counter
from collections.abc import Iterable
from itertools import groupby

from bc_suite.files import StrPath
from bc_suite.findings import Finding, Step, count, make
from bc_suite.folders import Search
from bc_suite.jobs.check import user_file
from bc_suite.jobs.check.checker import Checker, judge
from bc_suite.jobs.check.examination import Examination
from bc_suite.jobs.check.options import CheckOptions
from bc_suite.jobs.check.results import CheckReport, Result
from bc_suite.jobs.check.subjects import Fixture, Subject, UserFile, select
from bc_suite.readers.pool import spread
from bc_suite.readers.reader import Reader, loader_note
from bc_suite.steps.model_file import ModelFile
from bc_suite.steps.verification import Verification

_FIXTURES_AT_ONCE = 100


def check(reader: Reader, paths: Iterable[StrPath], options: CheckOptions, keyword: str | None = None) -> CheckReport:
    """Checks the archives at `paths`, or the bundled corpus. Raises BcSuiteError if nothing could be checked."""
    _ = reader.torch  # It is imported while the files are found.
    search = Search()
    report = check_subjects(reader, select(paths, keyword, search), options)
    report.findings.extend(search.findings())
    return report


def check_subjects(reader: Reader, subjects: list[Subject], options: CheckOptions) -> CheckReport:
    reader.progress(Step("Starting torch", 0, len(subjects)))
    build = reader.build
    checker = Checker(options)
    done: list[Subject] = []

    def on_done(_: int, batch: list[Subject]) -> None:
        done.extend(batch)
        reader.progress(Step(f"torch {build.release}", len(done), len(subjects)))

    batches = spread(reader.torch, checker.check_all, _batches(subjects), jobs=reader.settings.jobs, on_done=on_done)
    results = [result for batch in batches for result in batch]
    applied = {finding.known_break for result in results for finding in result.findings}
    reasons = {label: reason for label, reason in sorted(checker.reasons.items()) if label in applied}
    operators = Counter(sorted(name.partition("::")[0] for name in checker.operators))
    return CheckReport(build.version, results, _stand_in_note(results) + loader_note(build), reasons, dict(operators))


def check_verified(model: ModelFile, verification: Verification, name: str) -> Result:
    """What `check` says of a file that another job has just replayed, its graph apart."""
    subject = UserFile(name, model.path)
    examination = Examination(verification.trial, CheckOptions(), compares_graph=False)
    user_file.explain(examination, model, verification, subject.name)
    return judge(subject, examination)


def _batches(subjects: list[Subject]) -> list[list[Subject]]:
    """Fixtures are small, and go together. A user's file may be slow or large, and goes alone."""
    batches: list[list[Subject]] = []
    for kind, group in groupby(subjects, type):
        neighbours = list(group)
        size = _FIXTURES_AT_ONCE if kind is Fixture else 1
        for start in range(0, len(neighbours), size):
            batches.append(neighbours[start : start + size])
    return batches


def _stand_in_note(results: list[Result]) -> list[Finding]:
    archives = sum(result.stand_in for result in results)
    if not archives:
        return []
    message = (
        f"{count(archives, 'archive')} with and without pin_memory ran beside a stand-in accelerator, as this torch "
        "finds no real one. torch's own code did the pinning, but no page was locked and no CUDA code ran"
    )
    return [make("stand-in-used", message)]
