"""A golden: the calls made on an archive under a trusted torch, and what came of them."""

import math
from collections.abc import Callable
from copy import copy
from typing import Annotated

import msgspec

from bc_suite.findings import BcSuiteError
from bc_suite.golden.values import Tensor, Value, map_tensors

FORMAT = 2
# The profiling executor optimises a method after its first run, so the later rounds run the optimised code.
ROUNDS = 3


class _Struct(msgspec.Struct, omit_defaults=True, forbid_unknown_fields=True, kw_only=True):
    pass


class Tolerance(_Struct, kw_only=True):
    """A float matches if `|seen - expected| <= atol + rtol * |expected|`. A bound left out is its dtype's usual."""

    rtol: Annotated[float, msgspec.Meta(ge=0)] | None = None
    atol: Annotated[float, msgspec.Meta(ge=0)] | None = None

    @classmethod
    def given(cls, rtol: float | None, atol: float | None) -> "Tolerance | None":
        """What a user's options ask for, or None if they ask for nothing."""
        if any(value is not None and not 0 <= value < math.inf for value in (rtol, atol)):
            raise BcSuiteError("a tolerance must be a finite number, zero or more")
        tolerance = cls(rtol=rtol, atol=atol)
        return None if tolerance == cls() else tolerance


class Expected(_Struct, kw_only=True):
    """A call's result, with the inputs that it changed, by position; or phrases, one of which its error has."""

    output: Value = None
    mutated: dict[int, Value] = {}
    raises: list[str] = []


class RecordedCall(_Struct, kw_only=True):
    """`results` has one entry, or one per round if the module keeps state; none if it could not be recorded.

    A repeat that raised, where the first round did not, is None and is not compared.
    """

    method: str = "forward"
    inputs: list[Value] = []
    metadata_only: bool = False
    results: list[Expected | None] = []

    @property
    def first(self) -> Expected:
        return (self.results[0] if self.results else None) or Expected()


class Example(_Struct, kw_only=True):
    """Calls made in order on one fresh load."""

    seed: int = 0
    calls: list[RecordedCall]

    def without_results(self) -> "Example":
        """What a worker needs to play it."""
        return Example(seed=self.seed, calls=[msgspec.structs.replace(call, results=[]) for call in self.calls])


class SideFile(_Struct, kw_only=True):
    name: Annotated[str, msgspec.Meta(pattern=r"^[^/\\\x00]+\.bin$")]
    sha256: str


class Golden(_Struct, kw_only=True):
    """`writer` is the release that wrote the archive or "crafted", where known; `torch` recorded the results."""

    format: int
    sha256: str
    writer: str | None = None
    torch: Annotated[str, msgspec.Meta(pattern=r"^\d{1,6}\.\d{1,6}")]
    build: str
    tolerance: Tolerance | None = None
    rejected: list[str] = []
    needs_accelerator: bool = False
    side_file: SideFile | None = None
    examples: list[Example] = []

    @property
    def calls(self) -> list[RecordedCall]:
        return [call for example in self.examples for call in example.calls]

    def with_tensors(self, change: Callable[[Tensor], Tensor]) -> "Golden":
        def expected(old: Expected | None) -> Expected | None:
            if old is None:
                return None
            mutated = {index: map_tensors(value, change) for index, value in old.mutated.items()}
            return Expected(output=map_tensors(old.output, change), mutated=mutated, raises=old.raises)

        def call(old: RecordedCall) -> RecordedCall:
            inputs = [map_tensors(value, change) for value in old.inputs]
            return msgspec.structs.replace(old, inputs=inputs, results=list(map(expected, old.results)))

        changed = copy(self)
        changed.examples = [Example(seed=each.seed, calls=list(map(call, each.calls))) for each in self.examples]
        return changed
