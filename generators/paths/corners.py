"""Each mode of a call at its degenerate sizes, where a loop makes no turn or one and a shortcut is taken."""

from collections.abc import Iterator

from generators.operators import invariants
from generators.operators.samples import Sample
from generators.paths import backward, growth, styles
from generators.paths.backward import Backward
from generators.paths.operands import Style, filled
from generators.paths.shaping import Shaped, Shaper
from generators.paths.trials import Wish

# So many modes get every corner, and the others only those that are empty.
_MAIN_MODES = 3


def _wish(mode: Sample, shaped: Shaped, among: tuple[Style, ...] = styles.OF_MIXES) -> Wish:
    dtype = "float64" if invariants.is_by_lapack(mode.schema) else None  # Its gradients are sure in no other.
    way_back = Backward.ALL if backward.is_sure(mode, dtype or "float32", None) else Backward.NONE
    resized = growth.with_sizes(mode, shaped.sizes)
    for style in among:
        yield from backward.calls(filled(resized, style, dtype, shaped.shapes), way_back)


def wishes(shapers: list[Shaper]) -> Iterator[Wish]:
    """There is a shaper for each mode."""
    for position, shaper in enumerate(shapers):
        mode = shaper.sample
        if growth.leader_of(mode) is None:
            continue
        for shaped in (*shaper.with_each_at(0), shaper.in_batch(0)):
            yield _wish(mode, shaped, (styles.usual,))
        if styles.zeros in styles.unusual(mode) and invariants.is_by_lapack(mode.schema):
            for shaped in (shaper.with_all_at(1), shaper.in_batch(2)):
                yield _wish(mode, shaped, (styles.zeros,))
        yield _wish(mode, shaper.with_all_at(1))
        if position < _MAIN_MODES:
            for shaped in (*shaper.with_each_at(1), *shaper.with_each_in_batch(0), *shaper.with_each_in_batch(2)):
                yield _wish(mode, shaped)
