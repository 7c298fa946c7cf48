"""`RunSettings`: which torch runs archives, and how."""

from dataclasses import dataclass

from bc_suite.files import StrPath
from bc_suite.findings import BcSuiteError

DEFAULT_TIMEOUT = 120.0


@dataclass(frozen=True, kw_only=True)
class RunSettings:
    """What a front end's options say about running. Each field is named after its option.

    `torch` is a release and `python` an interpreter; with neither, the running one is used. `memory_cap` is in MiB.
    """

    torch: str | None = None
    python: StrPath | None = None
    load_libraries: tuple[StrPath, ...] = ()
    imports: tuple[StrPath, ...] = ()
    timeout: float = DEFAULT_TIMEOUT
    memory_cap: int | None = None
    jobs: int | None = None

    def __post_init__(self) -> None:
        if not 0 < self.timeout < 1e9:
            raise BcSuiteError(f"the timeout must be a positive number of seconds, not {self.timeout}")
        if self.jobs is not None and self.jobs < 1:
            raise BcSuiteError(f"jobs must be at least 1, not {self.jobs}")

    @property
    def files(self) -> list[StrPath]:
        """The inputs that these settings name, which no output may replace."""
        return [*filter(None, [self.python]), *self.load_libraries, *self.imports]
