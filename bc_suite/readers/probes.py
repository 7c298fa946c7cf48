"""Asking a worker whether a call runs. It loads the archive once, and sends no result back."""

import msgspec

from bc_suite.golden.values import Value
from bc_suite.readers.requests import Request


class Probed(msgspec.Struct):
    """What came of a call. It is `blank` if every output is empty or NaN; `elements` counts those of its tensors."""

    load_error: str | None = None
    error: str | None = None
    blank: bool = False
    elements: int = 0


class Probe(Request[Probed], frozen=True):
    handler = "probes.probe"
    answer = Probed

    path: str
    method: str
    inputs: list[Value]
    evaluate: bool
