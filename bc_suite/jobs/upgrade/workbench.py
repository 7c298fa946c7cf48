"""Trying out new versions of an archive, none of which outlives the upgrade."""

from collections.abc import Mapping
from contextlib import ExitStack
from dataclasses import dataclass
from functools import cached_property

from bc_suite.archive import write
from bc_suite.archive.write import Copy
from bc_suite.findings import BcSuiteError, Finding, errors
from bc_suite.golden.record import Golden
from bc_suite.readers.reader import Reader
from bc_suite.steps import engines, optimiser, seeds
from bc_suite.steps.model_file import ModelFile, open_model
from bc_suite.steps.trial import Trial
from bc_suite.steps.verification import Verification, verify


@dataclass(frozen=True)
class NewFile:
    """A version of the archive, and how it fared against the old one's golden."""

    model: ModelFile
    verification: Verification

    @property
    def trial(self) -> Trial:
        """In the conditions in which it passes, if it does."""
        trial, engine = self.verification.trial, self.verification.matching_engine
        return engines.under(trial, engine) if engine else trial

    @cached_property
    def findings(self) -> list[Finding]:
        trial, engine = self.verification.trial, self.verification.matching_engine
        if engine:
            return [engines.finding(trial, engine, "warning")]
        findings = self.verification.findings()
        causes = seeds.explain(trial, findings)
        if not causes and self.verification.differences:
            causes = optimiser.explain(trial, errors(findings))
        return findings + causes + trial.device_notes()

    @property
    def passes(self) -> bool:
        return not errors(self.findings)

    @property
    def fails_to_load(self) -> bool:
        return any(finding.id == "load-error" for finding in self.findings)


@dataclass(frozen=True)
class Workbench:
    """What it makes lasts until `lifetime` closes. Without a `golden`, a new file need only load."""

    reader: Reader
    golden: Golden | None
    lifetime: ExitStack

    def assemble(self, like: ModelFile, records: Mapping[str, bytes | Copy]) -> ModelFile:
        path = self.lifetime.enter_context(self.reader.torch.scratch_file())
        with path.open("wb") as file:
            write.write(file, write.plain_root(like.archive.container), records)
        return self.lifetime.enter_context(open_model(path))

    def try_out(self, model: ModelFile) -> NewFile:
        """Raises BcSuiteError if this machine lacks something that it needs."""
        self.reader.worker.stop()  # An earlier archive may have left its mark on it.
        verification = verify(self.reader.worker, model, self.golden)
        lack = verification.lack
        if lack:
            step = lack.finding("Use --device cpu, or a machine with that device.").next_step
            raise BcSuiteError(f"nothing was written: it {lack.message}", id=lack.id, next_step=step)
        return NewFile(model, verification)
