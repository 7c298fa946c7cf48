"""A model under the target torch: checked, upgraded if it differs, and written out once it matches."""

from dataclasses import dataclass, replace
from pathlib import Path

from msgspec import structs

from bc_suite import releases
from bc_suite.changes.writers import span_text
from bc_suite.findings import BcSuiteError, Finding, errors
from bc_suite.golden import store
from bc_suite.golden.record import Conditions
from bc_suite.jobs import check, upgrade
from bc_suite.jobs.migrate import wording
from bc_suite.jobs.migrate.model import Model
from bc_suite.jobs.migrate.results import Migrated
from bc_suite.jobs.migrate.state import Baseline, Survey
from bc_suite.readers import conditions
from bc_suite.readers.reader import Reader

_MACHINES_FAULT = ("missing-device", "missing-operator", "no-torch", "usage")


@dataclass(frozen=True)
class Judge:
    """For one model. `release_is_given` if the user named the trusted release, or its own golden did."""

    model: Model
    survey: Survey
    baseline: Baseline
    release_is_given: bool

    def row(self, target: Reader) -> Migrated:
        settings = self.model.settings(target.settings, self.baseline.entry)
        with self.model.scratch() as path, Reader(settings, parent=target) as reader:
            if self.baseline.problem:
                return self._without_golden(reader, path)
            store.save(path, store.load(self.model.recorded))
            return self._with_golden(reader, path)

    @property
    def _blank(self) -> Migrated:
        age, baseline = self.survey.age, self.baseline
        return Migrated(
            archive=str(self.model.source),
            name=self.model.name,
            outcome="unverified",
            writer=span_text(age.oldest, age.newest),
            trusted=None if baseline.problem else baseline.entry.release,
            inputs=baseline.inputs,
            calls=baseline.calls,
        )

    def _check(self, reader: Reader, path: Path) -> check.Result:
        # The graph is stored as the target reads it, for later checks of the output.
        checker = check.Checker(check.CheckOptions(accept_graphs=True))
        reader.worker.stop()
        return checker.check(reader.worker, check.UserFile(str(self.model.source), path))

    def _upgrade(self, reader: Reader, path: Path) -> upgrade.UpgradeReport:
        options = upgrade.UpgradeOptions(
            written_by=releases.show(self.survey.age.oldest) if self.baseline.problem else None,
            device="cpu" if self.baseline.entry.to_cpu else None,
            force=True,
        )
        try:
            return upgrade.upgrade(reader, path, path.parent / "upgraded" / path.name, options)
        except BcSuiteError as error:
            if error.id in _MACHINES_FAULT:
                raise
            return upgrade.UpgradeReport(archive=str(path), repairs=[], dropped=[], findings=[error.finding()], diff="")

    def _without_golden(self, reader: Reader, path: Path) -> Migrated:
        result = self._check(reader, path)
        row = replace(self._blank, cause=self.baseline.problem, next_step=self.baseline.next_step)
        row = replace(row, findings=wording.worth_showing(result.findings))
        if result.verdict != "fail":
            return row
        report = self._upgrade(reader, path)
        if report.output is None or errors(report.findings):
            return self._blocked(result.findings, report)
        return replace(row, caveats=["it will need an upgrade"], repairs=report.repairs, diff=report.diff)

    def _with_golden(self, reader: Reader, path: Path) -> Migrated:
        result = self._check(reader, path)
        if _choose_engine(result.findings, path):
            return self._with_golden(reader, path)
        must_change = result.verdict == "fail" or self.baseline.entry.to_cpu
        if not must_change and not _matches(result):
            cause, step = wording.unchecked(self.model, result.findings)
            return replace(self._blank, cause=cause, next_step=step, findings=wording.worth_showing(result.findings))
        if not must_change and not self._may_differ_elsewhere(result):
            return self._published(reader, path, result)
        report = self._upgrade(reader, path)
        if _choose_engine(report.findings, path):
            return self._with_golden(reader, path)
        if report.output and report.verified and report.repairs:
            # As the user will check it.
            again = self._check(reader, Path(report.output))
            if _matches(again):
                return self._published(reader, Path(report.output), again, report, before=result)
            report = replace(report, findings=again.findings)
        return self._blocked(result.findings, report) if must_change else self._published(reader, path, result)

    def _may_differ_elsewhere(self, result: check.Result) -> bool:
        """Whether it meets a change that the recorded calls happen to miss, and a repair can't do harm."""
        age = self.survey.age
        return any(
            self.release_is_given or not age.may_postdate(id) for id in wording.changes_met(result.findings, age)
        )

    def _blocked(self, findings: list[Finding], report: upgrade.UpgradeReport) -> Migrated:
        failures = errors(report.findings) or findings
        if any(each.id == "load-error" for each in failures) and _ran_and_failed(findings):
            failures = findings  # The repairs need a later torch than the target, so the original's fault is the cause.
        cause, step = wording.blocked(self.model, failures, findings)
        release = self.baseline.entry.release
        if release and not self.release_is_given and releases.minor(release) < self.survey.age.newest:
            step += f" If production runs a later torch than {release}, say so with --from."
        repaired = {repair.id for repair in report.repairs}
        shown = wording.worth_showing([*report.findings, *(each for each in findings if each.id not in repaired)])
        row = replace(self._blank, outcome="blocked", cause=cause, next_step=step, findings=shown)
        return replace(row, repairs=report.repairs, diff=report.diff)

    def _published(
        self,
        reader: Reader,
        path: Path,
        result: check.Result,
        report: upgrade.UpgradeReport | None = None,
        before: check.Result | None = None,
    ) -> Migrated:
        age, repairs = self.survey.age, report.repairs if report else []
        release = self.baseline.entry.release or reader.build.release
        caveats = [*self.baseline.caveats, *wording.left_open(result, report, age)]
        if releases.minor(release) == releases.minor(reader.build.release):
            caveats.append(f"compared only with torch {release} itself")
        elif not self.release_is_given:
            caveats += wording.on_release(age, release, repairs)
        row = replace(
            self._blank,
            outcome="repaired" if report else "safe",
            output=str(self.model.target),
            cause=wording.repaired(repairs, before.findings) if before else None,
            next_step=wording.to_close(self.model, result, age),
            conditions=wording.conditions(result),
            caveats=caveats,
            findings=wording.worth_showing(result.findings),
            repairs=repairs,
            diff=report.diff if report else "",
        )
        self.model.publish(path)
        return row


def _matches(result: check.Result) -> bool:
    return result.verdict == "pass" and "outputs" in result.compared


def _ran_and_failed(findings: list[Finding]) -> bool:
    return any(finding.id.startswith("output-") or finding.id == "run-error" for finding in errors(findings))


def _choose_engine(findings: list[Finding], path: Path) -> bool:
    """If it matches only under the engine that recorded it, that becomes a condition in its golden; whether it did."""
    if not any(finding.id == "quantized-engine" for finding in findings):
        return False
    golden = store.load(path)
    recorded = golden.conditions or Conditions()
    if recorded.engine_chosen:
        return False
    chosen = structs.replace(recorded, engine=conditions.recorded_engine(golden), engine_chosen=True)
    store.save(path, structs.replace(golden, conditions=chosen))
    return True
