"""Summing up what was seen of a model as its row: an outcome, a cause, a next step, conditions and caveats."""

from dataclasses import dataclass, field, replace

from bc_suite import releases
from bc_suite.changes.writers import span_text
from bc_suite.compare import evidence, runs
from bc_suite.findings import BcSuiteError, Finding, errors
from bc_suite.findings.catalogue import KINDS
from bc_suite.golden.record import Golden
from bc_suite.jobs import record
from bc_suite.jobs.check import Result
from bc_suite.jobs.migrate import outlines, setbacks
from bc_suite.jobs.migrate.baseline import Baseline
from bc_suite.jobs.migrate.entry import as_toml
from bc_suite.jobs.migrate.results import Migrated
from bc_suite.jobs.migrate.setbacks import Setback
from bc_suite.jobs.migrate.survey import Survey
from bc_suite.jobs.migrate.task import Task
from bc_suite.jobs.upgrade import UpgradeReport
from bc_suite.locate.hazards import Assessment
from bc_suite.steps.model_file import ModelFile
from bc_suite.steps.optimiser import TURN_IT_OFF
from bc_suite.steps.verification import Verification

_MOST_NAMED = 4
_NO_REPAIR = "No repair is known: export it again from its source, or keep its old torch."
# These say nothing against the file itself.
_UNREAD = ("unreadable-file", "limit-exceeded", "internal-error")
_UNSOUND = ("not-torchscript", "damaged-archive")


@dataclass(frozen=True)
class Checked:
    """A file's replay under the target, and what `check` makes of it."""

    model: ModelFile
    verification: Verification
    result: Result


@dataclass(frozen=True)
class Blame:
    """The `causes` that locating found; or the `command` that would, if the golden's release is not at hand."""

    causes: list[Finding] = field(default_factory=list)
    command: str | None = None


def refused_row(task: Task, error: BcSuiteError) -> Migrated:
    """For a model that an error kept from being judged."""
    step = setbacks.remedy(task, error.id) or error.next_step or ""
    if error.id in _UNSOUND:
        step = step or "No setting helps: export it again from its source."
    if error.id in _UNSOUND or error.id in _UNREAD:
        step = f"{step} {task.in_manifest('skip = true leaves it out.')}"
    return Migrated(
        archive=str(task.source),
        name=task.name,
        outcome="blocked" if error.id in _UNSOUND else "unverified",
        cause=str(error),
        next_step=step.strip() or None,
        findings=[error.finding()],
        may_quote_inputs=error.id == "bad-golden",
    )


def with_detours(row: Migrated, baseline: Baseline) -> Migrated:
    """Says where a GPU that fails had the model run on the CPU, under either torch."""
    findings = _worth_showing([*row.findings, *baseline.detours]) if baseline.detours else row.findings
    detours = [finding.message for finding in findings if finding.id == "gpu-not-used"]
    return replace(row, findings=findings, caveats=[*row.caveats, *detours])


@dataclass(frozen=True)
class Rows:
    """The rows that one model can get. `production` is the release that the command names, if it names one."""

    task: Task
    survey: Survey
    production: str | None
    target: str

    @property
    def release_is_given(self) -> bool:
        return bool(self.task.own_release or self.production or self.survey.golden_release)

    def set_back(self, setback: Setback) -> Migrated:
        findings = [setback.question] if setback.question else []
        return replace(self._blank(None), cause=setback.cause, next_step=setback.next_step, findings=findings)

    def unverified(self, setback: Setback, original: Checked, upgrade: UpgradeReport | None = None) -> Migrated:
        row = self.set_back(setback)
        row = replace(row, findings=row.findings + _worth_showing(original.result.findings))
        if upgrade:
            return replace(row, caveats=["it will need an upgrade"], repairs=upgrade.repairs, diff=upgrade.diff)
        return row

    def unchecked(self, baseline: Baseline, original: Checked) -> Migrated:
        """It has a golden, which the target could not be held to."""
        row = replace(self._blank(baseline), findings=_worth_showing(original.result.findings))
        failures = errors(row.findings)
        if not failures:
            return replace(row, cause="its outputs were not compared", next_step=self.task.in_manifest("give inputs."))
        lack = original.verification.lack
        step = setbacks.for_lack(self.task, lack) if lack else failures[0].next_step
        return replace(row, cause=setbacks.summary(failures[0]), next_step=step)

    def blocked(
        self,
        baseline: Baseline | None,
        original: Checked,
        upgrade: UpgradeReport,
        remaining: list[Finding],
        located: Blame,
    ) -> Migrated:
        """`remaining` are the errors that are left once it is upgraded."""
        failures = remaining
        repairs_do_not_load = any(finding.id == "load-error" for finding in remaining)
        if not remaining or (repairs_do_not_load and original.verification.differences):
            failures = errors(original.result.findings) or original.result.findings
        by_optimiser = [finding for finding in failures if finding.id == "optimiser-changed"]
        causes = by_optimiser or _unrepaired(located.causes, upgrade)
        # A known change says more than its call does.
        if causes and failures[0].id in KINDS:
            failures = causes
        step = self._unblocking(failures, original)
        if self._only_results_differ(failures, original):
            trust_target = f'if the new results will do, with no repair to the old ones, set release = "{self.target}"'
            step += f" Or: {self.task.in_manifest(trust_target)}."
        if located.command and failures[0].id in KINDS:
            step += f" To name the call that changed: {located.command}"
        release = baseline.entry.release if baseline else None
        if release and not self.release_is_given and releases.minor(release) < self.survey.age.newest:
            step += f" If production runs a later torch than {release}, say so with --from."
        repaired = {repair.id for repair in upgrade.repairs}
        unrepaired = [finding for finding in original.result.findings if finding.id not in repaired]
        row = self._blank(baseline)
        return replace(
            row,
            outcome="blocked",
            # A call's operands and results come from the inputs.
            may_quote_inputs=row.may_quote_inputs or (bool(causes) and row.inputs != "guessed"),
            decided_by=original.result.decided_by,
            cause=_cause(failures),
            next_step=step,
            findings=_worth_showing([*unrepaired, *remaining, *causes, *upgrade.findings]),
            repairs=upgrade.repairs,
            diff=upgrade.diff,
        )

    def at_risk(self, baseline: Baseline, assessment: Assessment, upgrade: UpgradeReport | None) -> Migrated:
        """It matches its golden, and other inputs can give other results."""
        first = assessment.open[0]
        cause = f"{first.finding.id}: {first.finding.place}"
        shown_by = first.shown_by or first.finding.message
        names = list(dict.fromkeys([*self.task.wishes.accept, *(risk.name for risk in assessment.open)]))
        accept = self.task.in_manifest(f"if the new results will do, set accept = {as_toml(names)}")
        row = self._blank(baseline)
        return replace(
            row,
            outcome="blocked",
            may_quote_inputs=row.may_quote_inputs or row.inputs != "guessed",
            cause=f"{cause}: {shown_by}",
            next_step=f"Change that line in the model's source, or keep its old torch. Or: {accept}",
            findings=[risk.finding for risk in assessment.open] + assessment.notes,
            repairs=upgrade.repairs if upgrade else [],
            diff=upgrade.diff if upgrade else "",
        )

    def untried(self, baseline: Baseline, not_tried: Finding, upgrade: UpgradeReport | None) -> Migrated:
        """It matches its golden, and nothing says what other inputs would give."""
        names = as_toml([*self.task.wishes.accept, not_tried.id])
        accept = self.task.in_manifest(f"if its golden and the known changes will do, set accept = {names}")
        step = not_tried.next_step or "Name an interpreter that has that torch with --from-python."
        return replace(
            self._blank(baseline),
            cause=setbacks.summary(not_tried),
            next_step=f"{step.rstrip('.')}. Or: {accept}",
            findings=[not_tried],
            repairs=upgrade.repairs if upgrade else [],
            diff=upgrade.diff if upgrade else "",
        )

    def safe(self, baseline: Baseline, passing: Checked, assessment: Assessment) -> Migrated:
        result = passing.result
        accepted = dict.fromkeys(risk.name for risk in assessment.accepted)
        conditions = [*result.conditions, *(f"{name} accepted" for name in accepted)]
        caveats = [*_on_outputs(baseline.golden), *self._left_open(result), *self._on_release(baseline)]
        if any(finding.id == "fixed-device" for finding in result.findings):
            conditions.append('map_location="cpu" where there is no GPU')
            trial = passing.verification.trial
            if trial.worker.torch.build.gpus and not trial.conditions.uses_gpu:
                caveats.append("it is made for a GPU, and was compared only on the CPU")
        return replace(
            self._blank(baseline),
            outcome="safe",
            next_step=self._closing(result),
            conditions=conditions,
            decided_by=result.decided_by,
            figures=result.figures,
            caveats=caveats,
            findings=_worth_showing(result.findings + assessment.notes),
        )

    def repaired(self, safe: Migrated, upgrade: UpgradeReport, original: Checked) -> Migrated:
        """`safe` is the row that the upgraded file would get."""
        symptoms = {finding.id for finding in original.result.findings}
        ids = list(dict.fromkeys(repair.id for repair in upgrade.repairs))
        pointed_at = [id for id in ids if id in symptoms]
        others = [id for id in ids if id not in symptoms]
        caveats = list(safe.caveats)
        if any(finding.id == "bytecode-dropped" for finding in upgrade.findings):
            caveats.append("its mobile bytecode was dropped")
        cause = _listed(pointed_at + others)
        return replace(
            safe,
            outcome="repaired",
            cause=cause,
            caveats=caveats,
            repairs=upgrade.repairs,
            diff=upgrade.diff,
            figures_before_repair=original.result.figures,
        )

    def _blank(self, baseline: Baseline | None) -> Migrated:
        age = self.survey.age
        row = Migrated(
            archive=str(self.task.source),
            name=self.task.name,
            outcome="unverified",
            writer=span_text(age.oldest, age.newest),
        )
        if baseline is None:
            return replace(row, may_quote_inputs=self.task.has_own_inputs or self.survey.golden_release is not None)
        golden = baseline.golden
        # The names of requests are the user's text too.
        has_text = golden.request_folder is not None or any(map(outlines.has_text, golden.calls))
        return replace(
            row,
            trusted=baseline.entry.release,
            inputs=baseline.inputs,
            reached=baseline.reached,
            calls=record.describe_calls(golden),
            outlines=record.describe_calls(golden, outlines.of_call),
            may_quote_inputs=baseline.inputs != "guessed" and has_text,
        )

    def _only_results_differ(self, failures: list[Finding], original: Checked) -> bool:
        """Whether a change in a call is to blame, and the target runs the file as it is."""
        is_a_call = failures[0].id == "call-changed" or failures[0].id not in KINDS
        symptoms = errors(original.verification.findings())
        return is_a_call and bool(symptoms) and all(symptom.id in runs.IN_VALUES for symptom in symptoms)

    def _unblocking(self, failures: list[Finding], original: Checked) -> str:
        first = failures[0]
        if first.id == "hang":
            return setbacks.RAISE_TIMEOUT
        if first.id == "optimiser-changed":
            return f"{TURN_IT_OFF}, and then: {self.task.in_manifest('add no_optimiser = true.')}"
        if first.id not in KINDS:  # A known change says what can be done.
            return first.next_step or _NO_REPAIR
        is_explained = any(finding.id not in KINDS for finding in original.result.findings)
        is_drift = all(finding.id in runs.IN_VALUES for finding in failures)
        tolerance = runs.suggested_tolerance(original.verification.differences)
        if tolerance and is_drift and not is_explained:
            keys = " and ".join(f"{key} = {value:g}" for key, value in tolerance.stated.items())
            return self.task.in_manifest(f"add {keys}, if that much difference is acceptable.")
        return _NO_REPAIR

    def _left_open(self, result: Result) -> list[str]:
        if self.task.config:
            return []  # Triton calls only forward, and never with grad on.
        caveats = []
        if _not_run(result):
            caveats.append(f"not run: {_listed(_not_run(result))}")
        caveats += [finding.message for finding in result.findings if finding.id == "bytecode-missing"]
        caveats += [f"no {gap} were recorded" for gap in result.gaps if gap.is_grad_mode]
        caveats += [f"not compared: {gap}" for gap in result.gaps if gap.part == "large outputs value by value"]
        return caveats

    def _closing(self, result: Result) -> str | None:
        """The next step for a model that matches, if something is left open."""
        if self.task.config:
            return None
        methods = _not_run(result)
        if methods:
            return self.task.in_manifest(f"add to examples: {{ method = {as_toml(methods[0])}, inputs = [...] }}")
        for finding in result.findings:
            if finding.id == "bytecode-missing":
                return finding.next_step
        return None

    def _on_release(self, baseline: Baseline) -> list[str]:
        release = baseline.entry.release or self.target
        caveats = []
        for source, stated in (("--from", self.production), ("its golden", self.survey.golden_release)):
            if stated and releases.minor(stated) != releases.minor(release):
                caveats.append(f"recorded under torch {release}, not the {stated} of {source}")
        if releases.minor(release) == releases.minor(self.target):
            caveats.append(f"compared only with torch {release} itself")
        elif not self.release_is_given and not self.survey.age.could_have_written(release):
            caveats.append(f"torch {release} is later than its writer")
        return caveats


def _unrepaired(causes: list[Finding], upgrade: UpgradeReport) -> list[Finding]:
    """It is the original that is located, so the calls that the upgrade mends are among them."""
    mended = {repair.place for repair in upgrade.repairs}
    return [cause for cause in causes if cause.place is None or cause.place not in mended]


def _cause(failures: list[Finding]) -> str:
    first = failures[0]
    if first.id != "call-changed":
        return setbacks.summary(first)
    operators = list(dict.fromkeys(failure.operator for failure in failures if failure.operator))
    return f"{first.id}: {_listed(operators)}, first at {first.place}"


def _worth_showing(findings: list[Finding]) -> list[Finding]:
    """Each once, though the check and the upgrade both made it. That there is no golden is the row's cause."""
    distinct: dict[tuple[str, str | None, str], Finding] = {}
    for finding in findings:
        if finding.id != "no-golden":
            distinct.setdefault((finding.id, finding.place, finding.message), finding)
    return list(distinct.values())


def _on_outputs(golden: Golden) -> list[str]:
    if evidence.is_blank(golden):
        return [evidence.BLANK]
    if evidence.is_constant(golden):
        return ["every input gave the same output"]
    return []


def _not_run(result: Result) -> list[str]:
    return [name for name in result.uncalled_methods if not name.startswith("_")]


def _listed(names: list[str]) -> str:
    shown = ", ".join(names[:_MOST_NAMED])
    if len(names) > _MOST_NAMED:
        return f"{shown} and {len(names) - _MOST_NAMED} more"
    return shown
