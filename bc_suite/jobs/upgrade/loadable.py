"""Doing without the repairs that a reader can't load, so that they don't hold up the others."""

from collections.abc import Callable
from contextlib import ExitStack

from bc_suite import releases
from bc_suite.changes.provenance import AlikeCalls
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

    def loads(left_out: Unloadable) -> bool:
        return _loads(bench.reader, replan(left_out))

    release = releases.minor(bench.reader.build.version)
    optional = [change.id for change, since in failed.repaired.mended if change.effect != "load" or since > release]
    if not optional:
        return None
    left_out = Unloadable(release, frozenset(optional))
    if not loads(left_out):
        return None
    for change_id in optional:
        calls = sorted(alike for alike in failed.repaired.mended_calls if alike.change == change_id)
        left_out = _with_change(left_out, change_id, calls, loads)
    return replan(left_out)


def _with_change(
    left_out: Unloadable, change_id: str, calls: list[AlikeCalls], loads: Callable[[Unloadable], bool]
) -> Unloadable:
    """What must stay out once a change's repairs are put back: all at once if they load, or else form by form."""
    whole = left_out._replace(ids=left_out.ids - {change_id})
    if loads(whole):
        return whole
    if len(calls) == 1:
        return left_out
    refused = whole.calls.union(calls)
    for alike in calls:
        if loads(whole._replace(calls=refused - {alike})):
            refused -= {alike}
    return left_out if refused.issuperset(calls) else whole._replace(calls=refused)


def _loads(reader: Reader, planned: UpgradePlan) -> bool:
    with ExitStack() as lifetime:
        model = planned.carry_out(Workbench(reader, None, lifetime))
        try:
            seen = Trial(reader.worker, model.path, planned.golden).observe([])
        except WorkerDied:
            return False
    return seen.load_error is None
