"""From one subject to its result: its examination, its known breaks, and a second look if it fails."""

import re

from bc_suite import files
from bc_suite.compare import verdicts
from bc_suite.findings import Finding, errors, make
from bc_suite.findings.catalogue import KINDS
from bc_suite.golden import store
from bc_suite.golden.snapshot import GraphSnapshot
from bc_suite.jobs.check import user_file
from bc_suite.jobs.check.coverage import Gap
from bc_suite.jobs.check.examination import Examination
from bc_suite.jobs.check.fixture import Fixtures
from bc_suite.jobs.check.known import Freezer, Holding, can_be_declared, refuse_misspelt_cases
from bc_suite.jobs.check.locating import OldTorches
from bc_suite.jobs.check.options import CheckOptions
from bc_suite.jobs.check.results import Result
from bc_suite.jobs.check.subjects import Fixture, Orphan, Subject
from bc_suite.known_breaks import Break, excuse
from bc_suite.readers.workers import Worker

_OPERATOR = re.compile(r"\b[a-z_]+::\w+(?=[([])")


class Checker:
    """Shared by the threads of a run. `reasons` gathers those of the known breaks that applied.

    `operators` gathers those in the graphs of the fixtures that gave their recorded outputs. With `old_torches`,
    the cause is located in each user's file that fails. `unaccepted` has, by name, each archive that fails only in
    ways that can be declared, with the ids that no entry names yet. With a `freezer`, known results are replaced.
    """

    def __init__(self, options: CheckOptions | None = None, old_torches: OldTorches | None = None) -> None:
        self._old_torches = old_torches
        self.options = options or CheckOptions()
        self.fixtures = Fixtures(self.options)
        self.reasons: dict[str, str] = {}
        self.operators: set[str] = set()
        self.unaccepted: dict[str, list[str]] = {}
        self.freezer: Freezer | None = None

    def refuse_misspelt_cases(self, subjects: list[Subject]) -> None:
        """Raises BcSuiteError for a known break that names no case."""
        corpora = {subject.corpus.folder: subject.corpus for subject in subjects if isinstance(subject, Fixture)}
        of_corpora = [self.fixtures.declared(corpus)[-1] for corpus in corpora.values()]
        refuse_misspelt_cases(subjects, self.options.known_breaks, of_corpora)

    def check_all(self, worker: Worker, subjects: list[Subject]) -> list[Result]:
        fixtures = [subject for subject in subjects if isinstance(subject, Fixture)]
        begun = self.fixtures.replay_together(worker, fixtures) if len(fixtures) > 1 else {}
        return [self.check(worker, subject, begun.get(subject.path)) for subject in subjects]

    def check(self, worker: Worker, subject: Subject, begun: Examination | None = None) -> Result:
        if isinstance(subject, Orphan):
            return orphaned(subject)
        was_fresh = worker.is_fresh and not begun
        examination = self._examine(worker, subject, begun, afresh=False)
        result = self._judge(subject, examination)
        if result.verdict == "fail" and examination.reached_torch and not was_fresh:
            # An earlier archive may have left this process in a bad state.
            worker.stop()
            examination = self._examine(worker, subject, None, afresh=True)
            result = self._judge(subject, examination)
        if result.verdict == "fail":
            self._note_unaccepted(subject, examination)
        if self.options.accept_graphs and not errors(result.findings):
            _accept_graph(examination, result)
        for entry in examination.known_breaks:
            self.reasons[entry.label] = entry.reason
        if isinstance(subject, Fixture) and examination.seen and _matched(result):
            self.operators.update(_OPERATOR.findall(examination.seen.graph or ""))
        return result

    def _judge(self, subject: Subject, examination: Examination) -> Result:
        findings = _counted(examination)
        if errors(findings) or not (examination.known_breaks or self.freezer):
            return conclude(subject, examination, findings, writers=subject.writers)

        def look_again(other: Worker) -> Holding:
            return self._holding(subject, self._examine(other, subject, None, afresh=True))

        holding = self._holding(subject, examination)
        if self.freezer:
            findings += self.freezer.freeze(holding, look_again)
        else:
            findings += holding.findings()
        return conclude(subject, examination, findings, writers=subject.writers)

    def _holding(self, subject: Subject, examination: Examination) -> Holding:
        if isinstance(subject, Fixture):
            return Holding(subject, examination, self.fixtures.declared(subject.corpus))
        return Holding(subject, examination, [self.options.known_breaks])

    def _note_unaccepted(self, subject: Subject, examination: Examination) -> None:
        ids = list(dict.fromkeys(finding.id for finding in errors(_counted(examination))))
        if all(map(can_be_declared, ids)) and (ids or self._holding(subject, examination).runs):
            self.unaccepted[subject.name] = ids

    def _examine(self, worker: Worker, subject: Subject, begun: Examination | None, *, afresh: bool) -> Examination:
        if isinstance(subject, Fixture):
            return self.fixtures.examine(worker, subject, begun, afresh=afresh)
        # A failure in a worker that has been used is looked at again, and locating once is enough.
        return user_file.examine(worker, subject, self.options, self._old_torches if worker.is_fresh else None)


def orphaned(orphan: Orphan) -> Result:
    return Result(orphan.name, [], KINDS[orphan.finding_id].verdict, [make(orphan.finding_id, orphan.problem)])


def judge(subject: Subject, examination: Examination) -> Result:
    return conclude(subject, examination, _counted(examination), writers=subject.writers)


def conclude(subject: Subject, examination: Examination, findings: list[Finding], *, writers: list[str]) -> Result:
    """`findings` are those that count. A failure is only `too-new` if all of `writers` are later than the reader."""
    only_loaded = Gap("outputs") in examination.gaps
    reader = examination.trial.worker.torch.build.version
    verdict = verdicts.verdict(findings, writers, reader, only_loaded=only_loaded)
    if verdict == "loads" and examination.options.strict:
        findings.append(make("outputs-not-compared", "its outputs were not compared, which --strict requires"))
        verdict = "unchecked"
    return Result(
        archive=subject.name,
        written_by=subject.writers,
        verdict=verdict,
        findings=findings,
        compared=examination.compared,
        twin=examination.twin,
        spells=examination.spells,
        gaps=examination.gaps,
        conditions=examination.conditions,
        stand_in=examination.stand_in,
        decided_by=sorted(examination.rules),
        figures=examination.figures,
    )


def _counted(examination: Examination) -> list[Finding]:
    findings = examination.findings
    if examination.options.accept_graphs:
        findings = [finding for finding in findings if not _is_stale_graph(finding)]
    entries = [entry for entry in examination.known_breaks if _could_show(entry, examination)]
    findings = excuse(findings, entries)
    if examination.seen is None or examination.options.load_only:
        # A replay that never finished, or made no call, says nothing on whether a known break is stale.
        return [finding for finding in findings if finding.id != "stale-known-break"]
    return findings


def _could_show(entry: Break, examination: Examination) -> bool:
    """A break in saving can be neither seen nor stale without a round trip."""
    return "round-trip" in examination.compared or entry.findings != ["round-trip-error"]


def _is_stale_graph(finding: Finding) -> bool:
    return finding.id == "graph-changed" and finding.severity == "error"


def _matched(result: Result) -> bool:
    excused = [finding for finding in result.findings if finding.known_break and finding.id != "legacy-container"]
    return "outputs" in result.compared and not excused and not errors(result.findings)


def _accept_graph(examination: Examination, result: Result) -> None:
    """Stores the graph that was seen, if the snapshot differs or has none."""
    trial, seen = examination.trial, examination.seen
    if trial.golden is None or seen is None or seen.graph is None:
        return
    has_snapshot = examination.snapshot is not None and examination.snapshot.graph is not None
    if has_snapshot and not any(map(_is_stale_graph, examination.findings)):
        return
    snapshot = GraphSnapshot(trial.worker.torch.build.release, trial.worker.torch.build.operator_version, seen.graph)
    files.write_file(store.graph_path(trial.path), snapshot.text(), files.mode_for([trial.path]))
    result.findings[:] = [finding for finding in result.findings if finding.id != "graph-not-compared"]
    result.findings.append(make("graph-accepted", "the graph snapshot was replaced; review its diff"))
