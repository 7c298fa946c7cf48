"""Where the marks of a plot of errors go: calls from left to right, and their errors on a scale of powers of ten."""

import math
from dataclasses import dataclass
from typing import Literal, NamedTuple

from bc_suite.compare.figures import Figures, OutputFigures

_MOST_TICKS = 6
# In percent of the height. Zero has no place on such a scale, and gets a line of its own below it.
_LOWEST, _ZERO = 84, 100


class Dot(NamedTuple):
    """`x` and `y` are in percent, so that the plot fits any width without shrinking its text."""

    x: float
    y: float
    kind: Literal["allowed", "differs"]
    changes_top_class: bool


class Tick(NamedTuple):
    y: float
    label: str


@dataclass(frozen=True)
class ErrorPlot:
    """`unplotted` counts the calls that gave no values to compare."""

    dots: list[Dot]
    ticks: list[Tick]
    unplotted: int


def error_plot(output: OutputFigures, figures: Figures) -> ErrorPlot:
    powers = _powers([error for error in output.errors if error])

    def height(power: float) -> float:
        return round(_LOWEST * (powers[-1] - power) / (powers[-1] - powers[0]), 1)

    dots = []
    for number, error in enumerate(output.errors):
        if error is not None:
            x = round(100 * (number + 0.5) / figures.calls, 2)
            y = height(math.log10(error)) if error else _ZERO
            dots.append(Dot(x, y, "differs" if figures.fails[number] else "allowed", output.top_changes[number]))
    # The few that matter are drawn last, above the many.
    dots.sort(key=lambda dot: (dot.changes_top_class, dot.kind == "differs"))
    ticks = [Tick(height(power), _label(power)) for power in powers]
    return ErrorPlot(dots, [*ticks, Tick(_ZERO, "0")], figures.calls - len(dots))


def _powers(errors: list[float]) -> range:
    """At least two, at even steps, around all of the errors."""
    low = math.floor(math.log10(min(errors, default=1)))
    high = math.floor(math.log10(max(errors, default=1))) + 1
    step = math.ceil((high - low) / (_MOST_TICKS - 1))
    return range(low, high + step, step)


def _label(power: int) -> str:
    return f"{10.0**power:g}" if -3 <= power <= 3 else f"1e{power}"
