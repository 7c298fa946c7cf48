"""Deciding what the new archive holds. Nothing is loaded."""

import shutil
from dataclasses import dataclass
from pathlib import Path

from msgspec import structs

from bc_suite import linediff, releases
from bc_suite.archive import write
from bc_suite.archive.read import Archive
from bc_suite.changes import older
from bc_suite.changes.provenance import Provenance
from bc_suite.changes.repair import Repaired, Unloadable, repair
from bc_suite.findings import BcSuiteError
from bc_suite.golden import store
from bc_suite.golden.record import Golden
from bc_suite.jobs.upgrade.report import UpgradeOptions, UpgradeReport


@dataclass(frozen=True)
class UpgradePlan:
    """The repairs of an open archive, and the golden that the result must match."""

    source: Path
    archive: Archive
    golden: Golden | None
    repaired: Repaired

    def report(self) -> UpgradeReport:
        repaired = self.repaired
        diff = []
        for name, after in repaired.after.items():
            diff += linediff.unified(repaired.before[name].splitlines(), after.splitlines(), (name, name), context=1)
        return UpgradeReport(
            archive=str(self.source),
            repairs=repaired.repairs,
            dropped=repaired.dropped,
            findings=repaired.left,
            diff="\n".join(diff),
        )

    def write(self, target: Path) -> None:
        """A file that needs no repair is copied byte for byte."""
        with target.open("wb") as file:
            if self.repaired.repairs:
                write.write(file, write.plain_root(self.archive.container), self.repaired.records)
            else:
                with self.source.open("rb") as unchanged:
                    shutil.copyfileobj(unchanged, file)


def _golden(source: Path) -> Golden | None:
    if not store.golden_path(source).exists():
        return None
    golden = store.load(source)
    if golden.sha256 != store.sha256(source):
        raise BcSuiteError(
            f"{store.golden_path(source)} was recorded from another file: the SHA-256 differs",
            next_step="Record it again with --force under the torch that you trust.",
        )
    return golden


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


def plan(
    source: Path, archive: Archive, reader: str | None, options: UpgradeOptions, unloadable: Unloadable | None = None
) -> UpgradePlan:
    """`reader` is the release that is to read the result, or None for the newest."""
    archive.verify()
    golden = _golden(source)
    try:
        repaired = _repaired(archive, golden, reader, options, unloadable)
    except RecursionError:
        raise BcSuiteError("the code is nested too deeply to rewrite", id="limit-exceeded") from None
    if golden and options.device == "cpu":
        golden = golden.with_tensors(
            lambda each: each if each.device == "meta" else structs.replace(each, device="cpu")
        )
    return UpgradePlan(source, archive, golden, repaired)
