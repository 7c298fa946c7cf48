"""Finding a short repro for a call that changed. One is given only if it was seen to pass and to fail."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np
from msgspec import structs

from bc_suite.compare.closeness import Bounds
from bc_suite.golden.values import Tensor
from bc_suite.locate import repro
from bc_suite.locate.judge import Discrepancy, Rerun
from bc_suite.locate.operands import Operands, stored_elements
from bc_suite.readers import messages
from bc_suite.readers.observation import WorkerDied
from bc_suite.readers.requests import Request
from bc_suite.readers.workers import Worker

MOST_EMBEDDED_BYTES = 16 << 20
# A repro of a gross change still allows another good release its rounding.
_WIDEST_RTOL = 1e-3


class _RunRepro(Request[bool], frozen=True):
    handler = "lone.passes"
    answer = bool

    script: str


def passes(script: str, like: Worker) -> bool:
    """Whether a repro exits 0, in a worker that has run nothing else."""
    with like.fresh() as fresh, like.torch.scratch_file() as path:
        path.write_text(script, encoding="utf-8")
        try:
            return fresh.ask(_RunRepro(str(path)))
        except WorkerDied:
            return False


def _repeating(operands: Operands, discrepancy: Discrepancy, path: Path) -> Operands:
    """With each large memory made of a few of its own elements, over and over."""
    result_size = np.prod(discrepancy.expected.shape) if isinstance(discrepancy.expected, Tensor) else 0
    with path.open("wb") as file:

        def repeated(memory: Tensor) -> Tensor:
            start, length = memory.stored_at or (0, 0)
            (count,) = memory.shape
            elements = np.fromfile(operands.file, f"V{length // count}", count, offset=start) if count else np.empty(0)
            if count > repro.MOST_SPELLED:
                chosen = np.linspace(0, count - 1, repro.PERIOD).astype(int)
                if discrepancy.departure and count == result_size:
                    # An operator that works element by element may be wrong for only a few.
                    chosen[discrepancy.departure.at % repro.PERIOD] = discrepancy.departure.at
                elements = np.resize(elements[chosen], count)
            return structs.replace(memory, stored_at=(file.tell(), file.write(elements.tobytes())))

        return replace(operands, values=operands.with_memories(repeated), file=path)


def _expectation(rerun: Rerun, discrepancy: Discrepancy) -> repro.Expectation:
    if rerun.old.error is not None:
        return repro.Expectation(raises=[messages.reason(rerun.old.error)])
    if rerun.new.failed:
        return repro.Expectation()
    expected = rerun.old.parts().get(discrepancy.part, discrepancy.expected)
    departure = discrepancy.departure
    if departure is None:
        return repro.Expectation({discrepancy.part.expression: expected}, only_form=True)
    rtol = min(departure.share / 2, _WIDEST_RTOL)
    bounds = Bounds(rtol, rtol * departure.typical) if departure.typical else None
    return repro.Expectation({discrepancy.part.expression: expected}, bounds, departure.at)


def _script(rerun: Rerun, discrepancy: Discrepancy) -> str:
    def with_elements(memory: Tensor) -> Tensor:
        return structs.replace(memory, data=stored_elements(rerun.operands.file, memory).tobytes(), stored_at=None)

    operands = rerun.operands.with_memories(with_elements)
    good = rerun.old_caller.worker.torch.build.release
    return repro.script(rerun.call, operands, _expectation(rerun, discrepancy), good)


def _candidates(rerun: Rerun, discrepancy: Discrepancy) -> Iterator[str]:
    """The shortest first."""
    memories = {view.memory_number: view.memory for view in rerun.operands.views}
    if any(memory.shape[0] > repro.MOST_SPELLED for memory in memories.values()):
        with rerun.old_caller.worker.torch.scratch_file() as path:
            operands = _repeating(rerun.operands, discrepancy, path)
            simpler = Rerun(rerun.old_caller, rerun.new_caller, rerun.call, operands, rerun.unused)
            still = simpler.discrepancy() if simpler.old.failed == rerun.old.failed else None
            if still and still.weight == discrepancy.weight:
                yield _script(simpler, still)
    if sum(memory.stored_at[1] for memory in memories.values() if memory.stored_at) <= MOST_EMBEDDED_BYTES:
        yield _script(rerun, discrepancy)


def verified_repro(rerun: Rerun, discrepancy: Discrepancy) -> str | None:
    for script in _candidates(rerun, discrepancy):
        if passes(script, rerun.old_caller.worker) and not passes(script, rerun.new_caller.worker):
            return script
    return None
