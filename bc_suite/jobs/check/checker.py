"""From one subject to its result: its examination, its known breaks, and a second look if it fails."""

import re

from bc_suite.compare import verdicts
from bc_suite.findings import Finding, errors, make
from bc_suite.golden import snapshot
from bc_suite.golden.snapshot import GraphSnapshot
from bc_suite.jobs.check import user_file
from bc_suite.jobs.check.examination import Examination
from bc_suite.jobs.check.fixture import Fixtures
from bc_suite.jobs.check.options import CheckOptions
from bc_suite.jobs.check.results import Result, only_loads
from bc_suite.jobs.check.subjects import Fixture, Orphan, Subject
from bc_suite.known_breaks import excuse
from bc_suite.readers.workers import Worker

_OPERATOR = re.compile(r"\b[a-z_]+::\w+(?=[([])")


class Checker:
    """Shared by the threads of a run. `reasons` gathers those of the known breaks that applied.

    `operators` gathers those in the graphs of the fixtures that gave their recorded outputs.
    """

    def __init__(self, options: CheckOptions | None = None) -> None:
        self.options = options or CheckOptions()
        self.fixtures = Fixtures(self.options)
        self.reasons: dict[str, str] = {}
        self.operators: set[str] = set()

    def check_all(self, worker: Worker, subjects: list[Subject]) -> list[Result]:
        fixtures = [each for each in subjects if isinstance(each, Fixture)]
        begun = self.fixtures.replay_together(worker, fixtures) if len(fixtures) > 1 else {}
        return [self.check(worker, subject, begun.get(subject.path)) for subject in subjects]

    def check(self, worker: Worker, subject: Subject, begun: Examination | None = None) -> Result:
        if isinstance(subject, Orphan):
            return Result(subject.name, [], "fail", [make("fixture-orphaned", subject.problem)])
        was_fresh = worker.requests == 0 and not begun
        examination = self._examine(worker, subject, begun, afresh=False)
        reached_torch = examination.seen is not None or examination.has_error("crash", "hang")
        result = self._result(subject, examination)
        if result.verdict == "fail" and reached_torch and not was_fresh:
            # An earlier archive may have left this process in a bad state.
            worker.stop()
            examination = self._examine(worker, subject, None, afresh=True)
            result = self._result(subject, examination)
        if self.options.accept_graphs and _accept_graph(examination):
            result.findings[:] = [finding for finding in result.findings if finding.id != "graph-not-compared"]
            result.findings.append(make("graph-accepted", "the graph snapshot was replaced; review its diff"))
        if isinstance(subject, Fixture) and examination.seen and _matched(result):
            self.operators.update(_OPERATOR.findall(examination.seen.graph or ""))
        return result

    def _examine(self, worker: Worker, subject: Subject, begun: Examination | None, *, afresh: bool) -> Examination:
        if isinstance(subject, Fixture):
            return self.fixtures.examine(worker, subject, begun, afresh=afresh)
        return user_file.examine(worker, subject, self.options)

    def _counted(self, examination: Examination) -> list[Finding]:
        findings = examination.findings
        if self.options.accept_graphs:
            findings = [each for each in findings if each.id != "graph-changed" or each.severity != "error"]
        # A break in saving can be neither seen nor stale without a round trip.
        saved = "round-trip" in examination.compared
        entries = [each for each in examination.known_breaks if saved or each.findings != ["round-trip-error"]]
        findings = excuse(findings, entries)
        if examination.seen is None:
            # A replay that never finished says nothing on whether a known break is stale.
            return [each for each in findings if each.id != "stale-known-break"]
        return findings

    def _result(self, subject: Subject, examination: Examination) -> Result:
        self.reasons |= {entry.label: entry.reason for entry in examination.known_breaks}
        findings = self._counted(examination)
        if self.options.strict and not errors(findings) and only_loads("pass", findings):
            findings.append(make("outputs-not-compared", "its outputs were not compared, which --strict requires"))
        return Result(
            archive=subject.name,
            written_by=subject.writers,
            verdict=verdicts.verdict(findings, subject.writers, examination.worker.torch.build.version),
            findings=findings,
            compared=examination.compared,
            twin=examination.twin,
            spells=examination.spells,
            not_compared=examination.not_compared,
            conditions=examination.conditions,
        )


def _matched(result: Result) -> bool:
    excused = [finding for finding in result.findings if finding.known_break and finding.id != "legacy-container"]
    return "outputs" in result.compared and not excused and not errors(result.findings)


def _accept_graph(examination: Examination) -> bool:
    """Stores the graph that was seen, if the snapshot differs or has none; whether it did."""
    graph = examination.seen.graph if examination.seen and examination.golden else None
    has_snapshot = examination.snapshot is not None and examination.snapshot.graph is not None
    is_stale = any(finding.id == "graph-changed" for finding in errors(examination.findings))
    if graph is None or (has_snapshot and not is_stale):
        return False
    build = examination.worker.torch.build
    snapshot.save(examination.path, GraphSnapshot(build.release, build.operator_version, graph))
    return True
