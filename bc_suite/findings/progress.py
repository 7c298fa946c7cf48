"""How a job says what it is doing, without printing."""

from collections.abc import Callable
from typing import NamedTuple


class Step(NamedTuple):
    """A progress report: a line of text, or a position in counted work when `total` is set."""

    text: str
    done: int = 0
    total: int = 0


Progress = Callable[[Step], None]


def quiet(step: Step) -> None:
    """The progress callback of callers that show none."""
