"""`record --grad`: which inputs are to require grad."""

from pathlib import Path

from msgspec.structs import replace

from bc_suite.golden.record import Conditions, Example, RecordedCall
from bc_suite.golden.values import Tensor, map_tensors
from bc_suite.readers.observation import Outcome
from bc_suite.readers.replay import replay
from bc_suite.readers.workers import Worker


def _requiring_grad(tensor: Tensor) -> Tensor:
    is_float = tensor.dtype.startswith(("float", "bfloat", "complex"))
    return replace(tensor, requires_grad=True) if is_float else tensor


def _marked(call: RecordedCall, plain: Outcome) -> RecordedCall:
    # torch lets nothing write to a leaf that requires grad.
    inputs = list(call.inputs)
    for index, value in enumerate(call.inputs):
        if index not in plain.mutated:
            inputs[index] = map_tensors(value, _requiring_grad)
    return replace(call, inputs=inputs)


def marked(worker: Worker, path: Path, examples: list[Example], conditions: Conditions) -> list[Example]:
    """The examples with every float input requiring grad, but for those that a plain run shows to be written to."""
    with_grad = [example.in_mode("grad") for example in examples]
    seen = replay(worker, path, with_grad, graph=False, rounds=1, conditions=replace(conditions, gradients=False))
    if seen.load_error is not None:
        return examples
    marked_examples = []
    for example, played in zip(examples, seen.examples, strict=True):
        calls = list(map(_marked, example.calls, played.first_round))
        marked_examples.append(replace(example, calls=calls))
    return marked_examples
