"""Doing without the repairs that a reader can't load, so that they don't hold up the others."""

from collections.abc import Callable
from contextlib import ExitStack

from bc_suite import releases
from bc_suite.changes.repair import Unloadable
from bc_suite.jobs.upgrade.plan import UpgradePlan
from bc_suite.jobs.upgrade.workbench import Workbench
from bc_suite.readers.observation import WorkerDied
from bc_suite.readers.reader import Reader
from bc_suite.steps.trial import Trial


def lesser_plan(
    bench: Workbench, failed: UpgradePlan, replan: Callable[[Unloadable], UpgradePlan]
) -> UpgradePlan | None:
    """A plan with those of the repairs of `failed` that load. None if they are not why it fails to."""
    release = releases.minor(bench.reader.build.version)
    optional = [change.id for change, since in failed.repaired.mended if change.effect != "load" or since > release]
    if not optional:
        return None
    left_out = frozenset(optional)
    best = replan(Unloadable(release, left_out))
    if not _loads(bench.reader, best):
        return None
    for change_id in optional:
        fuller = replan(Unloadable(release, left_out - {change_id}))
        if _loads(bench.reader, fuller):
            best = fuller
            left_out -= {change_id}
    return best


def _loads(reader: Reader, planned: UpgradePlan) -> bool:
    with ExitStack() as lifetime:
        model = planned.carry_out(Workbench(reader, None, lifetime))
        try:
            seen = Trial(reader.worker, model.path, planned.golden).observe([])
        except WorkerDied:
            return False
    return seen.load_error is None
