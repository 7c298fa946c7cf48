"""Why a method's inputs will not do."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Raised:
    """The call raised. `error` is torch's own text, whose lines and numbers lead the search."""

    error: str


@dataclass(frozen=True)
class Uninformative:
    """The call ran, but every output is empty or NaN."""


@dataclass(frozen=True)
class Unusable:
    """Anything else, such as a crash. `reason` is only for people to read."""

    reason: str


Rejection = Raised | Uninformative | Unusable
