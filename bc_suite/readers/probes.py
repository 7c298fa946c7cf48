"""Asking a worker whether calls run, and where they lead. It loads the archive once, and sends no result back."""

import msgspec

from bc_suite.golden.record import Conditions, Example
from bc_suite.readers.gpus import Gpu
from bc_suite.readers.requests import Request

# What a marked archive prints before the number of each block that it enters.
MARK = "bc-suite enters "


class ProbedCall(msgspec.Struct):
    """What came of a call. It is `blank` if every output is empty or NaN; `elements` counts those of its tensors.

    `entered` are the numbers of the marked blocks, unless it raised, and `steps` counts each entry.
    With `unbuilt`, the error came from making the inputs.
    """

    error: str | None = None
    unbuilt: bool = False
    blank: bool = False
    elements: int = 0
    entered: list[int] = []
    steps: int = 0


class Probed(msgspec.Struct):
    load_error: str | None = None
    calls: list[ProbedCall] = []


class Probe(Request[Probed], frozen=True):
    """The module stays as earlier probes left it, unless a `fresh` one is asked for.

    A call raises once it has entered blocks `most_steps` times.
    """

    handler = "probes.probe"
    answer = Probed

    path: str
    example: Example
    conditions: Conditions
    fresh: bool = False
    most_steps: int | None = None
    mark: str = MARK

    @property
    def needed_gpu(self) -> Gpu | None:
        return Gpu.under(self.conditions)
