"""Each mode of a call at its degenerate sizes, where a loop makes no turn or one and a shortcut is taken."""

from collections.abc import Iterator

from bc_suite.readers.workers import Worker
from generators.operators import invariants
from generators.operators.samples import Sample, has_out
from generators.paths import backward, growth, positions, styles, trials
from generators.paths.operands import Style, filled
from generators.paths.shaping import Shaped, Shaper
from generators.paths.trials import Wish

# So many modes get every corner, and the others only those that are empty.
_MAIN_MODES = 3


def _wish(mode: Sample, shaped: Shaped, among: tuple[Style, ...] = styles.OF_MIXES) -> Wish:
    return backward.in_a_sure_dtype(growth.with_sizes(mode, shaped.sizes), among, shaped.shapes)


def shortcuts(worker: Worker, shaper: Shaper) -> list[Sample]:
    """The calls that run with no dimensions, or with one of them empty."""
    mode = shaper.sample
    if growth.leader_of(mode) is None or has_out(mode.schema):
        return []
    samples = []
    for shaped in (shaper.as_scalars(), *shaper.with_each_at(0)):
        resized = filled(growth.with_sizes(mode, shaped.sizes), styles.unit, shapes=shaped.shapes)
        samples.append(positions.at_start(resized))
    outcomes = trials.run_samples(worker, samples)
    return [sample for sample, outcome in zip(samples, outcomes, strict=True) if outcome.error is None]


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
