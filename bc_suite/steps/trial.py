"""Holding an archive to its golden under one reader, in the golden's conditions."""

import copy
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from msgspec.structs import replace

from bc_suite.compare.difference import Difference
from bc_suite.compare.outputs import Comparison
from bc_suite.findings import Finding, make
from bc_suite.golden.record import ROUNDS, Conditions, Example, Golden, Tolerance
from bc_suite.readers import conditions
from bc_suite.readers.observation import Observation
from bc_suite.readers.replay import LoaderName, Replay
from bc_suite.readers.workers import Worker
from bc_suite.steps.judging import Judgement, judge
from bc_suite.steps.lifting import observe


@dataclass
class Trial:
    """One archive under one reader. What `tolerance` states goes before the golden's own."""

    worker: Worker
    path: Path
    golden: Golden | None
    tolerance: Tolerance | None = None

    @cached_property
    def conditions(self) -> Conditions:
        return conditions.for_checking(self.golden, self.worker.torch.settings, self.worker.torch.build)

    @property
    def can_run(self) -> bool:
        """Whether the golden's calls can be made here."""
        if self.golden is None:
            return False
        return not self.golden.needs_accelerator or self.worker.torch.build.accelerator is not None

    @property
    def crosses_devices(self) -> bool:
        return self.golden is not None and conditions.crosses_devices(self.golden, self.conditions)

    @cached_property
    def comparison(self) -> Comparison:
        tolerance = self.golden.tolerance if self.golden else None
        if self.tolerance:
            tolerance = replace(tolerance or Tolerance(), **self.tolerance.stated)
        has_no_gpu = self.worker.torch.build.accelerator != "cuda"
        return Comparison(
            tolerance,
            cuda_as_cpu=has_no_gpu or self.crosses_devices or self.worker.torch.settings.device is not None,
            across_devices=self.crosses_devices,
        )

    def under(self, other: Conditions) -> "Trial":
        trial = copy.copy(self)
        trial.conditions = other
        return trial

    def replay(
        self, examples: list[Example] | None = None, *, loader: LoaderName = "source", graph: bool = False
    ) -> Replay:
        """That of the golden's examples, or of others."""
        if examples is None:
            examples = self.golden.examples if self.golden and self.can_run else []
        rounds = self.golden.rounds if self.golden else ROUNDS
        as_bytes = self.golden is not None and self.golden.is_abridged  # A digest is made of them.
        return Replay(self.path, examples, graph, rounds, self.conditions, loader, as_bytes)

    def observe(
        self, examples: list[Example] | None = None, *, loader: LoaderName = "source", graph: bool = False
    ) -> Observation:
        """Raises WorkerDied."""
        return observe(self.worker, self.replay(examples, loader=loader, graph=graph))

    def judge(self, seen: Observation) -> Judgement:
        """For what `observe` gave. It may replay the archive in float64, to tell rounding from change."""
        if self.golden is None or self.golden.needs_accelerator:
            return Judgement([])
        return judge(self.worker, self.replay(), self.golden, seen, self.comparison)

    def differences(self, seen: Observation) -> list[Difference]:
        return self.judge(seen).differences

    def drift_note(self) -> list[Finding]:
        if not self.crosses_devices:
            return []
        message = (
            f"it ran on {self.conditions.device}, and was recorded on another kind of device: float32 results were "
            "allowed TF32's drift, 0.5% of a tensor's largest value, and strides were not compared"
        )
        return [make("device-drift", message)]
