"""Asking, of a new file that matches its golden, what other inputs can meet in it."""

from collections.abc import Collection, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import replace

from bc_suite import releases
from bc_suite.changes.repair import Repaired
from bc_suite.findings import BcSuiteError
from bc_suite.jobs.upgrade.report import UpgradeReport
from bc_suite.jobs.upgrade.workbench import NewFile
from bc_suite.locate import hazards
from bc_suite.locate.hazards import Assessment
from bc_suite.locate.witness import Counterparts
from bc_suite.readers import envs
from bc_suite.readers.reader import Reader
from bc_suite.readers.workers import Torch
from bc_suite.steps.model_file import ModelFile


def assess(reader: Reader, model: ModelFile, new: NewFile, repaired: Repaired, accept: Collection[str]) -> Assessment:
    """Calls are tried alone too, if the golden's release is at hand. `upgrade` needs none, so none is installed."""
    golden, target = new.trial.golden, reader.build.release
    if golden is None or releases.minor(golden.torch) == releases.minor(target):
        return hazards.assess(repaired, None, target, accept)
    with ExitStack() as lifetime:
        try:
            old = lifetime.enter_context(_started(releases.release_of(golden.torch), reader))
        except BcSuiteError as obstacle:
            not_tried = replace(hazards.not_tried(obstacle), severity="note")
            return replace(hazards.assess(repaired, None, target, accept), notes=[not_tried])
        return hazards.assess(repaired, Counterparts.of(model, golden, old, new.trial), target, accept)


@contextmanager
def _started(release: str, target: Reader) -> Iterator[Torch]:
    """It gets nothing that was built or chosen for the target. Raises BcSuiteError."""
    python = envs.python_at_hand(release)
    if python is None:
        raise BcSuiteError(f"torch {release} is not installed", next_step=f"bc-suite envs add {release}")
    with Torch(python, replace(target.settings, imports=(), load_libraries=(), engine=None)) as old:
        _ = old.build
        yield old


def reported(report: UpgradeReport, assessment: Assessment) -> UpgradeReport:
    """Each risk takes the place of what the report said of its change."""
    ids = {risk.finding.id for risk in [*assessment.open, *assessment.accepted]}
    findings = [finding for finding in report.findings if finding.id not in ids]
    for risk in assessment.open:
        step = f"{risk.finding.next_step or ''} If the new results will do, add --accept {risk.name}."
        details = dict.fromkeys(filter(None, [risk.shown_by, *(risk.finding.detail or "").splitlines()]))
        findings.append(replace(risk.finding, next_step=step.strip(), detail="\n".join(details) or None))
    for risk in assessment.accepted:
        findings.append(replace(risk.finding, severity="note", next_step=None))
    return replace(report, findings=findings + assessment.notes)
