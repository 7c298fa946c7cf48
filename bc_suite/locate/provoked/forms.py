"""Making up the form of a call's operands: the shapes and dtypes of its tensors, and its other values."""

import itertools
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from math import prod
from typing import NamedTuple

from bc_suite.locate.provoked.specimens import Operand, Specimen
from bc_suite.script import types
from bc_suite.script.constants import VARIABLE
from bc_suite.script.traits import Traits

INDEX_ROLES = ("index", "indices", "offsets", "repeats")
_MASK_ROLES = ("mask", "condition")
_VECTOR_ROLES = ("bias", "running_mean", "running_var", "window", "offsets")
_RANKS = (2, 4, 3, 1, 5)
_WIDTH = 3
_MOST_ELEMENTS = 2500
# Kernels take other paths for long rows and even widths.
_LONG_ROW = 37
_LONG_VECTOR = 301
_PLAIN_BY_ROLE: dict[str, tuple[object, ...]] = {"dtype": (6,), "layout": (0,), "memory_format": (0,), "step": (1,)}
_PLAIN: dict[str, tuple[object, ...]] = {
    "int": (_WIDTH, 1, 0, 2),
    "number": (2.5, 2),
    "float": (0.5, 2.0),
    "bool": (False, True),
    "Device": ("cpu",),
    "List[int]": ((_WIDTH,) * 2, (1, 1), (_WIDTH,), (-1,), (1,), (_WIDTH,) * 3, (1, 1, 1), (1, 1, 1, 1)),
    "List[float]": ((2.0, 2.0), (2.0,), (2.0, 2.0, 2.0)),
}


class TensorForm(NamedTuple):
    dtype: str
    shape: tuple[int, ...]


# For each operand, a TensorForm or a plain value.
Form = tuple[object, ...]


class _Free(NamedTuple):
    """A tensor whose rank is `rank`, or else `fewer` than the common one."""

    dtype: str
    rank: int | None = None
    fewer: int = 0


@dataclass(frozen=True)
class Sketch:
    """A form, by the choices that make it. Each dimension is `width` long, but for a last one of `row`."""

    rank: int
    width: int
    choices: tuple[object, ...]
    row: int | None = None

    @property
    def form(self) -> Form:
        return tuple(self._tensor(choice) if isinstance(choice, _Free) else choice for choice in self.choices)

    @property
    def is_small(self) -> bool:
        return all(prod(part.shape) <= _MOST_ELEMENTS for part in self.form if isinstance(part, TensorForm))

    def _tensor(self, free: _Free) -> TensorForm:
        rank = max(self.rank - free.fewer, 0) if free.rank is None else free.rank
        shape = [self.width] * rank
        if self.row and shape:
            shape[-1] = self.row
        return TensorForm(free.dtype, tuple(shape))

    def with_choice(self, position: int, choice: object) -> "Sketch":
        return replace(self, choices=(*self.choices[:position], choice, *self.choices[position + 1 :]))


class Sketcher:
    """For one specimen. `mask` is the dtype that comparisons gave in the old release."""

    def __init__(self, specimen: Specimen, mask: str) -> None:
        self._specimen = specimen
        self._mask = mask

    def guesses(self) -> Iterator[Sketch]:
        """The likeliest first."""
        axes: list[Sequence[object]] = [self._sizes(), *map(self._choices, self._specimen.operands)]
        for size, *choices in _nearest_first(axes):
            rank, width = size  # type: ignore[misc]
            sketch = Sketch(rank, width, tuple(choices))  # type: ignore[has-type]
            if sketch.is_small:
                yield sketch

    def reshaped(self, sketch: Sketch) -> list[Sketch]:
        """Others with its dtypes. The model may never make them, so they only count where both releases run them."""
        others = [replace(sketch, row=_LONG_ROW), replace(sketch, width=4), replace(sketch, width=7)]
        others.append(replace(sketch, rank=1, width=_LONG_VECTOR))
        others += [replace(sketch, rank=rank) for rank in _RANKS[:3]]
        for position, operand in enumerate(self._specimen.operands):
            if not operand.is_tensor:
                others += [sketch.with_choice(position, choice) for choice in self._choices(operand)[:4]]
        return _distinct([other for other in others if other.is_small], sketch)

    def retyped(self, sketch: Sketch) -> list[Sketch]:
        """Others with its shapes: each tensor in turn with another dtype that it can have, and then all as integers."""
        others = []
        whole = sketch
        for position, (operand, choice) in enumerate(zip(self._specimen.operands, sketch.choices, strict=True)):
            if isinstance(choice, _Free):
                dtypes = self._dtypes(operand)
                others += [sketch.with_choice(position, choice._replace(dtype=dtype)) for dtype in dtypes]
                if choice.dtype == "float32" and "int64" in dtypes:
                    whole = whole.with_choice(position, choice._replace(dtype="int64"))
        return _distinct([*others, whole], sketch)

    def _sizes(self) -> list[tuple[int, int]]:
        """Ranks and widths. An operator such as `conv2d` says its rank, and a literal may be the width."""
        named = re.search(r"([123])d", self._specimen.written.operator)
        ranks = dict.fromkeys([int(named[1]) + 2, *_RANKS] if named else _RANKS)
        sizes = [(rank, _WIDTH) for rank in ranks]
        widths = [number for number in self._specimen.literals if isinstance(number, int) and number > 1]
        for width in [*sorted(widths, reverse=True)[:2], 8]:
            sizes += [(rank, width) for rank in ranks if width**rank <= _MOST_ELEMENTS]
        return list(dict.fromkeys(sizes))

    def _choices(self, operand: Operand) -> list[object]:
        if not operand.is_tensor:
            return _plain_choices(operand)
        dtypes = self._dtypes(operand)
        rank = operand.rank
        if rank is None and Traits.DATA not in operand.traits:
            rank = 0
        if rank is not None:
            return [_Free(dtype, rank) for dtype in dtypes]
        if operand.role in _VECTOR_ROLES:
            return [_Free(dtype, 1) for dtype in dtypes]
        choices: list[object] = [_Free(dtype) for dtype in dtypes]
        if operand.role not in ("self", "input"):
            choices += [_Free(dtype, 1) for dtype in dtypes] + [_Free(dtype, fewer=1) for dtype in dtypes]
        return choices

    def _dtypes(self, operand: Operand) -> list[str]:
        traits = operand.traits
        is_open = Traits.ANY_DTYPE in traits
        if operand.role in _MASK_ROLES:
            return ["uint8"] if traits & Traits.DTYPE == Traits.BYTE else [self._mask]
        dtypes = []
        if operand.role not in INDEX_ROLES and (is_open or Traits.FLOAT in traits):
            dtypes.append("float32")
        if is_open or Traits.INTEGER in traits:
            dtypes.append("int64")
        if Traits.BOOL in traits:
            dtypes.append(self._mask)
        if Traits.BYTE in traits:
            dtypes.append("uint8")
        if Traits.COMPLEX in traits:
            dtypes.append("complex64")
        return dtypes or ["float32"]


def _plain_choices(operand: Operand) -> list[object]:
    """The constants that reach it, and some of our own if other values can."""
    choices = sorted(operand.constants - {VARIABLE}, key=repr)
    if VARIABLE in operand.constants:
        choices += _PLAIN_BY_ROLE.get(operand.role) or _PLAIN.get(str(operand.type.required), ())
        if operand.type != operand.type.required and operand.type != types.NONE:
            choices.append(None)
    return choices


def _nearest_first(axes: list[Sequence[object]]) -> Iterator[list[object]]:
    """Every way to take one item from each axis. The first axis varies fastest, and then few others at once."""
    first, *others = axes
    if not all(others):
        return
    for departures in range(len(others) + 1):
        for varied in itertools.combinations(range(len(others)), departures):
            options = [axis[1:] if number in varied else axis[:1] for number, axis in enumerate(others)]
            for rest in itertools.product(*options):
                for head in first:
                    yield [head, *rest]


def _distinct(sketches: list[Sketch], besides: Sketch) -> list[Sketch]:
    by_form = {sketch.form: sketch for sketch in sketches}
    by_form.pop(besides.form, None)
    return list(by_form.values())
