"""Deciding what the new archive holds. Nothing is loaded."""

from dataclasses import dataclass

from bc_suite import linediff, releases
from bc_suite.archive.read import Archive
from bc_suite.changes import older
from bc_suite.changes.provenance import Provenance
from bc_suite.changes.repair import Repaired, Unloadable, repair
from bc_suite.findings import BcSuiteError
from bc_suite.golden.record import Golden
from bc_suite.jobs.upgrade.report import UpgradeOptions, UpgradeReport
from bc_suite.jobs.upgrade.workbench import Workbench
from bc_suite.steps import placement
from bc_suite.steps.model_file import ModelFile


@dataclass(frozen=True)
class UpgradePlan:
    """The repairs of a model, and the golden that the result must match."""

    model: ModelFile
    golden: Golden | None
    repaired: Repaired

    def report(self) -> UpgradeReport:
        repaired = self.repaired
        diff = []
        for name, after in repaired.after.items():
            diff += linediff.unified(repaired.before[name].splitlines(), after.splitlines(), (name, name), context=1)
        return UpgradeReport(
            archive=str(self.model.path),
            repairs=repaired.repairs,
            dropped=repaired.dropped,
            findings=repaired.left,
            diff="\n".join(diff),
        )

    def carry_out(self, bench: Workbench) -> ModelFile:
        """A file that needs no repair stays as it is, byte for byte."""
        if not self.repaired.repairs:
            return self.model
        return bench.assemble(self.model, self.repaired.records)


def plan(
    model: ModelFile,
    golden: Golden | None,
    reader: str | None,
    options: UpgradeOptions,
    unloadable: Unloadable | None = None,
) -> UpgradePlan:
    """`reader` is the release that is to read the result, or None for the newest."""
    try:
        repaired = _repaired(model.archive, golden, reader, options, unloadable)
    except RecursionError:
        raise BcSuiteError("the code is nested too deeply to rewrite", id="limit-exceeded") from None
    if golden and options.device == "cpu":
        golden = placement.moved_to_cpu(golden, model.path)
    return UpgradePlan(model, golden, repaired)


def _repaired(
    archive: Archive, golden: Golden | None, reader: str | None, options: UpgradeOptions, unloadable: Unloadable | None
) -> Repaired:
    meaning = golden.torch if golden else None
    written_by = releases.resolve(options.written_by) if options.written_by else None
    provenance = Provenance.of(archive, meaning=meaning, written_by=written_by)
    if reader is None or not older.is_needed(archive, provenance, releases.minor(reader)):
        return repair(
            archive,
            meaning=meaning,
            written_by=written_by,
            to_cpu=options.device == "cpu",
            gradients=golden is not None and golden.has_gradients,
            contiguous_inputs=golden is not None and golden.has_contiguous_inputs,
            unloadable=unloadable,
        )
    if options.device:
        raise BcSuiteError(
            f"it is newer than torch {reader}, and can't be moved to the CPU in the same step",
            next_step="Upgrade it with --device cpu first, without --torch, and then upgrade the result.",
        )
    return older.downgrade(archive, provenance, releases.minor(reader))
