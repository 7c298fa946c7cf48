"""The levels of a mix's factors. One that is listed more often is drawn more often."""

from enum import Enum, auto
from typing import NamedTuple

from bc_suite.golden.drawing import HALF_DTYPES
from bc_suite.readers.workers import Worker
from generators.operators import invariants
from generators.operators.samples import Sample
from generators.paths import layouts, trials
from generators.paths.backward import Backward
from generators.paths.layouts import Layout
from generators.paths.operands import operands_of, with_dtypes
from generators.paths.shaping import Form
from generators.paths.views import View


class Dtypes(NamedTuple):
    """Of the first operand that is data, of the other data, and of positions."""

    first: str
    others: str
    positions: str = "int64"

    def for_each_operand(self, sample: Sample) -> list[str]:
        chosen = []
        has_first = False
        for operand in operands_of(sample):
            if operand.is_data:
                chosen.append(self.others if has_first else self.first)
                has_first = True
            else:
                chosen.append(self.positions if operand.tensor.dtype == "int64" else operand.tensor.dtype)
        return chosen


def _alike(*dtypes: str) -> list[Dtypes]:
    return [Dtypes(dtype, dtype) for dtype in dtypes]


_USUAL_DTYPES = (
    *_alike(*["float32"] * 8, *["float64", "complex64", "int64", "uint8", *HALF_DTYPES] * 2),
    *(Dtypes(dtype, "float32") for dtype in HALF_DTYPES),
    *[Dtypes("float32", "float32", positions="int32")] * 2,
)
_OTHER_DTYPES = (
    *_alike("bool", "bool", "int32", "int32", "int8", "int16", "complex128"),
    Dtypes("int64", "float32"),
    Dtypes("float32", "int64"),
    Dtypes("float32", "float64"),
    Dtypes("float32", "bool"),
    Dtypes("uint8", "int8"),
    Dtypes("int32", "int64"),
    Dtypes("complex64", "float32"),
)


def accepted_dtypes(worker: Worker, sample: Sample) -> list[Dtypes]:
    """A level that gives the same call as a simpler one is left out."""
    offered = _USUAL_DTYPES + (_OTHER_DTYPES if invariants.takes_any_value(sample.schema) else ())
    levels: dict[tuple[str, ...], Dtypes] = {}
    for dtypes in sorted(offered, key=lambda each: each.first != each.others):
        levels.setdefault(tuple(dtypes.for_each_operand(sample)), dtypes)
    outcomes = trials.run_samples(worker, [with_dtypes(sample, each) for each in levels])
    accepted = [dtypes for dtypes, outcome in zip(levels.values(), outcomes, strict=True) if outcome.error is None]
    return [dtypes for dtypes in offered if dtypes in accepted]


class Reach(Enum):
    """Which operands get a layout, or unusual numbers."""

    ALL = auto()
    ONE = auto()


FORMS = (
    *[Form.KEPT] * 3,
    *[Form.FREE] * 6,
    *[Form.LONG] * 4,
    *[Form.EMPTY, Form.BROADCAST, Form.MORE_DIMENSIONS] * 2,
    Form.PARALLEL,
    Form.SCALARS,
    Form.ONE_SCALAR,
)
LAYOUTS: tuple[Layout | None, ...] = (
    *[None] * 6,
    layouts.transposed,
    layouts.by_columns,
    *map(layouts.permuted, range(3)),
    layouts.with_gaps,
    layouts.sliced(-1),
    layouts.sliced(1),
    layouts.sliced(-2, layouts.by_columns),
    layouts.with_odd_ones,
)
LAYOUTS_OF_IMAGES = (*LAYOUTS, *[layouts.as_image] * 7, layouts.sliced(1, layouts.as_image))
# Each view and each use of a result makes a method of its own, which costs far more than a call does.
VIEWS = (
    *[None] * 18,
    *[View.ONE_COLUMN_REPEATED, View.ONE_ROW_REPEATED] * 2,
    View.OVERLAPPING,
    View.OFFSET,
    View.NEGATED,
)
VIEWS_OF_COMPLEX = (None, None, View.CONJUGATED)
BACKWARDS = (*[Backward.NONE] * 8, *[Backward.ALL] * 8, Backward.NOT_FIRST, Backward.EXPANDED, Backward.TRANSPOSED)
# How many of a mode's arguments get another value.
CHANGES = (0, 0, 0, 1, 1, 2, 3)
