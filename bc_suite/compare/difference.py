"""One way in which two values or results differ, before it is known what that means."""

from dataclasses import dataclass

from bc_suite.findings import Finding, Severity
from bc_suite.findings.catalogue import KINDS
from bc_suite.golden.record import Tolerance


@dataclass(frozen=True)
class Difference:
    """`id` is its finding, between a golden and a replay. `subject` is what differs, such as `output[0]`.

    `needs` is a tolerance that would accept it as drift, and `where` the example, call and round that first show it.
    """

    id: str
    subject: str
    message: str
    expected: str | None = None
    seen: str | None = None
    place: str | None = None
    needs: Tolerance | None = None
    where: str = ""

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
