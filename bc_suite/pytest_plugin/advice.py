"""Next steps are worded for the command line. This puts them in terms that work from pytest."""

import re
import shlex
from argparse import Namespace
from dataclasses import dataclass

from bc_suite.readers.settings import RunSettings

_NEXT_STEP = re.compile(r"Next: .*")
_COMMAND = re.compile(r"bc-suite [a-z]+ ")
_FLAG = re.compile(r"--[a-z][a-z-]+")


@dataclass(frozen=True)
class Advice:
    """For one archive, at `path` from where pytest was started."""

    option: Namespace
    settings: RunSettings
    path: str

    def reworded(self, text: str) -> str:
        return _NEXT_STEP.sub(self._step, text)

    def _step(self, step: re.Match[str]) -> str:
        return step[0] if _COMMAND.search(step[0]) else _FLAG.sub(self._flag, step[0])

    def _flag(self, match: re.Match[str]) -> str:
        """The plugin's option of that name, or else the whole command that has the flag."""
        flag = match[0]
        if hasattr(self.option, "bc_suite_" + flag[2:].replace("-", "_")):
            return f"--bc-suite-{flag[2:]}"
        if flag == "--accept-graphs":
            return shlex.join(["bc-suite", "check", self.path, *self._same_torch(), flag])
        if flag == "--force":
            return f"bc-suite record {shlex.quote(self.path)} --input ... --force"
        if flag == "--installer":
            return "bc-suite envs add RELEASE --installer"
        return flag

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
        return [word for flag, value in flags if value for word in (flag, str(value))]
