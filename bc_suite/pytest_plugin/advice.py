"""Next steps in terms that work from pytest."""

import shlex
from argparse import Namespace
from dataclasses import dataclass

from bc_suite.findings import Advice, Finding, Option
from bc_suite.jobs.check import torch_flags
from bc_suite.readers.settings import RunSettings
from bc_suite.report.machine import describe


@dataclass(frozen=True)
class PytestWording:
    """For one archive, at `path` from where pytest was started."""

    pytest_options: Namespace
    settings: RunSettings
    path: str

    def describe(self, findings: list[Finding]) -> str:
        return describe(findings, self.next_step)

    def next_step(self, step: str) -> str:
        return step.worded(self._spelled) if isinstance(step, Advice) else step

    def _spelled(self, option: Option) -> str:
        """The plugin's option of that name, or else the whole command that has it."""
        if hasattr(self.pytest_options, "bc_suite_" + option.name.replace("-", "_")):
            return option.spelled("--bc-suite-")
        return f"{shlex.join(['bc-suite', 'check', self.path, *self._same_run()])} {option.spelled()}"

    def _same_run(self) -> list[str]:
        words = torch_flags(self.settings)
        flags = [
            ("--device", self.settings.device),
            ("--engine", self.settings.engine),
            ("--known-breaks", self.pytest_options.bc_suite_known_breaks),
        ]
        for flag, value in flags:
            if value:
                words += [flag, value]
        return words
