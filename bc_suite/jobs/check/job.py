"""A run of `check`: its archives spread over workers, and their results gathered."""

from collections import Counter
from collections.abc import Callable, Iterable
from dataclasses import replace
from itertools import groupby
from pathlib import Path

from bc_suite.files import StrPath
from bc_suite.findings import BcSuiteError, Finding, Step, count, during, make
from bc_suite.folders import Search
from bc_suite.jobs.check import user_file
from bc_suite.jobs.check.checker import Checker, judge
from bc_suite.jobs.check.examination import Examination
from bc_suite.jobs.check.known import Freezer, Selection, acceptance, misspelt_files
from bc_suite.jobs.check.locating import OldTorches
from bc_suite.jobs.check.options import CheckOptions
from bc_suite.jobs.check.replacement import check_replacement
from bc_suite.jobs.check.results import CheckReport, Result
from bc_suite.jobs.check.subjects import Fixture, Subject, UserFile, select
from bc_suite.jobs.check.two_builds import BuildChecker, run_findings
from bc_suite.readers.pool import spread
from bc_suite.readers.reader import Reader, loader_note
from bc_suite.readers.settings import RunSettings
from bc_suite.readers.workers import Worker
from bc_suite.steps.model_file import ModelFile
from bc_suite.steps.verification import Verification

_FIXTURES_AT_ONCE = 100


def check(reader: Reader, paths: Iterable[StrPath], options: CheckOptions, keyword: str | None = None) -> CheckReport:
    """Checks the archives at `paths`, or the bundled corpus. Raises BcSuiteError if nothing could be checked."""
    paths = list(paths)
    if options.replacement is not None:
        return check_replacement(reader, _one_model(paths, keyword), Path(options.replacement), options)
    _ = reader.torch  # It is imported while the files are found.
    search = Search()
    subjects = select(paths, keyword, search)
    if options.has_base:
        settings = replace(reader.settings, torch=options.from_release, python=options.from_python)
        with Reader(settings, reader.progress) as base:
            report = compare_builds(reader, base, subjects, options)
    else:
        with OldTorches() as old_torches:
            checker = Checker(options, old_torches)
            report = _checked(reader, subjects, checker)
        report = _with_acceptance(report, checker, subjects, Selection(paths, keyword), reader.settings)
    report.findings.extend(search.findings())
    return report


def _one_model(paths: list[StrPath], keyword: str | None) -> Path:
    if len(paths) != 1 or keyword or Path(paths[0]).is_dir():
        step = "bc-suite check OLD.pt --replacement NEW"
        raise BcSuiteError("--replacement stands for one model, so name exactly one file, without -k", next_step=step)
    return Path(paths[0])


def _with_acceptance(
    report: CheckReport, checker: Checker, subjects: list[Subject], selection: Selection, settings: RunSettings
) -> CheckReport:
    failed = [(subject, checker.unaccepted[subject.name]) for subject in subjects if subject.name in checker.unaccepted]
    options = checker.options
    if not failed or options.load_only:
        return report
    report.findings.extend(misspelt_files([subject for subject, _ in failed], subjects, options.known_breaks))
    return replace(report, acceptance=acceptance(failed, report.torch, selection, settings, options))


def check_subjects(reader: Reader, subjects: list[Subject], options: CheckOptions) -> CheckReport:
    return _checked(reader, subjects, Checker(options))


def _checked(reader: Reader, subjects: list[Subject], checker: Checker) -> CheckReport:
    checker.refuse_misspelt_cases(subjects)
    if checker.options.freeze_results:
        checker.freezer = Freezer(reader.second_torch)
    results = _results(reader, checker.check_all, subjects)
    if checker.freezer:
        checker.freezer.save()
    applied = {finding.known_break for result in results for finding in result.findings}
    reasons = {label: reason for label, reason in sorted(checker.reasons.items()) if label in applied}
    operators = Counter(sorted(name.partition("::")[0] for name in checker.operators))
    build = reader.build
    return CheckReport(build.version, results, _stand_in_note(results) + loader_note(build), reasons, dict(operators))


def compare_builds(reader: Reader, base: Reader, subjects: list[Subject], options: CheckOptions) -> CheckReport:
    """Reports only what differs between the two."""
    base_version = base.build.version
    results = _results(reader, BuildChecker(base.torch, options).check_all, subjects)
    findings = run_findings(base.torch, reader.torch, results, options)
    findings += _stand_in_note(results) + loader_note(reader.build)
    return CheckReport(reader.build.version, results, findings, base_torch=base_version)


def _results(
    reader: Reader, check_all: Callable[[Worker, list[Subject]], list[Result]], subjects: list[Subject]
) -> list[Result]:
    reader.progress(Step("Starting torch", 0, len(subjects)))
    release = reader.build.release
    done: list[Subject] = []

    def on_done(_: int, batch: list[Subject]) -> None:
        done.extend(batch)
        reader.progress(Step(f"torch {release}", len(done), len(subjects)))

    def check_named(worker: Worker, batch: list[Subject]) -> list[Result]:
        with during(reader.progress, f"checking {batch[0].name}"):
            return check_all(worker, batch)

    batches = spread(reader.torch, check_named, _batches(subjects), jobs=reader.settings.jobs, on_done=on_done)
    return [result for batch in batches for result in batch]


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
