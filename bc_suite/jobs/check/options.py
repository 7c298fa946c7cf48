"""What a check can be asked to do differently."""

from dataclasses import dataclass, field

from bc_suite.findings import BcSuiteError
from bc_suite.golden.record import Tolerance
from bc_suite.known_breaks import KnownBreaks


@dataclass(frozen=True, kw_only=True)
class CheckOptions:
    """Each field is named after its option. `known_breaks` are the user's, beside those of each corpus."""

    known_breaks: KnownBreaks = field(default_factory=KnownBreaks)
    accept_graphs: bool = False
    require_accelerator: bool = False
    strict: bool = False
    load_only: bool = False
    round_trip: bool = False
    tolerance: Tolerance | None = None

    def __post_init__(self) -> None:
        if self.load_only and (self.strict or self.accept_graphs or self.tolerance):
            message = "--load-only compares nothing, so it can't be mixed with --strict, --accept-graphs or a tolerance"
            raise BcSuiteError(message)
