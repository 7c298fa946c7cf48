"""What locating gives."""

from dataclasses import dataclass, field

from bc_suite.compare.difference import Difference
from bc_suite.findings import Verdict


@dataclass(frozen=True)
class CallPlace:
    """A call in an archive. `module` is the path of the one whose method makes it, unless others share that code."""

    operator: str
    file: str
    line: int
    text: str
    module: str | None


@dataclass
class ChangedCall:
    """A call that differs, as it was first seen to: at the `visit`th time that `occasion` made it.

    `spelled` is the call with the names that `operands` has. It differs in `failures` of all its `visits`.
    `callers` led to it, and are innermost first.
    """

    place: CallPlace
    callers: list[CallPlace]
    difference: str
    old: str | None
    new: str | None
    spelled: str
    operands: dict[str, str]
    occasion: str
    visit: int
    repro: str | None
    failures: int = 1
    visits: int = 1


@dataclass(frozen=True)
class PassedOver:
    """A call whose values were not compared. `why` completes "it ..."."""

    place: CallPlace
    why: str


@dataclass(frozen=True)
class OptimiserChange:
    """With the optimiser off, the two releases agree. It is the new one's that matters, unless `is_old`."""

    is_old: bool
    difference: str


@dataclass(frozen=True)
class LoaderChange:
    what: str
    place: str | None = None
    detail: str | None = None


@dataclass(frozen=True)
class Doubt:
    """Why it can't be told. `calls` are those that may hide the change."""

    why: str
    next_step: str | None = None
    calls: tuple[PassedOver, ...] = ()
    difference: Difference | None = None


@dataclass(frozen=True)
class Location:
    """What changed between the releases `old` and `new`: some calls, or else at most one other cause.

    `compared` counts the calls made under both, `rounded` those that differ only by rounding, and `arbitrary` are
    those for which any values are right. A doubt beside changed calls says that there may be more.
    """

    old: str
    new: str
    changed: list[ChangedCall] = field(default_factory=list)
    cause: OptimiserChange | LoaderChange | None = None
    doubts: list[Doubt] = field(default_factory=list)
    compared: int = 0
    rounded: int = 0
    arbitrary: list[PassedOver] = field(default_factory=list)

    @property
    def verdict(self) -> Verdict:
        if self.changed or self.cause:
            return "fail"
        return "unchecked" if self.doubts else "pass"
