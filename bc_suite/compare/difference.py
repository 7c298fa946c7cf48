"""One way in which two values or results differ, before it is known what that means."""

from dataclasses import dataclass
from typing import Literal, NamedTuple

from bc_suite.findings import Finding, Severity
from bc_suite.findings.catalogue import KINDS
from bc_suite.golden.record import Tolerance

# What decides whether floats that are not identical match: a run in float64, their dtype's tolerance, that tolerance
# scaled down to a small output, or one that the user states.
Rule = Literal["float64", "tolerance", "scaled-tolerance", "stated-tolerance"]


class CallAt(NamedTuple):
    """A call's place in its golden, counted from 0."""

    example: int
    step: int


@dataclass(frozen=True)
class Difference:
    """One way in which a replay differs from its golden.

    `id` is its finding, and `subject` what differs, such as `output[0]`. `where` is the example, call and round that
    first show it, and `calls` are all that do. For floats, `rule` decided, and `needs` is a tolerance that would
    accept it as drift.
    """

    id: str
    subject: str
    message: str
    expected: str | None = None
    seen: str | None = None
    place: str | None = None
    needs: Tolerance | None = None
    where: str = ""
    rule: Rule | None = None
    calls: tuple[CallAt, ...] = ()

    @property
    def counts(self) -> bool:
        """Whether it fails a user's file. Few who run a model mind whether its output requires grad."""
        return KINDS[self.id].severity == "error" and self.id != "output-requires-grad"

    def finding(
        self,
        *,
        id: str | None = None,
        lead: str = "",
        cause: str = "",
        severity: Severity | None = None,
        next_step: str | None = None,
    ) -> Finding:
        kind = KINDS[id or self.id]
        return Finding(
            kind.id,
            severity or kind.severity,
            lead + self.message + (f" ({self.where})" if self.where else "") + cause,
            place=self.place,
            expected=self.expected,
            seen=self.seen,
            next_step=next_step or kind.next_step,
        )
