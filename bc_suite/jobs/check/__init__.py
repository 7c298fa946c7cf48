"""`check`: do archives still load, and give the same graphs and outputs?"""

import os
from collections.abc import Iterable
from itertools import takewhile
from pathlib import Path

from bc_suite.jobs.check.checker import Checker
from bc_suite.folders import Search
from bc_suite.jobs.check.results import CheckReport
from bc_suite.files import StrPath
from bc_suite.jobs.check.subjects import Subject
from bc_suite.jobs.check.subjects import select
from bc_suite.readers.reader import loader_note
from bc_suite.readers.reader import open_torch
from bc_suite.findings import BcSuiteError, Progress, Step, quiet
from bc_suite.golden import store
from bc_suite.known_breaks import KnownBreaks
from bc_suite.readers.pool import spread
from bc_suite.readers.settings import DEFAULT_TIMEOUT
from bc_suite.readers.requests import Setup
from bc_suite.readers.workers import Torch


def check(
    paths: StrPath | Iterable[StrPath] = (),
    *,
    python: StrPath | None = None,
    torch: str | None = None,
    keyword: str | None = None,
    jobs: int | None = None,
    timeout: float = DEFAULT_TIMEOUT,
    memory_cap: int | None = None,
    known_breaks: StrPath | None = None,
    load_libraries: Iterable[StrPath] = (),
    imports: Iterable[StrPath] = (),
    accept_graphs: bool = False,
    require_accelerator: bool = False,
    progress: Progress = quiet,
) -> CheckReport:
    """Checks the archives at `paths`, or the bundled corpus. Raises BcSuiteError if nothing could be checked."""
    if jobs is not None and jobs < 1:
        raise BcSuiteError(f"jobs must be at least 1, not {jobs}")
    own = KnownBreaks.load(Path(known_breaks)) if known_breaks else KnownBreaks()
    with open_torch(
        python,
        torch,
        load_libraries=load_libraries,
        imports=imports,
        timeout=timeout,
        memory_cap=memory_cap,
        progress=progress,
    ) as reader:
        search = Search()
        subjects = select([paths] if isinstance(paths, str | os.PathLike) else paths, keyword, search)
        checker = Checker(own, accept_graphs, require_accelerator)
        report = check_subjects(reader, subjects, checker, jobs=jobs, progress=progress)
    report.findings.extend(search.findings())
    return report


def _uses_meta(subject: Subject) -> bool:
    """The first call on the meta device imports much of torch's compiler, which only one worker should wait for."""
    try:
        return subject.corpus is not None and b'"meta"' in store.graph_path(subject.path).read_bytes()
    except OSError:
        return False


def check_subjects(
    reader: Torch, subjects: list[Subject], checker: Checker, *, jobs: int | None = None, setup: Setup | None = None,
    progress: Progress = quiet,
) -> CheckReport:  # fmt: skip
    progress(Step("Starting torch", 0, len(subjects)))
    together = [index for index, subject in enumerate(subjects) if _uses_meta(subject)]
    for subject in takewhile(lambda _: reader.launcher.is_starting(), subjects):
        checker.read_ahead(subject)
    build = reader.build

    def on_done(done: int, subject: Subject) -> None:
        progress(Step(f"torch {build.release}", done, len(subjects)))

    results = spread(reader, checker.check, subjects, jobs=jobs, setup=setup, together=together, on_done=on_done)
    used = {finding.known_break for result in results for finding in result.findings}
    reasons = {label: reason for label, reason in sorted(checker.reasons.items()) if label in used}
    return CheckReport(build.version, results, loader_note(build), reasons)
