"""A model under the target torch: checked, upgraded if it differs or could, and passed only if no hazard is left."""

from contextlib import ExitStack
from dataclasses import dataclass, field, replace
from pathlib import Path

from msgspec import structs

from bc_suite import releases
from bc_suite.changes.call_repairs import CallRepairs
from bc_suite.changes.repair import Repaired
from bc_suite.files import Content
from bc_suite.findings import BcSuiteError, errors
from bc_suite.golden.record import Conditions, Golden
from bc_suite.jobs import check, upgrade
from bc_suite.jobs.migrate.baseline import Baseline, share_reached
from bc_suite.jobs.migrate.listings import listings
from bc_suite.jobs.migrate.results import Migrated
from bc_suite.jobs.migrate.rows import Blame, Checked, Rows
from bc_suite.jobs.migrate.schedule import Releases
from bc_suite.jobs.migrate.setbacks import Setback
from bc_suite.locate import hazards
from bc_suite.locate.witness import Counterparts
from bc_suite.readers.reader import Reader
from bc_suite.readers.workers import Torch
from bc_suite.steps.model_file import ModelFile
from bc_suite.steps.outputs import files_of
from bc_suite.steps.verification import Verification, verify

_MACHINES_FAULT = ("missing-device", "device-fault", "missing-operator", "no-torch", "usage")


@dataclass(frozen=True)
class Ruling:
    """`contents` are the files that a model which has passed is to be written as."""

    row: Migrated
    contents: dict[Path, Content] = field(default_factory=dict)


@dataclass(frozen=True)
class Judge:
    """For one model. An upgraded file lasts until `lifetime` closes."""

    target: Reader
    model: ModelFile
    rows: Rows
    lifetime: ExitStack
    old_releases: Releases

    def without_golden(self, setback: Setback) -> Migrated:
        """It can't be verified, but may be known to fail. If it can't even be tried, the setback says more."""
        try:
            original = self._checked(self.model, None)
            if original.result.verdict != "fail" or setback.question:
                return self.rows.unverified(setback, original)
            report = self._upgraded(None).report
        except BcSuiteError:
            return self.rows.set_back(setback)
        failures = [finding for finding in errors(report.findings) if finding.id != "no-golden"]
        if failures:
            return self.rows.blocked(None, original, report, failures, Blame())
        return self.rows.unverified(setback, original, report)

    def with_golden(self, baseline: Baseline) -> Ruling:
        ruling = self._ruling(baseline)
        row = ruling.row
        code = listings(self.model.archive, row.repairs, row.findings, row.reached)
        return replace(ruling, row=replace(row, listings=code))

    def _ruling(self, baseline: Baseline) -> Ruling:
        original = self._checked(self.model, self._as_wished(baseline.golden))
        must_change = original.result.verdict == "fail" or baseline.entry.to_cpu
        if not must_change and original.result.verdict != "pass":
            return Ruling(self.rows.unchecked(baseline, original))
        golden = original.verification.trial.golden
        planned = upgrade.plan(self.model, golden, self.target.build.version, self._options(golden)).repaired
        if not must_change and not planned.is_needed_by(releases.minor(self.target.build.release)):
            as_it_is = replace(planned, call_repairs=CallRepairs(planned.call_repairs.made_earlier))
            return self._unless_at_risk(baseline, original, original, as_it_is)

        attempt = self._upgraded(golden)
        report, new = attempt.report, attempt.new
        failures = errors(report.findings)
        if new and attempt.repaired:
            repaired = self._explained(new.model, new.verification)
            if repaired.result.verdict == "pass":
                return self._unless_at_risk(baseline, original, repaired, attempt.repaired, report)
            failures = errors(repaired.result.findings)
        seen = original.verification.seen
        if baseline.reached is None and seen and not any(seen.errors()):
            baseline = replace(baseline, reached=share_reached(self.target, self.model, baseline.golden))
        row = self.rows.blocked(baseline, original, report, failures, self._located(baseline, original))
        return Ruling(replace(row, figures=attempt.figures or original.result.figures))

    def _as_wished(self, golden: Golden) -> Golden:
        """The golden that is written must hold the condition too, though the user's own may not."""
        if not self.rows.task.wishes.no_optimiser:
            return golden
        return structs.replace(golden, conditions=structs.replace(golden.conditions or Conditions(), unoptimised=True))

    def _unless_at_risk(
        self,
        baseline: Baseline,
        original: Checked,
        passing: Checked,
        repaired: Repaired,
        report: upgrade.UpgradeReport | None = None,
    ) -> Ruling:
        """`passing` matches the golden. It is the original, or else what `report` tells of."""
        release, task = self.target.build.release, self.rows.task
        if baseline.reached is None:  # Its golden was adopted, so no trusted release has run it here.
            baseline = replace(baseline, reached=share_reached(self.target, passing.model, baseline.golden))
        pair, not_tried = None, None
        try:
            pair = self._pair(baseline, passing)
        except BcSuiteError as obstacle:
            not_tried = hazards.not_tried(obstacle)
        assessment = hazards.assess(repaired, pair, release, task.wishes.accept)
        if assessment.open:
            return Ruling(self.rows.at_risk(baseline, assessment, report))
        if not_tried:
            if not_tried.id not in task.wishes.accept:
                return Ruling(self.rows.untried(baseline, not_tried, report))
            assessment.accepted.append(hazards.Risk(not_tried.id, not_tried))
        row = self.rows.safe(baseline, passing, assessment)
        if report and report.repairs:
            row = self.rows.repaired(row, report, original)
        return Ruling(row, files_of(passing.model, passing.verification, task.target))

    def _pair(self, baseline: Baseline, passing: Checked) -> Counterparts | None:
        """None if the trusted torch is the target itself. Raises BcSuiteError if it can't be had."""
        old = self._as_trusted(self.old_releases.obtained(releases.release_of(baseline.golden.torch)))
        if (old.python, old.setup) == (self.target.torch.python, self.target.torch.setup):
            return None
        _ = old.build
        return Counterparts.of(self.model, baseline.golden, old, passing.verification.trial)

    def _as_trusted(self, old: Reader) -> Torch:
        return old.torch.shared(self.rows.task.settings(old.settings, trusted=True))

    def _located(self, baseline: Baseline, original: Checked) -> Blame:
        verification, task = original.verification, self.rows.task
        has_hung = verification.death is not None and verification.death.hung
        if has_hung or not errors(verification.findings()) or not check.can_locate(verification.trial):
            return Blame()
        reader = self.old_releases.if_at_hand(releases.release_of(baseline.golden.torch))
        if reader is None:
            # The command reads the golden beside the file.
            has_golden = self.rows.survey.golden_release is not None
            return Blame(command=check.locate_command(str(task.source), self.target.settings) if has_golden else None)
        try:
            old = self._as_trusted(reader)
        except BcSuiteError:
            return Blame()  # It is blocked all the same.
        return Blame(check.located_causes(self.model, verification.trial, old))

    def _checked(self, model: ModelFile, golden: Golden | None) -> Checked:
        self.target.worker.stop()  # An earlier archive may have left its mark on it.
        return self._explained(model, verify(self.target.worker, model, golden))

    def _explained(self, model: ModelFile, verification: Verification) -> Checked:
        """If it matches only under the engine that recorded it, that becomes a condition in its golden."""
        golden, engine = verification.trial.golden, verification.matching_engine
        if golden and engine:
            conditions = structs.replace(golden.conditions or Conditions(), engine=engine, engine_chosen=True)
            return self._checked(model, structs.replace(golden, conditions=conditions))
        return Checked(model, verification, check.check_verified(model, verification, str(self.rows.task.source)))

    def _options(self, golden: Golden | None) -> upgrade.UpgradeOptions:
        age = self.rows.survey.age
        written_by = None
        # A release that only stands in for the writer may have changes of its own, which must be undone too.
        if golden is None or (not self.rows.release_is_given and age.changed_by(golden.torch)):
            written_by = releases.show(age.oldest)
        return upgrade.UpgradeOptions(written_by=written_by, device="cpu" if self.rows.task.wishes.to_cpu else None)

    def _upgraded(self, golden: Golden | None) -> upgrade.Upgrade:
        options = self._options(golden)
        try:
            return self.lifetime.enter_context(upgrade.attempt_upgrade(self.target, self.model, golden, options))
        except BcSuiteError as error:
            if error.id in _MACHINES_FAULT:
                raise
            archive = str(self.model.path)
            report = upgrade.UpgradeReport(archive=archive, repairs=[], dropped=[], findings=[error.finding()], diff="")
            return upgrade.Upgrade(report)
