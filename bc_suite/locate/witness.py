"""Calling a whole model on variations of its golden's inputs, to learn which it takes and which show a change."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from math import nan
from typing import NamedTuple

import numpy as np
from msgspec import structs

from bc_suite.compare.outputs import Comparison
from bc_suite.golden.record import Example, Golden, RecordedCall, Tolerance
from bc_suite.golden.values import List, Tensor, Tuple, Value, from_array, map_tensors, show, tensors_in
from bc_suite.model.analysis import KnownInput
from bc_suite.readers import messages
from bc_suite.readers.observation import Outcome, WorkerDied
from bc_suite.readers.workers import Torch, Worker
from bc_suite.steps.known_inputs import known_inputs
from bc_suite.steps.model_file import ModelFile
from bc_suite.steps.trial import Trial


class Fill(NamedTuple):
    """One value for all of the first input, and one for the rest. A manifest spells such a tensor in a few letters."""

    first: float
    rest: float


FLAT = (Fill(0, 0), Fill(1, 1))
_FILLS = (*FLAT, *(Fill(value, value) for value in (-1, 2.5, 100, -100)), Fill(nan, 1), Fill(1, nan))
# These inputs are often ill-conditioned, and a difference in rounding would show nothing.
_GROSS = Comparison(Tolerance(rtol=1e-2, atol=1e-2), cuda_as_cpu=True)
_NO_RESULT = ("output-strides", "output-requires-grad")
_MOST_SPELLED = 40
_MOST_VARIED = 4


@dataclass(frozen=True)
class ModelUnderTorch:
    """A file under one release, in its golden's conditions."""

    trial: Trial

    @property
    def torch(self) -> Torch:
        return self.trial.worker.torch

    @property
    def release(self) -> str:
        return self.torch.build.release

    def outcome(self, call: RecordedCall) -> Outcome:
        try:
            with Worker(self.torch) as worker:
                trial = Trial(worker, self.trial.path, None).under(self.trial.conditions)
                seen = trial.observe([Example(modes=["no_grad"], calls=[call])])
        except WorkerDied as died:
            return Outcome(error=str(died))
        return Outcome(error=seen.load_error) if seen.load_error is not None else seen.first


@dataclass(frozen=True)
class Counterparts:
    """The `original` under the trusted release, and what is to be written under the target. Both give `examples`."""

    original: ModelFile
    examples: list[Example]
    old: ModelUnderTorch
    new: ModelUnderTorch

    @classmethod
    def of(cls, original: ModelFile, golden: Golden, old: Torch, passing: Trial) -> "Counterparts":
        # Each outcome has a worker of its own, so this one is never started.
        old_trial = Trial(Worker(old), original.path, golden)
        return cls(original, golden.examples, ModelUnderTorch(old_trial), ModelUnderTorch(passing))

    def outcomes(self, old: Outcome, new: Outcome) -> str:
        return f"{_told(old)} under torch {self.old.release}, and {_told(new)} under {self.new.release}"


def possible_inputs(pair: Counterparts) -> set[KnownInput]:
    """The dtypes of the golden's inputs, and integers for those floats where the trusted release takes them too."""
    inputs = known_inputs(pair.examples)
    for call in _one_of_each_method(pair.examples):
        floats = [at for at, value in enumerate(call.inputs) if isinstance(value, Tensor) and value.carrier.kind == "f"]
        for positions in dict.fromkeys([tuple(floats), *((at,) for at in floats[:_MOST_VARIED])]):
            wanted = {KnownInput(call.method, at, "int64") for at in positions}
            whole = [_filled(value, 1, "int64") if at in positions else value for at, value in enumerate(call.inputs)]
            if not wanted <= inputs and pair.old.outcome(structs.replace(call, inputs=whole)).error is None:
                inputs |= wanted
    return inputs


def differing_input(pair: Counterparts, fills: Sequence[Fill] = _FILLS) -> str | None:
    """A call of the model that the trusted release runs, and to which the target gives another answer."""
    for call in _variations(pair.examples, fills):
        old = pair.old.outcome(call)
        if old.error is not None:
            continue
        new = pair.new.outcome(call)
        differences = _GROSS.values("output", old.output, new.output)
        if new.error is not None or any(difference.id not in _NO_RESULT for difference in differences):
            return f"{call.method}({', '.join(map(spelled, call.inputs))}) {pair.outcomes(old, new)}"
    return None


def _one_of_each_method(examples: list[Example]) -> list[RecordedCall]:
    """That with the fewest dimensions of one, along which nothing can tie."""
    calls: dict[str, RecordedCall] = {}
    for call in sorted((example.calls[0] for example in examples), key=_dimensions_of_one):
        calls.setdefault(call.method, call)
    return list(calls.values())


def _dimensions_of_one(call: RecordedCall) -> int:
    return sum(tensor.shape.count(1) for tensor in tensors_in(*call.inputs))


def _variations(examples: list[Example], fills: Sequence[Fill]) -> Iterator[RecordedCall]:
    for fill in fills:
        for call in _one_of_each_method(examples)[:_MOST_VARIED]:
            inputs = []
            for position, value in enumerate(call.inputs):
                inputs.append(map_tensors(value, partial(_refilled, fill=fill.rest if position else fill.first)))
            yield RecordedCall(method=call.method, inputs=inputs)


def _refilled(tensor: Tensor, fill: float) -> Tensor:
    holds_it = tensor.carrier.kind == "f" or (tensor.carrier.kind in "iub" and fill in (0, 1))
    return _filled(tensor, fill, tensor.dtype) if holds_it and tensor.dtype == tensor.carrier.name else tensor


def _filled(like: Value, fill: float, dtype: str) -> Tensor:
    return from_array(np.full(like.shape if isinstance(like, Tensor) else [], fill, dtype))


def spelled(value: Value) -> str:
    """With a tensor's values if they are few, or are all one, which is spelled as the manifest does."""
    match value:
        case Tensor() if value.has_elements and 0 not in value.shape:
            elements = value.array()
            if len(np.unique(elements)) == 1:
                return f"{value}={_number(elements[0])}"
            more = ", ..." if elements.size > _MOST_SPELLED else ""
            return f"{value} of {', '.join(map(_number, elements[:_MOST_SPELLED]))}{more}"
        case List(items) | Tuple(items):
            return f"[{'; '.join(map(spelled, items))}]"
    return show(value)


def _number(element: np.generic) -> str:
    number = element.item()
    return str(int(number)) if isinstance(number, int) else f"{number:.6g}"


def _told(outcome: Outcome) -> str:
    if outcome.error is not None:
        return f"raises {messages.reason(outcome.error)[:200]!r}"
    return f"gives {spelled(outcome.output)}"
