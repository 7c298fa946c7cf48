"""Upgrading an open model, and holding the result to its golden. Nothing is stored."""

import functools
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, replace

from bc_suite.archive import bytecode
from bc_suite.changes import devices
from bc_suite.changes.repair import Repaired, repair
from bc_suite.compare.figures import Figures
from bc_suite.findings import Finding, make
from bc_suite.golden.record import Golden
from bc_suite.jobs.upgrade import mobile
from bc_suite.jobs.upgrade.loadable import lesser_plan
from bc_suite.jobs.upgrade.plan import UpgradePlan, plan
from bc_suite.jobs.upgrade.report import UpgradeOptions, UpgradeReport
from bc_suite.jobs.upgrade.workbench import NewFile, Workbench
from bc_suite.readers.reader import Reader
from bc_suite.steps.model_file import ModelFile


@dataclass(frozen=True)
class Upgrade:
    """What came of an attempt. `new` is None if the result does not pass, and `repaired` is what was done to it."""

    report: UpgradeReport
    new: NewFile | None = None
    repaired: Repaired | None = None
    # How far off it is, if it fails.
    figures: Figures | None = None


@contextmanager
def attempt_upgrade(
    reader: Reader, model: ModelFile, golden: Golden | None, options: UpgradeOptions
) -> Iterator[Upgrade]:
    """The new file lasts until the block ends."""
    with ExitStack() as lifetime:
        yield _attempt(reader, model, golden, options, lifetime)


@contextmanager
def moved_to_cpu(reader: Reader, model: ModelFile) -> Iterator[ModelFile]:
    """A copy that is otherwise unrepaired, so that its writer computes the same with it."""
    moved = UpgradePlan(model, None, repair(model.archive, to_cpu=True, known_changes=False))
    with ExitStack() as lifetime:
        yield moved.carry_out(Workbench(reader, None, lifetime))


def _attempt(
    reader: Reader, model: ModelFile, golden: Golden | None, options: UpgradeOptions, lifetime: ExitStack
) -> Upgrade:
    replan = functools.partial(plan, model, golden, reader.build.version, options)
    planned = replan(None)
    if any(finding.id == "reader-too-old" for finding in planned.repaired.left):
        return Upgrade(replace(planned.report(), torch=reader.build.version))

    bench = Workbench(reader, None if options.load_only else planned.golden, lifetime)
    new = bench.try_out(planned.carry_out(bench))
    lesser = lesser_plan(bench, planned, replan) if new.fails_to_load else None
    if lesser:
        planned = lesser
        new = bench.try_out(lesser.carry_out(bench))
    report = replace(planned.report(), torch=reader.build.version)
    if not new.passes:
        return Upgrade(replace(report, findings=report.findings + new.findings), figures=new.verification.figures)

    settled = mobile.Settled(new, has_bytecode=False)
    if bytecode.RECORD in model.archive.container:
        settled = mobile.settle(bench, new)
    return Upgrade(_completed(report, planned, settled, options), settled.new, planned.repaired)


def _completed(
    report: UpgradeReport, planned: UpgradePlan, settled: mobile.Settled, options: UpgradeOptions
) -> UpgradeReport:
    verification = settled.new.verification
    verified = verification.has_compared
    findings = [*planned.repaired.remaining(verified=verified), *settled.new.findings, *settled.remarks]
    foreign_device = None
    if not options.device and not verification.trial.worker.torch.build.accelerator:
        foreign_device = devices.of_tensors(planned.model.archive)
    if foreign_device:
        findings.append(foreign_device)
    if not verified and not options.load_only:
        findings.append(_unverified())
    return replace(
        report,
        verified=verified,
        needs_map_location=foreign_device is not None,
        repairs=report.repairs + settled.repairs,
        dropped=_dropped(planned, settled),
        findings=findings,
    )


def _unverified() -> Finding:
    message = "its outputs were not compared, so a change that bc-suite does not know may remain: it has no golden"
    step = (
        "Record a golden of the old file under the torch that you trust, and upgrade again with --force; "
        "or ask only whether it loads, with --load-only."
    )
    return make("no-golden", message, next_step=step)


def _dropped(planned: UpgradePlan, settled: mobile.Settled) -> list[str]:
    """The plan's records, but that the bytecode's fate was settled only later."""
    dropped = [name for name in planned.repaired.dropped if not name.startswith(bytecode.WITH_ITS_RECORDS)]
    if not settled.has_bytecode:
        dropped += [name for name in planned.model.archive.container if name.startswith(bytecode.WITH_ITS_RECORDS)]
    return dropped
