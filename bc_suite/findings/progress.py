"""How a job says what it is doing, without printing."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Literal, NamedTuple


class Step(NamedTuple):
    """A progress report: a line of text, or a position in counted work when `total` is set.

    With `stage`, the text names a part of the work, which is worth showing only while it lasts.
    """

    text: str
    done: int = 0
    total: int = 0
    stage: Literal["begins", "ends"] | None = None


Progress = Callable[[Step], None]


def quiet(step: Step) -> None:
    """The progress callback of callers that show none."""


@contextmanager
def during(progress: Progress, text: str) -> Iterator[None]:
    """Names the work of a block."""
    progress(Step(text, stage="begins"))
    try:
        yield
    finally:
        progress(Step(text, stage="ends"))
