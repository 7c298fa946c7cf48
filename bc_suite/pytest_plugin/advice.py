"""Next steps in terms that work from pytest."""

import shlex
from argparse import Namespace
from dataclasses import dataclass

from bc_suite.findings import Advice, Finding, Option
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
        return f"{shlex.join(['bc-suite', 'check', self.path, *self._same_torch()])} {option.spelled()}"

    def _same_torch(self) -> list[str]:
        settings = self.settings
        flags = [
            ("--torch", settings.torch),
            ("--python", settings.python),
            ("--device", settings.device),
            ("--engine", settings.engine),
            *(("--load-library", library) for library in settings.load_libraries),
            *(("--import", module) for module in settings.imports),
        ]
        words = []
        for flag, value in flags:
            if value:
                words += [flag, str(value)]
        return words
