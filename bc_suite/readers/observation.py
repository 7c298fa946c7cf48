"""What was seen when a worker replayed an archive."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace

import msgspec

from bc_suite.golden.values import Tensor, Value, map_tensors, tensors_in


class Outcome(msgspec.Struct):
    """One call's output, the inputs that it changed, by position, and its gradients; or its error.

    On a GPU, `on_cpu` has the positions of the inputs that were not put there.
    """

    output: Value = None
    mutated: dict[int, Value] = {}
    error: str | None = None
    gradients: dict[str, Value] = {}
    gradient_error: str | None = None
    on_cpu: list[int] | None = None

    @property
    def tensors(self) -> list[Tensor]:
        return tensors_in(self.output, *self.mutated.values(), *self.gradients.values())

    def with_tensors(self, change: Callable[[Tensor], Tensor]) -> "Outcome":
        return msgspec.structs.replace(
            self,
            output=map_tensors(self.output, change),
            mutated={index: map_tensors(value, change) for index, value in self.mutated.items()},
            gradients={name: map_tensors(value, change) for name, value in self.gradients.items()},
        )


class Played(msgspec.Struct):
    """One example on one load. Each round has an outcome for each of its calls.

    A worker sends equal rounds once, with their number in `times`.
    """

    rounds: list[list[Outcome]]
    times: int = 1

    def __post_init__(self) -> None:
        self.rounds, self.times = self.rounds * self.times, 1

    @property
    def first_round(self) -> list[Outcome]:
        return self.rounds[0]

    def with_tensors(self, change: Callable[[Tensor], Tensor]) -> "Played":
        return Played([[outcome.with_tensors(change) for outcome in outcomes] for outcomes in self.rounds])


@dataclass(frozen=True)
class Observation:
    """One replay. `examples` has an entry for each mode of each example.

    With `refusal` set, torch refused a legacy container, and the rest is about a lifted copy.
    """

    load_error: str | None = None
    graph: str | None = None
    graph_error: str | None = None
    examples: list[Played] = field(default_factory=list)
    refusal: str | None = None
    deprecations: list[str] = field(default_factory=list)
    on_gpu: bool = False

    @property
    def first(self) -> Outcome:
        """The outcome of the very first call."""
        return self.examples[0].first_round[0]

    def outcomes(self) -> Iterator[Outcome]:
        """That of every call, in every round of every example."""
        for played in self.examples:
            for outcomes in played.rounds:
                yield from outcomes

    @property
    def tensors(self) -> list[Tensor]:
        return [tensor for outcome in self.outcomes() for tensor in outcome.tensors]

    def with_tensors(self, change: Callable[[Tensor], Tensor]) -> "Observation":
        return replace(self, examples=[played.with_tensors(change) for played in self.examples])

    def errors(self) -> Iterator[str]:
        """Everything that torch raised, in the load or in a call."""
        if self.load_error is not None:
            yield self.load_error
        for outcome in self.outcomes():
            if outcome.error is not None:
                yield outcome.error


@dataclass
class WorkerDied(Exception):
    """A crash or a hang. `how` completes the sentence "torch ...". `request` is the saved one that was being made."""

    hung: bool
    stage: str
    how: str
    log: str
    request: str = ""

    def __str__(self) -> str:
        text = f"torch {self.how} at the {self.stage} stage"
        return f"{text} (request {self.request})" if self.request else text
