"""Why a user's file differs from its golden, and what else in it will be trouble."""

from bc_suite import changes
from bc_suite.archive.read import Archive
from bc_suite.changes.provenance import Provenance
from bc_suite.compare import runs
from bc_suite.findings import Finding, Severity, errors, make
from bc_suite.jobs.check import locating
from bc_suite.jobs.check.examination import Examination
from bc_suite.steps import engines, optimiser, seeds
from bc_suite.steps.known_inputs import known_inputs
from bc_suite.steps.model_file import ModelFile
from bc_suite.steps.verification import Verification


def find(examination: Examination, archive: Archive, verification: Verification, upgrade_command: str) -> list[Finding]:
    trial, engine = verification.trial, verification.matching_engine
    symptoms = verification.findings()
    if engine:
        reasons = [engines.finding(trial, engine, _engine_severity(examination))]
    else:
        reasons = seeds.explain(trial, errors(symptoms))
    if not reasons and not verification.lack and not examination.has_error("hang", "load-error"):
        reasons = optimiser.explain(trial, _undeclared(examination, symptoms))
    # A change that the run was to show, and did not, is only a warning.
    passes = verification.matches or engine is not None or (examination.options.load_only and examination.loaded)
    golden = trial.golden
    reasons += changes.diagnose(
        archive,
        Provenance.of(archive, meaning=golden.torch if golden else None),
        trial.worker.torch.build.version,
        matches_golden=passes and not _minds_requires_grad(examination, symptoms),
        symptoms={finding.id for finding in symptoms},
        inputs=known_inputs(golden.examples) if golden else (),
        upgrade_command=upgrade_command,
    )
    return reasons


def located(
    examination: Examination,
    model: ModelFile,
    verification: Verification,
    known: list[Finding],
    old_torches: locating.OldTorches,
    name: str,
) -> list[Finding]:
    """For a file that fails: the calls that changed, or else how to find them. `known` are the reasons so far."""
    trial = verification.trial
    symptoms = _undeclared(examination, verification.findings())
    is_torchs_fault = not (verification.lack or verification.matching_engine or examination.has_error("hang"))
    if not (symptoms and is_torchs_fault and locating.can_locate(trial)):
        return []
    if any(reason.id == "optimiser-changed" for reason in known):
        return []
    is_explained = bool(errors(known))
    if is_explained and not examination.loaded:
        return []  # torch's own refusal has the line, and the known change has the reason.
    old = old_torches.for_trial(trial)
    causes = locating.located_causes(model, trial, old) if old else []
    if causes or is_explained:
        return causes
    why = "a search for it was inconclusive" if old else "the build that recorded the golden is not at hand"
    command = locating.locate_command(name, trial.worker.torch.settings)
    return [make("cause-not-located", f"the call that changed is not named: {why}", next_step=command)]


def differences_as_findings(
    examination: Examination, verification: Verification, reasons: list[Finding]
) -> list[Finding]:
    """A tolerance is suggested only for drift that nothing explains."""
    is_explained = any(reason.severity != "note" for reason in reasons)
    # Few who run a model mind whether its output requires grad. One who has declared that a break does.
    requires_grad: Severity = "error" if examination.is_declared("output-requires-grad") else "warning"
    return runs.as_findings(verification.differences, requires_grad=requires_grad, advise=not is_explained)


def _undeclared(examination: Examination, symptoms: list[Finding]) -> list[Finding]:
    return [finding for finding in errors(symptoms) if not examination.is_declared(finding.id)]


def _minds_requires_grad(examination: Examination, symptoms: list[Finding]) -> bool:
    differs = any(finding.id == "output-requires-grad" for finding in symptoms)
    return differs and examination.is_declared("output-requires-grad")


def _engine_severity(examination: Examination) -> Severity:
    """A known break that excuses the values excuses their cause."""
    is_excused = examination.is_declared("output-values") and not examination.is_declared("quantized-engine")
    return "warning" if is_excused else "error"
