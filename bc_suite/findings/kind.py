"""What the catalogue declares about one finding id."""

from dataclasses import dataclass
from typing import Literal

Severity = Literal["error", "warning", "note"]


@dataclass(frozen=True)
class FindingKind:
    """One id, with its usual severity and next step.

    As an error it makes the verdict `verdict`. One that is not `about_torch` lies in the files or the machine,
    so no reader is too old for it.
    """

    id: str
    severity: Severity
    meaning: str
    next_step: str | None = None
    verdict: Literal["fail", "unchecked"] = "fail"
    about_torch: bool = True
