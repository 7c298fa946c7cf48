"""What a check can be asked to do differently."""

from dataclasses import dataclass, field

from bc_suite.golden.record import Tolerance
from bc_suite.known_breaks import KnownBreaks


@dataclass(frozen=True, kw_only=True)
class CheckOptions:
    """Each field is named after its option. `known_breaks` are the user's, beside those of each corpus."""

    known_breaks: KnownBreaks = field(default_factory=KnownBreaks)
    accept_graphs: bool = False
    require_accelerator: bool = False
    strict: bool = False
    round_trip: bool = False
    tolerance: Tolerance | None = None
