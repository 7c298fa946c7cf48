"""One way in which two values or results differ, before it is known what that means."""

from dataclasses import dataclass

from bc_suite.findings import Finding, make


@dataclass(frozen=True)
class Difference:
    """`id` is its finding, between a golden and a replay. `subject` is what differs, such as `output[0]`."""

    id: str
    subject: str
    message: str
    expected: str | None = None
    seen: str | None = None
    place: str | None = None

    def finding(self, *, id: str | None = None, lead: str = "", where: str = "") -> Finding:
        message = f"{lead}{self.message} ({where})" if where else lead + self.message
        return make(id or self.id, message, place=self.place, expected=self.expected, seen=self.seen)
