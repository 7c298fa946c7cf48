"""Guessed calls, and their inputs as `record` takes them."""

import math
from dataclasses import dataclass

MOST_ELEMENTS = 1 << 21
# TOML has no null.
NOTHING = "None"


@dataclass(frozen=True)
class Drawn:
    """A tensor that is yet to be drawn. As a string it is a spec, such as `int64[1,16]=0..70`."""

    dtype: str
    shape: tuple[int, ...]
    fill: str = ""

    @property
    def is_sound(self) -> bool:
        return min(self.shape, default=0) >= 0 and math.prod(self.shape) <= MOST_ELEMENTS

    def __str__(self) -> str:
        spec = f"{self.dtype}[{','.join(map(str, self.shape))}]"
        return f"{spec}={self.fill}" if self.fill else spec


@dataclass(frozen=True)
class GuessedCall:
    """Each input is a `Drawn`, a plain value, or a list or dict of these."""

    method: str
    inputs: list[object]

    @property
    def written(self) -> list[object]:
        return written(self.inputs)


# Calls that share one load.
GuessedExample = list[GuessedCall]


def written(inputs: list[object]) -> list[object]:
    return list(map(_written, inputs))


def _written(value: object) -> object:
    match value:
        case Drawn():
            return str(value)
        case list():
            return written(value)
        case dict():
            return {key: _written(item) for key, item in value.items()}
    return value
