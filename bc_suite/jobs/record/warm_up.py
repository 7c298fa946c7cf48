"""Keeping what the recording torch's optimiser does to later calls from being recorded as the module's state."""

from pathlib import Path

from msgspec.structs import replace

from bc_suite.findings import BcSuiteError, make
from bc_suite.golden.record import Conditions, Example, Golden
from bc_suite.jobs.record.recorder import Recorded, Recorder
from bc_suite.readers.gpus import DeviceFault
from bc_suite.steps.optimiser import TURN_IT_OFF


def _irregularities(golden: Golden) -> int:
    """The calls whose repeats differ, and the repeats that raise."""
    total = 0
    for call in golden.calls:
        for results in (call.results, call.no_grad_results):
            total += results.count(None)
        if len(call.results) > 1 or len(call.no_grad_results) > 1:
            total += 1
    return total


def without_its_marks(recorder: Recorder, path: Path, examples: list[Example], recorded: Recorded) -> Recorded:
    """A torch is then held to the results from before optimising, at every call, in the conditions that were asked."""
    golden = recorded.golden
    asked = golden.conditions or Conditions()
    if asked.unoptimised or not _irregularities(golden):
        return recorded
    try:
        plain = recorder.record(path, examples, tolerance=golden.tolerance, conditions=replace(asked, unoptimised=True))
    except DeviceFault:
        raise
    except BcSuiteError:
        return recorded
    if _irregularities(plain.golden) >= _irregularities(golden):
        return recorded
    message = (
        f"under torch {recorder.first.torch.build.release}, later calls raise or give other results unless the "
        "optimiser is off, so the results with it off were recorded"
    )
    note = make("optimiser-alters-calls", message, next_step=f"{TURN_IT_OFF}, and record with --no-optimiser.")
    return Recorded(replace(plain.golden, conditions=golden.conditions), plain.seen, [*plain.notes, note])
