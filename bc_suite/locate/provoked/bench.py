"""Making a lone call on many sets of operands under one torch, in one request."""

from collections.abc import Sequence
from dataclasses import dataclass

from bc_suite import releases
from bc_suite.findings import BcSuiteError
from bc_suite.golden.record import Conditions, Example, RecordedCall
from bc_suite.golden.values import Value
from bc_suite.locate.lone import LoneCall
from bc_suite.readers.observation import Outcome, WorkerDied
from bc_suite.readers.replay import replay
from bc_suite.readers.workers import Worker

# Older releases read only the legacy container, or want a preamble in their code.
_READS_LONE_CALLS = (1, 4)


class CallRefused(Exception):
    """torch does not load the lone call, or its results can't be fetched."""


@dataclass(frozen=True)
class CallBench:
    worker: Worker

    def make(self, call: LoneCall, operand_sets: Sequence[list[Value]], seed: int = 0) -> list[Outcome]:
        """A crash counts as that set's error. Raises CallRefused."""
        if not operand_sets:
            return []
        try:
            return self._played(call, operand_sets, seed)
        except BcSuiteError as error:
            if error.id == "no-torch":
                raise
            raise CallRefused from error
        except WorkerDied as died:
            if died.stage == "load":
                raise CallRefused from died
            if len(operand_sets) == 1 or died.hung:
                return [Outcome(error=str(died))] * len(operand_sets)
        half = len(operand_sets) // 2
        return self.make(call, operand_sets[:half], seed) + self.make(call, operand_sets[half:], seed)

    def _played(self, call: LoneCall, operand_sets: Sequence[list[Value]], seed: int) -> list[Outcome]:
        torch = self.worker.torch
        is_legacy = releases.minor(torch.build.version) < _READS_LONE_CALLS
        example = Example(seed=seed, calls=[RecordedCall(inputs=operands) for operands in operand_sets])
        with torch.scratch_file() as path:
            path.write_bytes(call.archive(legacy=is_legacy))
            seen = replay(self.worker, path, [example], graph=False, rounds=1, conditions=Conditions(unoptimised=True))
        if seen.load_error is not None:
            raise CallRefused
        return seen.examples[0].first_round
