"""Saying what a result rests on: the conditions that it holds under, and what was not compared."""

from typing import Literal, NamedTuple

from bc_suite.archive import code
from bc_suite.archive.read import Archive
from bc_suite.golden.record import NO_TF32, Golden
from bc_suite.steps.trial import Trial


class Gap(NamedTuple):
    """Something that was not compared. `detail` is a method's name, or why the bytecode was not."""

    part: Literal[
        "outputs", "method", "graph", "runs with grad on", "runs under no_grad", "gradients", "bytecode",
        "large outputs value by value",
    ]  # fmt: skip
    detail: str = ""

    def __str__(self) -> str:
        if self.part == "method":
            return f"method {self.detail}"
        return f"{self.part} ({self.detail})" if self.detail else self.part

    @property
    def is_grad_mode(self) -> bool:
        return self.part in ("runs with grad on", "runs under no_grad")


def conditions(trial: Trial) -> list[str]:
    """Only those that a plain load and call would not have."""
    under = trial.conditions
    named = []
    if under.device not in (None, "cpu"):
        named.append(f"device {under.device}")
    if under.tf32 == NO_TF32:
        named.append("TF32 off")
    if under.eval:
        named.append("eval()")
    if under.engine_chosen:
        named.append(f"engine {under.engine}")
    if under.unoptimised:
        named.append("the optimiser off")
    if trial.comparison.tolerance:
        for name, value in trial.comparison.tolerance.stated.items():
            named.append(f"{name.replace('_', '-')} {value:g}")
    return named


def gaps(archive: Archive, golden: Golden | None, compared: list[str]) -> list[Gap]:
    if golden and golden.rejected:
        return []
    if golden is None or "outputs" not in compared:
        return [Gap("outputs")]
    called = {call.method for call in golden.calls}
    missing = [Gap("method", name) for name in code.unreached_methods(archive, called)]
    if "graph" not in compared:
        missing.append(Gap("graph"))
    # The first requests are played in both modes, and stand for the rest.
    thorough = [example for example in golden.examples if not example.once]
    if not all("grad" in example.modes for example in thorough):
        missing.append(Gap("runs with grad on"))
    if not all("no_grad" in example.modes for example in thorough):
        missing.append(Gap("runs under no_grad"))
    if not golden.has_gradients:
        missing.append(Gap("gradients"))
    if golden.request_folder and any(tensor.sketch for tensor in golden.tensors):
        missing.append(Gap("large outputs value by value", "the golden has sketches of them"))
    return missing
