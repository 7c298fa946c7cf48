"""`RunSettings`: which torch runs archives, and how."""

import re
from dataclasses import dataclass

from bc_suite.files import StrPath
from bc_suite.findings import BcSuiteError

DEFAULT_TIMEOUT = 120.0


@dataclass(frozen=True, kw_only=True)
class RunSettings:
    """What a front end's options say about running. Each field is named after its option.

    `torch` is a release and `python` an interpreter; with neither, the running one is used. `memory_cap` is in MiB.
    Without a `device` or a quantized `engine`, a golden's own or torch's default applies.
    """

    torch: str | None = None
    python: StrPath | None = None
    load_libraries: tuple[StrPath, ...] = ()
    imports: tuple[StrPath, ...] = ()
    timeout: float = DEFAULT_TIMEOUT
    memory_cap: int | None = None
    jobs: int | None = None
    device: str | None = None
    engine: str | None = None
    no_optimiser: bool = False

    def __post_init__(self) -> None:
        if not 0 < self.timeout < 1e9:
            raise BcSuiteError(f"the timeout must be a positive number of seconds, not {self.timeout}")
        if self.device is not None and not re.fullmatch(r"cpu|cuda(:\d{1,3})?", self.device):
            raise BcSuiteError(f"{self.device!r} is not a device", next_step="Write cpu, cuda or cuda:N.")
        if self.jobs is not None and self.jobs < 1:
            raise BcSuiteError(f"jobs must be at least 1, not {self.jobs}")

    @property
    def names_a_torch(self) -> bool:
        return self.torch is not None or self.python is not None

    @property
    def files(self) -> list[StrPath]:
        """The inputs that these settings name, which no output may replace."""
        return [*filter(None, [self.python]), *self.load_libraries, *self.imports]
