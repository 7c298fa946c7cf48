"""The calls that torch's OpInfo database lists as errors. Each must still raise: in any words, but not by accident."""

from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path

import msgspec

from bc_suite import releases
from bc_suite.golden.values import Value
from bc_suite.readers.reader import Reader
from bc_suite.readers.requests import Job
from bc_suite.readers.settings import RunSettings
from generators.programs import RECENT_WRITERS, Programs

_CAPTURE = Job(str(Path(__file__).parent.parent / "jobs" / "refusals.py"), "capture")
_CAPTURE_SECONDS = 600
# Finding the call that crashes a worker loads its archive once for each call, so no archive should have hundreds.
_INITIALS = ("a-b", "c-d", "e-l", "m-m", "n-r", "s-z")


class _Refused(msgspec.Struct):
    """A function that makes one such call, and the values of its parameters."""

    operator: str
    function: str
    inputs: dict[str, Value]


@cache
def _captured() -> list[_Refused]:
    """Under the reference release, whichever writes them. A call that only a later one refuses may crash it."""
    with Reader(RunSettings(torch=releases.REFERENCE, timeout=_CAPTURE_SECONDS)) as reader:
        return reader.worker.run(_CAPTURE, list[_Refused])


@dataclass(frozen=True, kw_only=True)
class _Refusals(Programs):
    """Those of the operators with an initial from `first` to `last`."""

    first: str
    last: str

    def completed(self) -> Programs:
        calls = [call for call in _captured() if self.first <= call.operator.lstrip("_")[0] <= self.last]
        inputs = {name: value for call in calls for name, value in call.inputs.items()}
        return replace(self, code="".join(call.function for call in calls), inputs=inputs)


CASES = [
    _Refusals(f"refusals-{span}", "", first=span[0], last=span[-1], rounds=1, writers=RECENT_WRITERS)
    for span in _INITIALS
]
