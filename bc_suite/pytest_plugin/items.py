"""The tests that the pytest plugin adds when it is asked to."""

import os
import re
import shlex
import sys
import warnings
from contextlib import ExitStack
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import Any

import pytest

from bc_suite.findings import BcSuiteError, Finding, errors
from bc_suite.jobs.check import Checker, CheckOptions, Result, Subject, select
from bc_suite.known_breaks import KnownBreaks
from bc_suite.pytest_plugin import NODE
from bc_suite.readers.reader import loader_note, open_torch
from bc_suite.readers.settings import RunSettings
from bc_suite.readers.workers import Worker
from bc_suite.report import terminal
from bc_suite.report.machine import describe
from bc_suite.report.terminal import OPTIMISE_WARNING

_COMMAND = re.compile(r"bc-suite [a-z]+ ")


class BcSuiteWarning(UserWarning):
    """Something about a passing archive that its owner should know."""


def _named(names: list[str], offered: list[Subject]) -> list[Subject]:
    """The archives that node ids name: among those that the options offer, else by path, else in the corpus."""
    known = {terminal.plain(subject.name): subject for subject in offered}
    for name in names:
        if name not in known:
            further = select([name] if os.path.isfile(name) else [])
            known = {terminal.plain(subject.name): subject for subject in further} | known
            if os.path.isfile(name):
                known[name] = further[0]
        if name not in known:
            raise BcSuiteError(f"not found: {NODE}::{name}")
    return [known[name] for name in names]


class Suite:
    """One per pytest process. Its torch starts with the first archive that runs."""

    def __init__(self, config: pytest.Config, named: list[str]) -> None:
        self._option = config.option
        self._folder = config.invocation_params.dir
        self._stack = ExitStack()
        config.add_cleanup(self._stack.close)
        try:
            options = CheckOptions(
                known_breaks=KnownBreaks.given(self._option.bc_suite_known_breaks),
                require_accelerator=self._option.bc_suite_require_accelerator,
            )
            self._checker = Checker(options)
            self._subjects = select([]) if self._option.bc_suite else []
            self._subjects += select(self._option.bc_suite_path) if self._option.bc_suite_path else []
            if named:
                self._subjects = _named(named, self._subjects)
        except BcSuiteError as error:
            raise pytest.UsageError(f"bc-suite: {error}\n{error.next_step or ''}".strip()) from None
        for subject in self._subjects:
            subject.path = subject.path.absolute()  # Other tests may change the working folder.

    @cached_property
    def _worker(self) -> Worker | BcSuiteError:
        option = self._option
        try:
            settings = RunSettings(
                python=option.bc_suite_python,
                torch=option.bc_suite_torch,
                load_libraries=tuple(option.bc_suite_load_library or ()),
                imports=tuple(option.bc_suite_import or ()),
                timeout=option.bc_suite_timeout,
            )
            torch = self._stack.enter_context(open_torch(settings, lambda step: terminal.show([step.text], err=True)))
            for note in loader_note(torch.build):
                warnings.warn(note.message, BcSuiteWarning, stacklevel=1)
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
        added: list[pytest.Item | pytest.Collector] = []
        for subject in {os.fspath(subject.path): subject for subject in self._subjects}.values():
            name = terminal.plain(subject.name)
            item = ArchiveItem.from_parent(session, name=name, nodeid=f"{NODE}::{name}", suite=self, subject=subject)
            session.ihook.pytest_itemcollected(item=item)
            items.append(item)
            added.append(item)
        # pytest counts the tests in reports, not those in `items`.
        session.ihook.pytest_collectreport(report=pytest.CollectReport(NODE, "passed", None, added))

    def advice(self, step: str, subject: Subject) -> str:
        """A next step that was worded for the command line, in terms that work from pytest."""
        if _COMMAND.search(step):
            return step
        path = shlex.quote(os.path.relpath(subject.path, self._folder))
        check = ["bc-suite check", path]
        for flag, given in (("--torch", self._option.bc_suite_torch), ("--python", self._option.bc_suite_python)):
            check += [flag, shlex.quote(given)] if given else []
        for library in self._option.bc_suite_load_library or ():
            check += ["--load-library", shlex.quote(library)]
        for module in self._option.bc_suite_import or ():
            check += ["--import", shlex.quote(module)]
        commands = {
            "--accept-graphs": " ".join(check),
            "--force": f"bc-suite record {path} --input ...",
            "--installer": "bc-suite envs add RELEASE",
        }

        def reworded(match: re.Match[str]) -> str:
            flag = match[0]
            if hasattr(self._option, "bc_suite_" + flag[2:].replace("-", "_")):
                return f"--bc-suite-{flag[2:]}"
            return f"{commands[flag]} {flag}" if flag in commands else flag

        return re.sub(r"--[a-z][a-z-]+", reworded, step)

    def pytest_terminal_summary(self, terminalreporter: pytest.TerminalReporter) -> None:
        if sys.flags.optimize:
            terminalreporter.write_line(f"bc-suite warning: {OPTIMISE_WARNING}", yellow=True)


class ArchiveItem(pytest.Item):
    def __init__(self, *, suite: Suite, subject: Subject, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self._suite, self._subject = suite, subject

    def setup(self) -> None:
        # An archive that could not be checked is an error, which to pytest is a failure during setup.
        self._result = self._suite.check(self._subject)
        if self._result.verdict == "unchecked":
            pytest.fail(self._described(self._result.findings), pytrace=False)

    def _described(self, findings: list[Finding]) -> str:
        return describe([replace(finding, next_step=self._advice(finding)) for finding in findings])

    def _advice(self, finding: Finding) -> str | None:
        return finding.next_step and self._suite.advice(finding.next_step, self._subject)

    def runtest(self) -> None:
        result = self._result
        if result.verdict == "fail":
            pytest.fail(
                self._described(errors(result.findings) + [f for f in result.findings if f.severity == "warning"]),
                pytrace=False,
            )
        for finding in result.findings:
            if finding.severity == "warning":
                text = f"{result.archive}: {finding.message}"
                if step := self._advice(finding):
                    text += f". Next: {step}"
                warnings.warn(terminal.plain(text), BcSuiteWarning, stacklevel=1)
        if result.verdict != "pass":
            labels = dict.fromkeys(finding.known_break for finding in result.findings if finding.known_break)
            pytest.xfail(
                f"known break: {', '.join(labels)}" if result.verdict == "known-break" else "too new for this torch"
            )

    def repr_failure(self, excinfo: pytest.ExceptionInfo[BaseException], style: Any = None) -> Any:
        # The traceback of an xfail is never shown, and takes longer to build than the check does.
        return (
            str(excinfo.value)
            if isinstance(excinfo.value, pytest.fail.Exception)
            else super().repr_failure(excinfo, style)
        )

    def reportinfo(self) -> tuple[Path, int, str]:
        return self._subject.path, 0, f"archive {self.name}"
