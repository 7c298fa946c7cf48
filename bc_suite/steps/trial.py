"""Holding an archive to its golden under one reader, in the golden's conditions."""

import dataclasses
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from msgspec.structs import replace

from bc_suite.compare.difference import Difference
from bc_suite.compare.outputs import Comparison
from bc_suite.findings import Finding, make
from bc_suite.golden.record import ROUNDS, Conditions, Example, Golden, Tolerance
from bc_suite.readers.observation import Observation
from bc_suite.readers.replay import LoaderName, Replay
from bc_suite.readers.workers import Worker
from bc_suite.steps import placement
from bc_suite.steps.judging import Judgement, judge
from bc_suite.steps.lifting import observe
from bc_suite.steps.placement import Placement


@dataclass
class Trial:
    """One archive under one reader. What `tolerance` states goes before the golden's own.

    It runs in the golden's conditions, unless others are `given`.
    """

    worker: Worker
    path: Path
    golden: Golden | None
    tolerance: Tolerance | None = None
    given: Placement | None = None

    @cached_property
    def placement(self) -> Placement:
        return self.given or placement.for_checking(self.worker.torch, self.path, self.golden)

    @property
    def conditions(self) -> Conditions:
        return self.placement.conditions

    @property
    def can_run(self) -> bool:
        """Whether the golden's calls can be made here."""
        if self.golden is None:
            return False
        return not self.golden.needs_accelerator or self.worker.can_pin

    @cached_property
    def crosses_devices(self) -> bool:
        """Whether one of the recording and the replay is on a GPU, and the other is not."""
        if self.golden is None:
            return False
        if placement.ran_on_gpu(self.golden, self.path):
            return not self.conditions.uses_gpu
        return self.conditions.device != "cpu"

    @cached_property
    def comparison(self) -> Comparison:
        """For holding a replay to the golden."""
        tolerance = self.golden.tolerance if self.golden else None
        if self.tolerance:
            tolerance = replace(tolerance or Tolerance(), **self.tolerance.stated)
        recorded = (self.golden.conditions if self.golden else None) or Conditions()
        has_moved = self.crosses_devices or self.conditions.device != (recorded.device or "cpu")
        return Comparison(tolerance, cuda_as_cpu=has_moved, across_devices=self.crosses_devices)

    @property
    def comparison_of_replays(self) -> Comparison:
        """For holding one replay under this reader to another. On a GPU, only one of two twins may be `cpu-only`."""
        may_be_mixed = self.worker.torch.settings.device not in (None, "cpu")
        return dataclasses.replace(self.comparison, cuda_as_cpu=may_be_mixed, across_devices=False)

    def under(self, other: Conditions, *notes: Finding) -> "Trial":
        return dataclasses.replace(self, given=Placement(other, notes))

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

    def device_notes(self) -> list[Finding]:
        """What is to be said of where its outputs were compared."""
        notes = list(self.placement.notes)
        if self.crosses_devices:
            message = (
                f"it ran on {self.conditions.device}, and was recorded on another kind of device: "
                "device types, strides and pinnedness were not compared"
            )
            notes.append(make("device-drift", message))
        return notes
