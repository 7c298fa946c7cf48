"""`record --grad`: which inputs are to require grad."""

from pathlib import Path

from msgspec.structs import replace

from bc_suite.golden.record import Conditions, Example
from bc_suite.readers.replay import replay
from bc_suite.readers.workers import Worker


def marked(worker: Worker, path: Path, examples: list[Example], conditions: Conditions) -> list[Example]:
    """The examples with every float input requiring grad, but for those that a plain run shows to be written to."""
    with_grad = [example.in_mode("grad") for example in examples]
    seen = replay(worker, path, with_grad, graph=False, rounds=1, conditions=replace(conditions, gradients=False))
    if seen.load_error is not None:
        return examples
    marked_examples = []
    for example, played in zip(examples, seen.examples, strict=True):
        pairs = zip(example.calls, played.first_round, strict=True)
        calls = [call.requiring_grad(plain.mutated) for call, plain in pairs]
        marked_examples.append(replace(example, calls=calls))
    return marked_examples
