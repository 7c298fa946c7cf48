"""Writing the new archive, and keeping it only if it passes."""

import functools
import os
from dataclasses import replace
from pathlib import Path

from msgspec import structs

from bc_suite import releases
from bc_suite.archive import bytecode
from bc_suite.archive.read import Archive
from bc_suite.changes import devices
from bc_suite.changes.repair import repair
from bc_suite.files import StrPath, claimed, refuse_overwrite, settled, staged
from bc_suite.findings import BcSuiteError, Finding, make
from bc_suite.golden import store
from bc_suite.golden.snapshot import GraphSnapshot
from bc_suite.jobs.upgrade import mobile
from bc_suite.jobs.upgrade.loadable import lesser_plan
from bc_suite.jobs.upgrade.plan import UpgradePlan, plan
from bc_suite.jobs.upgrade.report import UpgradeOptions, UpgradeReport
from bc_suite.jobs.upgrade.verify import Rejected, verify
from bc_suite.readers.reader import Reader, loader_note


def _check_target(source: Path, target: Path, other_inputs: list[StrPath], force: bool) -> None:
    outputs = [target, store.golden_path(target), store.graph_path(target)]
    refuse_overwrite(outputs, [source, *store.companions(source), *other_inputs])
    for path in outputs:
        if os.path.lexists(path) and not force:
            raise BcSuiteError(f"{path} exists", next_step="Use --force to replace it.")


def _write(reader: Reader, planned: UpgradePlan, target: Path) -> mobile.Settled:
    if any(finding.id == "reader-too-old" for finding in planned.repaired.left):
        raise Rejected([])
    with staged(target) as partial:
        planned.write(partial)
        written = mobile.Settled(verify(reader, partial, planned.golden), has_bytecode=False)
        if bytecode.RECORD in planned.archive.container:
            written = mobile.settle(reader, written.passed)
        with partial.open("rb") as file:
            os.fsync(file.fileno())
        if planned.golden:
            # Before the archive, which a check would pass if it stood there without them.
            build, text = reader.build, written.passed.graph
            graph = GraphSnapshot(build.release, build.operator_version, text, "" if text else "No graph.")
            store.save(target, structs.replace(planned.golden, sha256=store.sha256(partial), writer=None), graph.text())
    return written


def _attempt(reader: Reader, planned: UpgradePlan, target: Path) -> mobile.Settled | Rejected:
    try:
        return _write(reader, planned, target)
    except Rejected as rejected:
        return rejected


def _fails_to_load(written: mobile.Settled | Rejected) -> bool:
    return isinstance(written, Rejected) and any(finding.id == "load-error" for finding in written.findings)


def _dropped(planned: UpgradePlan, written: mobile.Settled) -> list[str]:
    """The plan's records, but that the bytecode's fate was settled only later."""
    others = [name for name in planned.repaired.dropped if not name.startswith(bytecode.WITH_ITS_RECORDS)]
    if written.has_bytecode:
        return others
    return others + [name for name in planned.archive.container if name.startswith(bytecode.WITH_ITS_RECORDS)]


def _missing_device(reader: Reader, archive: Archive, options: UpgradeOptions) -> Finding | None:
    if options.device or reader.build.accelerator:
        return None
    return devices.of_tensors(archive)


def upgrade(reader: Reader, source: Path, output: Path, options: UpgradeOptions) -> UpgradeReport:
    target = settled(output)
    if target.is_dir():
        raise BcSuiteError(f"{target} is a folder", next_step="Give -o the new file's name.")
    with Archive.open(source) as archive, claimed(target), claimed(store.golden_path(target)):
        _check_target(source, target, reader.settings.files, options.force)
        replan = functools.partial(plan, source, archive, reader.build.version, options)
        planned = replan(None)
        written = _attempt(reader, planned, target)
        if _fails_to_load(written) and (lesser := lesser_plan(reader, planned, replan)):
            planned, written = lesser, _attempt(reader, lesser, target)
        report = replace(planned.report(), torch=reader.build.version)
        if isinstance(written, Rejected):
            return replace(report, findings=[*report.findings, *written.findings])
        missing_device = _missing_device(reader, archive, options)

    verified = planned.golden is not None and not planned.golden.needs_accelerator
    findings = [*planned.repaired.remaining(verified=verified), *written.passed.remarks, *written.remarks]
    if missing_device:
        findings.append(missing_device)
    if not planned.golden and store.golden_path(target).exists():
        findings.append(make("stale-golden", f"{store.golden_path(target)} belongs to the file that was replaced"))
    findings += loader_note(reader.build)
    return replace(
        report,
        output=str(target),
        verified=verified,
        needs_map_location=missing_device is not None,
        repairs=report.repairs + written.repairs,
        dropped=_dropped(planned, written),
        findings=findings,
    )


def write_on_cpu(source: Path, target: Path) -> None:
    """A copy that is moved to the CPU and otherwise unrepaired, so that its writer computes the same with it."""
    with Archive.open(source) as archive, staged(target) as partial:
        UpgradePlan(source, archive, None, repair(archive, to_cpu=True, known_changes=False)).write(partial)


def dry_run(reader: Reader, source: Path, options: UpgradeOptions) -> UpgradeReport:
    """The repairs and their code diff. Nothing is written or loaded, and no release is installed."""
    release = None
    if reader.settings.torch:
        release = releases.resolve(reader.settings.torch)
    elif reader.settings.python:
        release = reader.build.version
    with Archive.open(source) as archive:
        return plan(source, archive, release, options).report()
