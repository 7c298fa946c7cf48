"""The tests that the pytest plugin adds when it is asked to."""

import os
import sys
import warnings
from argparse import Namespace
from collections import Counter
from collections.abc import Iterator
from contextlib import ExitStack, nullcontext, suppress
from functools import cached_property
from pathlib import Path
from typing import Any

import pytest

from bc_suite.findings import Advice, BcSuiteError, Option, count, errors
from bc_suite.golden.record import Tolerance
from bc_suite.jobs.check import Checker, CheckOptions, Fixture, OldTorches, Result, Subject, matching, select
from bc_suite.known_breaks import KnownBreaks
from bc_suite.pytest_plugin import NODE
from bc_suite.pytest_plugin.advice import PytestWording
from bc_suite.readers.reader import loader_note, open_torch
from bc_suite.readers.settings import RunSettings
from bc_suite.readers.workers import Worker
from bc_suite.report import figures, terminal
from bc_suite.report.terminal import OPTIMISE_WARNING

# A property of a test's report, since that reaches the main process under xdist, and a JUnit file too.
_ONLY_LOADS = ("bc_suite_verdict", "loads")
_STAND_IN = ("bc_suite_accelerator", "stand-in")
_SKIPPED_RUN = "bc_suite_run_not_done"
_GET_REPRO = Advice("For a script that shows it with only torch: {}", Option("repro"))


class BcSuiteWarning(UserWarning):
    """Something about a passing archive that its owner should know."""


def _settings(option: Namespace) -> RunSettings:
    return RunSettings(
        python=option.bc_suite_python,
        torch=option.bc_suite_torch,
        load_libraries=tuple(option.bc_suite_load_library or ()),
        imports=tuple(option.bc_suite_import or ()),
        timeout=option.bc_suite_timeout,
        device=option.bc_suite_device,
        engine=option.bc_suite_engine,
    )


def _check_options(option: Namespace) -> CheckOptions:
    return CheckOptions(
        known_breaks=KnownBreaks.given(option.bc_suite_known_breaks),
        require_accelerator=option.bc_suite_require_accelerator,
        strict=option.bc_suite_strict,
        load_only=option.bc_suite_load_only,
        round_trip=option.bc_suite_round_trip,
        tolerance=Tolerance.given(option.bc_suite_rtol, option.bc_suite_atol, option.bc_suite_min_cosine),
    )


def _by_name(subjects: list[Subject]) -> dict[str, Subject]:
    return {terminal.plain(subject.name): subject for subject in subjects}


def _subjects(option: Namespace, named: list[str]) -> list[Subject]:
    """Those that the options offer; or, if node ids are given, only those that they name."""
    offered = select([]) if option.bc_suite else []
    if option.bc_suite_path:
        offered += select(option.bc_suite_path)
    if not named:
        return offered
    known = _by_name(offered)
    for name in named:
        if name not in known and os.path.isfile(name):
            known[name] = select([name])[0]
        if name not in known:
            known = _by_name(select([])) | known
        if name not in known:
            raise BcSuiteError(f"not found: {NODE}::{name}")
    return [known[name] for name in named]


def _properties(report: pytest.TestReport) -> list[tuple[str, object]]:
    if report.when != "call":
        return []
    return [(name, value) for name, value in getattr(report, "user_properties", ())]


def _summary(reports: list[pytest.TestReport]) -> Iterator[str]:
    """What the count of passes would hide."""
    properties = Counter(pair for report in reports for pair in _properties(report))
    if properties[_STAND_IN]:
        yield f"{count(properties[_STAND_IN], 'archive')} ran beside a stand-in accelerator, for want of a real one."
    if properties[_ONLY_LOADS]:
        yield f"{count(properties[_ONLY_LOADS], 'archive')} passed by loading alone, with no outputs compared."
    for name, reason in properties:
        if name == _SKIPPED_RUN:
            yield f"{reason} --bc-suite-strict makes that an error."


def _warn(text: str) -> None:
    """A remark on a passing archive fails it only under a filter that names its class, and not under `-W error`."""
    warning = BcSuiteWarning(terminal.plain(text))
    try:
        warnings.warn(warning, stacklevel=1)
    except BcSuiteWarning:
        for action, _, category, _, _ in warnings.filters:
            if action == "error" and category is BcSuiteWarning:
                raise
        warnings.showwarning(warning, BcSuiteWarning, __file__, 0, line="")


class Suite:
    """One per pytest process. Its torch starts with the first archive that runs."""

    def __init__(self, config: pytest.Config, named: list[str]) -> None:
        self._option = config.option
        self._folder = config.invocation_params.dir
        capture = config.pluginmanager.getplugin("capturemanager")
        self._uncaptured = capture.global_and_fixture_disabled if capture else nullcontext
        self._stack = ExitStack()
        config.add_cleanup(self._stack.close)
        try:
            self._settings = _settings(config.option)
            self._checker = Checker(_check_options(config.option), self._stack.enter_context(OldTorches()))
            self._subjects = _subjects(config.option, named)
            self._checker.refuse_misspelt_cases(self._subjects)
        except BcSuiteError as error:
            raise pytest.UsageError(f"bc-suite: {error}\n{error.next_step or ''}".strip()) from None
        for subject in self._subjects:
            subject.path = subject.path.absolute()  # Other tests may change the working folder.

    @cached_property
    def _worker(self) -> Worker | BcSuiteError:
        try:
            # An install takes minutes, and pytest would hold back what is said of it.
            with self._uncaptured(), terminal.progress_lines("bc-suite") as progress:
                torch = self._stack.enter_context(open_torch(self._settings, progress))
            for note in loader_note(torch.build):
                _warn(note.message)
        except BcSuiteError as error:
            return error
        return self._stack.enter_context(Worker(torch))

    def check(self, subject: Subject) -> Result:
        try:
            if isinstance(self._worker, Worker):
                return self._checker.check(self._worker, subject)
            problem = self._worker
        except BcSuiteError as error:
            problem = error
        return Result(subject.name, subject.writers, "unchecked", [problem.finding()])

    @pytest.hookimpl(tryfirst=True)
    def pytest_collection_modifyitems(self, session: pytest.Session, items: list[pytest.Item]) -> None:
        # First, so that -k and --deselect see these too.
        subjects = list({os.fspath(subject.path): subject for subject in self._subjects}.values())
        chosen = self._chosen(subjects)
        added: list[pytest.Item] = []
        deselected = []
        for subject in subjects:
            name = terminal.plain(subject.name)
            item = ArchiveItem.from_parent(session, name=name, nodeid=f"{NODE}::{name}", suite=self, subject=subject)
            session.ihook.pytest_itemcollected(item=item)
            added.append(item)
            if subject.path not in chosen:
                deselected.append(item)
                continue
            if isinstance(subject, Fixture) and subject.group in self._option.keyword.lower():
                item.extra_keyword_matches.add(subject.group)
            items.append(item)
        # pytest counts the tests in reports, not those in `items`.
        session.ihook.pytest_collectreport(report=pytest.CollectReport(NODE, "passed", None, [*added]))
        session.ihook.pytest_deselected(items=deselected)

    def _chosen(self, subjects: list[Subject]) -> set[Path]:
        """By `check`'s reading of -k, which knows groups and operators."""
        with suppress(BcSuiteError):  # pytest will say what is wrong with it.
            subjects = matching(subjects, self._option.keyword)
        return {subject.path for subject in subjects}

    def wording(self, subject: Subject) -> PytestWording:
        return PytestWording(self._option, self._settings, os.path.relpath(subject.path, self._folder))

    @pytest.hookimpl(tryfirst=True)
    def pytest_report_teststatus(self, report: pytest.TestReport) -> tuple[str, str, str] | None:
        if report.passed and _ONLY_LOADS in _properties(report):
            return "passed", "l", "LOADS"
        return None

    def pytest_terminal_summary(self, terminalreporter: pytest.TerminalReporter) -> None:
        reports = terminalreporter.stats.get("passed", []) + terminalreporter.stats.get("xfailed", [])
        archives = [report for report in reports if report.nodeid.startswith(f"{NODE}::")]
        for line in _summary(archives):
            terminalreporter.write_line(f"bc-suite: {line}", yellow=True)
        if sys.flags.optimize:
            terminalreporter.write_line(f"bc-suite warning: {OPTIMISE_WARNING}", yellow=True)


class ArchiveItem(pytest.Item):
    """The test of one archive."""

    def __init__(self, name: str, parent: pytest.Session, nodeid: str, suite: Suite, subject: Subject) -> None:
        super().__init__(name, parent, nodeid=nodeid)
        self._suite, self._subject = suite, subject

    def setup(self) -> None:
        self._result = self._suite.check(self._subject)
        self._wording = self._suite.wording(self._subject)
        # An archive that could not be checked is an error, which to pytest is a failure during setup.
        if self._result.verdict == "unchecked":
            pytest.fail(self._wording.describe(self._result.findings), pytrace=False)

    def runtest(self) -> None:
        result = self._result
        doubts = [finding for finding in result.findings if finding.severity == "warning"]
        if result.verdict == "fail":
            text = self._wording.describe([*errors(result.findings), *doubts])
            if result.figures:
                text += "\n" + "\n".join(map(terminal.plain, figures.lines(result.figures, "")))
            if any(finding.repro for finding in result.findings):
                text += f"\n{self._wording.next_step(_GET_REPRO)}"
            pytest.fail(text, pytrace=False)
        for finding in doubts:
            step = f". Next: {self._wording.next_step(finding.next_step)}" if finding.next_step else ""
            self._warn(finding.message + step)
        if result.uncalled_methods:
            self._warn("not compared: " + ", ".join(f"method {name}" for name in result.uncalled_methods))
        self._add_properties()
        if result.verdict == "known-break":
            labels = dict.fromkeys(finding.known_break for finding in result.findings if finding.known_break)
            pytest.xfail(f"known break: {', '.join(labels)}")
        if result.verdict == "too-new":
            pytest.xfail("too new for this torch")

    def _warn(self, text: str) -> None:
        _warn(f"{self._result.archive}: {text}")

    def _add_properties(self) -> None:
        result = self._result
        if result.verdict == "loads":
            self.user_properties.append(_ONLY_LOADS)
        if result.stand_in:
            self.user_properties.append(_STAND_IN)
        if result.gaps:
            self.user_properties.append(("bc_suite_not_compared", ", ".join(result.not_compared)))
        for finding in result.findings:
            if finding.id == "run-not-done":
                self.user_properties.append((_SKIPPED_RUN, f"{finding.message}. {finding.next_step}"))

    def repr_failure(self, excinfo: pytest.ExceptionInfo[BaseException], style: Any = None) -> Any:
        # The traceback of an xfail is never shown, and takes longer to build than the check does.
        if isinstance(excinfo.value, pytest.fail.Exception):
            return str(excinfo.value)
        return super().repr_failure(excinfo, style)

    def reportinfo(self) -> tuple[Path, int, str]:
        return self._subject.path, 0, f"archive {self.name}"
