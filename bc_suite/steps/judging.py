"""Judging a replay by its golden, with a second replay in float64 where that can tell more."""

import dataclasses
from typing import NamedTuple

from bc_suite.compare import runs
from bc_suite.compare.difference import Difference, Rule
from bc_suite.compare.outputs import Comparison
from bc_suite.golden.record import Golden
from bc_suite.readers.observation import Observation
from bc_suite.readers.replay import Replay
from bc_suite.readers.workers import Worker
from bc_suite.steps import float64


class Judgement(NamedTuple):
    """How a replay differs from its golden. `rules` decided on the floats that were not identical, if any."""

    differences: list[Difference]
    rules: frozenset[Rule] = frozenset()


def judge(worker: Worker, replay: Replay, golden: Golden, seen: Observation, comparison: Comparison) -> Judgement:
    """`seen` is what the worker gave for the replay."""
    judgement = _as_seen(golden, seen, comparison)
    if not (judgement.rules and comparison.floats.heeds_float64):
        return judgement
    # A golden without float64 keeps its tolerance, but a small output, or another device's, may fail for noise alone.
    failed_by = {difference.rule for difference in judgement.differences if difference.rule}
    if golden.has_float64 or "scaled-tolerance" in failed_by or (failed_by and comparison.across_devices):
        return _as_seen(golden, float64.beside(worker, replay, seen), comparison)
    return judgement


def _as_seen(golden: Golden, seen: Observation, comparison: Comparison) -> Judgement:
    comparison = dataclasses.replace(comparison, applied=set())
    differences = runs.differences(golden, seen, comparison)
    return Judgement(differences, frozenset(comparison.applied))
