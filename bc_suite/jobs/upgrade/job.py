"""Writing the new archive, and keeping it only if it passes."""

import os
from dataclasses import replace
from pathlib import Path

from msgspec import structs

from bc_suite import releases
from bc_suite.archive.read import Archive
from bc_suite.changes import devices
from bc_suite.changes.repair import repair
from bc_suite.compare import runs
from bc_suite.files import StrPath, claimed, refuse_overwrite, settled, staged
from bc_suite.findings import BcSuiteError, Finding, errors, make
from bc_suite.golden import store
from bc_suite.golden.record import Golden
from bc_suite.golden.snapshot import GraphSnapshot
from bc_suite.jobs.upgrade.plan import UpgradePlan, plan
from bc_suite.jobs.upgrade.report import UpgradeOptions, UpgradeReport
from bc_suite.readers import lacks
from bc_suite.readers.observation import Observation, WorkerDied
from bc_suite.readers.reader import Reader, loader_note
from bc_suite.steps import engines, lite, seeds
from bc_suite.steps.trial import Trial


class _Rejected(Exception):
    """The new file does not pass. Raising this in the staging block discards it."""

    def __init__(self, findings: list[Finding]) -> None:
        super().__init__()
        self.findings = findings


def _check_target(source: Path, target: Path, other_inputs: list[StrPath], force: bool) -> None:
    outputs = [target, store.golden_path(target), store.graph_path(target)]
    refuse_overwrite(outputs, [source, *store.companions(source), *other_inputs])
    for path in outputs:
        if os.path.lexists(path) and not force:
            raise BcSuiteError(f"{path} exists", next_step="Use --force to replace it.")


def _verify(reader: Reader, path: Path, golden: Golden | None) -> tuple[Observation, list[Finding]]:
    """What the new file did, and the remarks on it. Raises _Rejected if it does not pass."""
    reader.worker.stop()  # An earlier archive may have left its mark on it.
    trial = Trial(reader.worker, path, golden)
    try:
        seen = trial.observe(graph=True)
    except WorkerDied as died:
        raise _Rejected([runs.death(died)]) from None
    if lack := lacks.in_replay(seen):
        step = lack.finding("Use --device cpu, or a machine with that device.").next_step
        raise BcSuiteError(f"nothing was written: it {lack.message}", id=lack.id, next_step=step)
    findings = [*runs.load(golden, seen), *runs.as_findings(trial.differences(seen), requires_grad="warning")]
    with Archive.open(path) as archive:
        if errors(findings) and engines.is_quantized(archive) and (engine := engines.that_matches(trial)):
            findings = [engines.finding(trial, engine, "warning")]
        if errors(findings):
            raise _Rejected([*findings, *seeds.explain(trial, findings)])
        bytecode = lite.run(trial, archive)
    if bytecode and errors(bytecode.findings):
        raise _Rejected(bytecode.findings)
    return seen, findings + trial.drift_note()


def _write(reader: Reader, planned: UpgradePlan, target: Path) -> list[Finding]:
    if any(finding.id == "reader-too-old" for finding in planned.repaired.left):
        raise _Rejected([])
    with staged(target) as partial:
        planned.write(partial)
        seen, remarks = _verify(reader, partial, planned.golden)
        if planned.golden:
            # Before the archive, which a check would pass if it stood there without them.
            build = reader.build
            graph = GraphSnapshot(build.release, build.operator_version, seen.graph, "" if seen.graph else "No graph.")
            store.save(target, structs.replace(planned.golden, sha256=store.sha256(partial), writer=None), graph.text())
    return remarks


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
        planned = plan(source, archive, reader.build.version, options)
        report = replace(planned.report(), torch=reader.build.version)
        try:
            remarks = _write(reader, planned, target)
        except _Rejected as rejected:
            return replace(report, findings=[*report.findings, *rejected.findings])
        missing_device = _missing_device(reader, archive, options)

    verified = planned.golden is not None and not planned.golden.needs_accelerator
    findings = [*planned.repaired.remaining(verified=verified), *remarks]
    if missing_device:
        findings.append(missing_device)
    if not planned.golden and store.golden_path(target).exists():
        findings.append(make("stale-golden", f"{store.golden_path(target)} belongs to the file that was replaced"))
    findings += loader_note(reader.build)
    return replace(
        report, output=str(target), verified=verified, needs_map_location=missing_device is not None, findings=findings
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
