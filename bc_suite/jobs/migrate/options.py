"""What a migration can be asked to do differently."""

from dataclasses import dataclass

from bc_suite import releases
from bc_suite.files import StrPath
from bc_suite.findings import BcSuiteError
from bc_suite.readers import envs


@dataclass(frozen=True, kw_only=True)
class MigrateOptions:
    """`from_release` or `from_python` names the torch in production. Without `install`, no release is downloaded."""

    from_release: str | None = None
    from_python: StrPath | None = None
    install: bool = True

    def production(self) -> str:
        """The interpreter's path or the release in full, or nothing if neither is given."""
        if self.from_release and self.from_python:
            raise BcSuiteError("--from and --from-python both choose a torch; give only one")
        if self.from_python:
            return envs.choose_python(self.from_python)
        return releases.resolve(self.from_release) if self.from_release else ""
