"""Turning replays under a trusted torch into a golden, unless they vary."""

import dataclasses
from dataclasses import KW_ONLY, dataclass
from pathlib import Path
from typing import NamedTuple

from msgspec.structs import replace

from bc_suite import files
from bc_suite.compare import runs
from bc_suite.compare.difference import Difference
from bc_suite.compare.outputs import Comparison
from bc_suite.findings import BcSuiteError, Finding, make
from bc_suite.findings.catalogue import KINDS
from bc_suite.golden.record import (
    FORMAT,
    ROUNDS,
    Conditions,
    Example,
    Expected,
    Golden,
    GradMode,
    RecordedCall,
    Tolerance,
)
from bc_suite.readers import lacks, messages
from bc_suite.readers.observation import Observation, Outcome, Played
from bc_suite.readers.replay import Replay, replay_all
from bc_suite.readers.workers import Worker
from bc_suite.steps import float64
from bc_suite.steps.judging import judge


class Refused(BcSuiteError):
    """torch raised where a result was wanted.

    `call` is None if it would not load the file. `lack` is set if the machine is to blame.
    """

    def __init__(self, error: str, call: RecordedCall | None) -> None:
        lead = f"{call.method} raises" if call else "the archive does not load"
        if call and call.request:
            lead += f" for the request {call.request.name}"
        place = messages.place(error)
        self.cause = f"{lead}: {messages.reason(error)}"
        super().__init__(self.cause + (f"\n  at {place}" if place else ""), id="record-refused")
        self.call = call
        self.lack = lacks.in_call(error) if call else lacks.in_load(error)


class Recorded(NamedTuple):
    """A golden, the replay that it was made from, and notes on what it leaves out."""

    golden: Golden
    seen: Observation
    notes: list[Finding]


@dataclass
class Recorder:
    """Makes goldens. `second` is from another launch of the same torch, so that it shares no state with `first`.

    With `float64`, a golden also keeps what the model gives when widened, unless a tolerance is stated.
    """

    first: Worker
    second: Worker
    _: KW_ONLY
    float64: bool = False

    def blank(self, path: Path) -> Golden:
        build = self.first.torch.build
        return Golden(format=FORMAT, sha256=files.sha256(path), torch=build.version, build=build.build)

    def record(
        self,
        path: Path,
        examples: list[Example],
        *,
        tolerance: Tolerance | None = None,
        conditions: Conditions | None = None,
        rounds: int = ROUNDS,
    ) -> Recorded:
        """A call whose `results` hold phrases may raise an error with one."""
        asked = Replay(path, examples, rounds=rounds, conditions=conditions or Conditions())
        if any(example.requests for example in examples):
            asked = dataclasses.replace(asked, as_bytes=True)  # Digits for so many results would be slow.
        seen = _played(self.first, asked)
        comparison = Comparison(tolerance)
        results = seen
        if self.float64 and comparison.floats.heeds_float64:
            results = float64.for_recording(self.first, asked, seen)
        plays = iter(results.examples)
        notes: list[Finding] = []
        recorded = []
        for example in examples:
            in_each_mode = [next(plays) for _ in example.modes]
            recorded.append(_example(example, in_each_mode, comparison, notes))
        golden = replace(self.blank(path), conditions=conditions, rounds=rounds, tolerance=tolerance, examples=recorded)
        again = dataclasses.replace(asked, examples=recorded, graph=False)
        _confirm(self.first, again, golden, seen, "on a fresh load")
        _confirm(self.second, again, golden, seen, "in a second process")
        return Recorded(golden, seen, list(dict.fromkeys(notes)))


def _played(worker: Worker, asked: Replay) -> Observation:
    (seen,) = replay_all(worker, [asked])
    if seen.load_error is not None:
        raise Refused(seen.load_error, None)
    return seen


def _confirm(worker: Worker, asked: Replay, golden: Golden, first: Observation, where: str) -> None:
    """Raises unless another replay matches the golden, which was made from the `first`."""
    seen = _played(worker, asked)
    if seen.examples == first.examples:
        return
    differences = judge(worker, asked, golden, seen, Comparison(golden.tolerance)).differences
    if differences:
        message = f"the result varies {where}, so it cannot be frozen: " + "; ".join(map(_described, differences[:3]))
        raise BcSuiteError(message, id="result-varies", next_step=KINDS["result-varies"].next_step)


def _described(difference: Difference) -> str:
    message = difference.finding().message
    return f"{message} ({difference.expected}, then {difference.seen})" if difference.seen else message


def _example(example: Example, plays: list[Played], comparison: Comparison, notes: list[Finding]) -> Example:
    """A mode in which torch raises is left out, unless it raises in all."""
    by_mode: dict[GradMode, list[RecordedCall]] = {}
    refusals: dict[GradMode, Refused] = {}
    for mode, played in zip(example.modes, plays, strict=True):
        try:
            by_mode[mode] = _calls(example, played, comparison, notes)
        except Refused as refused:
            refusals[mode] = refused
    if not by_mode:
        raise refusals[example.modes[0]]
    for mode, refusal in refusals.items():
        how = "with grad on" if mode == "grad" else "under no_grad"
        notes.append(make("mode-left-out", f"not recorded {how}, where {refusal.cause}"))
    calls, *other_modes = by_mode.values()
    for without_grad in other_modes:
        calls = list(map(_in_both_modes, calls, without_grad))
    return replace(example, modes=list(by_mode), calls=calls)


def _in_both_modes(call: RecordedCall, without_grad: RecordedCall) -> RecordedCall:
    if call.results_without_grad() == without_grad.results:
        return call
    return replace(call, no_grad_results=without_grad.results)


def _calls(example: Example, played: Played, comparison: Comparison, notes: list[Finding]) -> list[RecordedCall]:
    """The example's calls, each with its results: one, or one for each round if they differ."""
    calls = []
    for step, asked in enumerate(example.calls):
        rounds = [outcomes[step] for outcomes in played.rounds]
        call = replace(asked, on_cpu=rounds[0].on_cpu, results=_results(asked, rounds))
        if not _keeps_state(call, rounds, comparison):
            call = replace(call, results=call.results[:1])
        calls.append(call)
        if rounds[0].gradient_error:
            message = f"the outputs of {call.method} can't be differentiated, so only they are recorded"
            notes.append(make("gradients-left-out", f"{message}: {messages.reason(rounds[0].gradient_error)[:200]}"))
    return calls


def _results(call: RecordedCall, rounds: list[Outcome]) -> list[Expected | None]:
    phrases = call.first.raises
    results: list[Expected | None] = []
    for outcome in rounds:
        if outcome.error is None:
            results.append(Expected(output=outcome.output, mutated=outcome.mutated, gradients=outcome.gradients))
        elif lacks.in_call(outcome.error, on_gpu=outcome.on_cpu is not None):
            raise Refused(outcome.error, call)
        elif messages.mentions(outcome.error, phrases):
            results.append(Expected(raises=phrases))
        elif results:
            results.append(None)  # A module with state may run only so many times.
        else:
            raise Refused(outcome.error, call)
    return results


def _keeps_state(call: RecordedCall, rounds: list[Outcome], comparison: Comparison) -> bool:
    return any(any(runs.outcome(call, call.first, outcome, comparison)) for outcome in rounds[1:])
