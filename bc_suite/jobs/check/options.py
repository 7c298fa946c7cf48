"""What a check can be asked to do differently."""

from dataclasses import dataclass, field

from bc_suite.files import StrPath
from bc_suite.findings import BcSuiteError
from bc_suite.findings.catalogue.replacement import DOUBTS
from bc_suite.golden.record import Tolerance
from bc_suite.known_breaks import KnownBreaks


@dataclass(frozen=True, kw_only=True)
class CheckOptions:
    """Each field is named after its option. `known_breaks` are the user's, beside those of each corpus.

    `from_release` or `from_python` chooses a base build, whose results then take the place of the goldens'.
    A `replacement` is held to one archive's golden, and `accept` has the ids of the doubts that it is excused.
    """

    known_breaks: KnownBreaks = field(default_factory=KnownBreaks)
    accept_graphs: bool = False
    freeze_results: bool = False
    require_accelerator: bool = False
    strict: bool = False
    load_only: bool = False
    round_trip: bool = False
    tolerance: Tolerance | None = None
    from_release: str | None = None
    from_python: StrPath | None = None
    replacement: StrPath | None = None
    accept: tuple[str, ...] = ()

    @property
    def has_base(self) -> bool:
        return self.from_release is not None or self.from_python is not None

    def __post_init__(self) -> None:
        if self.from_release is not None and self.from_python is not None:
            raise BcSuiteError("--from and --from-python both choose the base build; give only one")
        if self.has_base and not (self.from_release or self.from_python):
            raise BcSuiteError("the base build's name is empty")
        if self.has_base and self.accept_graphs:
            raise BcSuiteError("two builds are compared without snapshots, so --accept-graphs has none to replace")
        if self.freeze_results and (self.has_base or self.load_only):
            raise BcSuiteError("--freeze-results needs the goldens, so it can't be mixed with --from or --load-only")
        if self.load_only and (self.strict or self.accept_graphs or self.tolerance):
            message = "--load-only compares nothing, so it can't be mixed with --strict, --accept-graphs or a tolerance"
            raise BcSuiteError(message)
        self._refuse_misuse_of_replacement()

    def _refuse_misuse_of_replacement(self) -> None:
        doubts = [kind.id for kind in DOUBTS]
        for id in self.accept:
            if id not in doubts:
                raise BcSuiteError(f"{id!r} can't be accepted; --accept takes {', '.join(doubts)}")
        if self.replacement is None:
            if self.accept:
                raise BcSuiteError("--accept answers a doubt about a replacement, so it needs --replacement")
            return
        others = {
            "--from": self.has_base,
            "--load-only": self.load_only,
            "--round-trip": self.round_trip,
            "--accept-graphs": self.accept_graphs,
            "--freeze-results": self.freeze_results,
            "--known-breaks": self.known_breaks.path is not None,
        }
        for option, is_given in others.items():
            if is_given:
                raise BcSuiteError(
                    f"--replacement compares only outputs with a golden, so it can't be mixed with {option}"
                )
