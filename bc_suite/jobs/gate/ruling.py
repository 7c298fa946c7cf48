"""What the gate has found about one changed schema."""

from dataclasses import dataclass, field

from bc_suite.findings import Finding, Severity, errors
from bc_suite.findings.catalogue import KINDS
from bc_suite.schemas.difference import SchemaChange
from bc_suite.schemas.schema import Schema


def about(
    operator: str | None,
    id: str,
    message: str,
    *,
    severity: Severity | None = None,
    old: Schema | None = None,
    new: Schema | None = None,
    detail: str | None = None,
    next_step: str | None = None,
) -> Finding:
    """A finding on an operator, with the catalogue's severity and next step unless others are given."""
    return Finding(
        id,
        severity or KINDS[id].severity,
        message,
        expected=str(old) if old else None,
        seen=str(new) if new else None,
        detail=detail,
        next_step=next_step or KINDS[id].next_step,
        operator=operator,
    )


def public_first(name: str | None) -> tuple[bool, str]:
    """A sort key for operators, so that a report's first example is one that people know."""
    return "::_" in f"::{name}", name or ""


@dataclass
class SchemaRuling:
    """The findings on one change, with the numbers of witnesses that the candidate accepted and rejected."""

    change: SchemaChange
    findings: list[Finding] = field(default_factory=list)
    accepted: int = 0
    rejected: int = 0

    @property
    def failed(self) -> bool:
        return bool(errors(self.findings))

    def has(self, id: str) -> bool:
        return any(finding.id == id for finding in self.findings)

    def add(
        self,
        id: str,
        message: str,
        *,
        severity: Severity | None = None,
        new: Schema | None = None,
        detail: str | None = None,
        next_step: str | None = None,
    ) -> None:
        """Several witnesses may show the same thing, which is said once."""
        if any((finding.id, finding.message) == (id, message) for finding in self.findings):
            return
        old, new = self.change.old, new or self.change.new
        self.findings.append(
            about(old.full_name, id, message, severity=severity, old=old, new=new, detail=detail, next_step=next_step)
        )
