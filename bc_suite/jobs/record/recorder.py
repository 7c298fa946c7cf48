"""Turning replays under a trusted torch into a golden, unless they vary."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from msgspec.structs import replace

from bc_suite.compare import runs
from bc_suite.compare.outputs import Comparison
from bc_suite.findings import BcSuiteError, Finding
from bc_suite.findings.catalogue import KINDS
from bc_suite.golden import store
from bc_suite.golden.record import FORMAT, Example, Expected, Golden, RecordedCall, Tolerance
from bc_suite.readers import lacks, messages
from bc_suite.readers.observation import Observation, Outcome
from bc_suite.readers.replay import replay
from bc_suite.readers.workers import Worker


class Refused(BcSuiteError):
    """torch raised where a result was wanted. `call` is None if it would not load the file."""

    def __init__(self, error: str, call: RecordedCall | None) -> None:
        lead = f"{call.method} raises" if call else "the archive does not load"
        place = messages.place(error)
        super().__init__(
            f"{lead}: {messages.reason(error)}" + (f"\n  at {place}" if place else ""), id="record-refused"
        )
        self.call = call
        self.lack = lacks.in_call(error) if call else lacks.in_load(error)


@dataclass
class Recorder:
    """`second` must come from another launch of the same torch, so that it shares no state with `first`."""

    first: Worker
    second: Worker

    def blank(self, path: Path) -> Golden:
        build = self.first.torch.build
        return Golden(format=FORMAT, sha256=store.sha256(path), torch=build.version, build=build.build)

    def record(
        self, path: Path, examples: list[Example], *, tolerance: Tolerance | None = None
    ) -> tuple[Golden, Observation]:
        """A call whose `results` hold phrases may raise an error with one."""

        def play(worker: Worker) -> Observation:
            seen = replay(worker, path, examples)
            if seen.load_error is not None:
                raise Refused(seen.load_error, None)
            return seen

        seen, comparison = play(self.first), Comparison(tolerance)
        recorded = [
            replace(
                example,
                calls=[
                    _recorded(call, [outcomes[step] for outcomes in played.rounds], comparison)
                    for step, call in enumerate(example.calls)
                ],
            )
            for example, played in zip(examples, seen.examples, strict=True)
        ]
        golden = replace(self.blank(path), tolerance=tolerance, examples=recorded)
        for where, worker in (("on a fresh load", self.first), ("in a second process", self.second)):
            if differences := runs.calls(golden, play(worker), comparison):
                raise BcSuiteError(
                    f"the result varies {where}, so it cannot be frozen: " + "; ".join(_described(differences[:3])),
                    id="result-varies",
                    next_step=KINDS["result-varies"].next_step,
                )
        return golden, seen


def _described(findings: list[Finding]) -> Iterator[str]:
    for finding in findings:
        yield finding.message + (f" ({finding.expected}, then {finding.seen})" if finding.seen else "")


def _recorded(call: RecordedCall, rounds: list[Outcome], comparison: Comparison) -> RecordedCall:
    phrases = call.first.raises
    results: list[Expected | None] = []
    for outcome in rounds:
        if outcome.error is None:
            results.append(Expected(output=outcome.output, mutated=outcome.mutated))
        elif lacks.in_call(outcome.error):
            raise Refused(outcome.error, call)
        elif messages.mentions(outcome.error, phrases):
            results.append(Expected(raises=phrases))
        elif results:
            results.append(None)  # A module with state may run only so many times.
        else:
            raise Refused(outcome.error, call)
    whole = replace(call, results=results)
    stateless = not any(list(runs.outcome(call, whole.first, outcome, comparison)) for outcome in rounds[1:])
    return replace(call, results=results[:1]) if stateless else whole
