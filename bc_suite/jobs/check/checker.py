"""One archive's verdict: its examination, its twin, its known breaks, and a second look if it fails."""

from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path, PurePath

from bc_suite.jobs.check.examination import Examination
from bc_suite.steps.trial import comparison
from bc_suite.jobs.check.examination import examine
from bc_suite.jobs.check.examination import read_fixture
from bc_suite.jobs.check.results import Result
from bc_suite.jobs.check.subjects import Subject
from bc_suite.findings import BcSuiteError, Finding, errors
from bc_suite.golden import snapshot
from bc_suite.golden.snapshot import GraphSnapshot
from bc_suite.compare import runs
from bc_suite.compare import twins
from bc_suite.compare import verdicts
from bc_suite.known_breaks import Break
from bc_suite.known_breaks import KnownBreaks
from bc_suite.known_breaks import excuse
from bc_suite.readers.observation import Observation
from bc_suite.readers.workers import Worker

_ANCHORS_KEPT = 256


@dataclass
class Checker:
    """Shared by the threads of a run. `own_breaks` are the user's, beside those of each corpus."""

    own_breaks: KnownBreaks = field(default_factory=KnownBreaks)
    accept_graphs: bool = False
    require_accelerator: bool = False
    reasons: dict[str, str] = field(default_factory=dict)
    _corpus_breaks: dict[Path, KnownBreaks] = field(default_factory=dict)
    _anchors: dict[Path, Examination] = field(default_factory=dict)
    _read_ahead: dict[Path, Examination] = field(default_factory=dict)

    def read_ahead(self, subject: Subject) -> None:
        if subject.corpus and not subject.problem:
            with suppress(BcSuiteError):  # It is met again, and reported, in its turn.
                self._read_ahead[subject.path] = read_fixture(subject, self.accept_graphs)

    def check(self, worker: Worker, subject: Subject) -> Result:
        fresh = worker.requests == 0
        result, found = self._judge(worker, subject, reuse=True)
        loaded = found.seen is not None or any(finding.id in ("crash", "hang") for finding in found.findings)
        if result.verdict == "fail" and loaded and not fresh:
            # An earlier archive may have left this process in a bad state.
            worker.stop()
            result, found = self._judge(worker, subject, reuse=False)
        return self._accept(worker, subject, result, found) if self.accept_graphs else result

    def _examine(self, worker: Worker, subject: Subject) -> Examination:
        begun = self._read_ahead.pop(subject.path, None)
        found = examine(
            worker, subject, begun, require_accelerator=self.require_accelerator, accept_graphs=self.accept_graphs
        )
        if subject.corpus:
            if len(self._anchors) > _ANCHORS_KEPT:
                self._anchors = {}  # Twins are neighbours in the corpus, so old entries are rarely wanted.
            self._anchors[subject.path] = found
        return found

    def _anchor(self, worker: Worker, anchor: Subject, *, reuse: bool) -> Observation | None:
        """What was seen of a twin, if it passes by itself. The cache is read once: another thread may clear it."""
        found = (self._anchors.get(anchor.path) if reuse else None) or self._examine(worker, anchor)
        excused = {id for entry in self._breaks(anchor, found, worker.torch.build.version) for id in entry.findings}
        excused |= {"graph-changed"} if self.accept_graphs else set()
        return found.seen if all(finding.id in excused for finding in errors(found.findings)) else None

    def _judge(self, worker: Worker, subject: Subject, *, reuse: bool) -> tuple[Result, Examination]:
        build = worker.torch.build
        found = self._examine(worker, subject)
        findings, twin, anchor = list(found.findings), subject.twin, subject.anchor
        if twin and anchor and found.seen and found.seen.load_error is None:
            if other := self._anchor(worker, anchor, reuse=reuse):
                findings += twins.compare(twin, anchor.name, other, found.seen, comparison(found.golden, build))
                found.compared.append("twin")
            else:
                findings.append(Finding("twin-not-compared", "note", f"its twin {anchor.name} does not pass by itself"))
                findings += _unrecorded_errors(found)
        if self.accept_graphs:
            findings = [finding for finding in findings if finding.id != "graph-changed" or finding.severity != "error"]
        entries = self._breaks(subject, found, build.version)
        self.reasons |= {entry.label: entry.reason for entry in entries}
        # A replay that never finished says nothing on whether a known break is stale.
        findings = [each for each in excuse(findings, entries) if found.seen or each.id != "stale-known-break"]
        result = Result(
            archive=subject.name,
            written_by=subject.writers,
            verdict=verdicts.verdict(findings, subject.writers, build.version),
            findings=findings,
            compared=found.compared,
            twin=anchor.name if anchor else None,
            spells=twins.spelling(twin.field, found.seen.graph) if twin and found.seen else None,
        )
        return result, found

    def _breaks(self, subject: Subject, found: Examination, reader: str) -> list[Break]:
        known = self.own_breaks
        if subject.corpus and subject.case:
            path = subject.corpus.folder
            if path not in self._corpus_breaks:
                self._corpus_breaks[path] = known + KnownBreaks.of(subject.corpus)
            known = self._corpus_breaks[path]
            names, writers = [subject.case, subject.name], subject.writers
        else:
            parts = PurePath(subject.path.absolute()).parts
            names = [subject.name, subject.path.stem, *("/".join(parts[start:]) for start in range(1, len(parts)))]
            writers = [found.golden.torch] if found.golden else []
        return known.covering(names, found.container, writers, reader)

    def _accept(self, worker: Worker, subject: Subject, result: Result, found: Examination) -> Result:
        graph = found.seen.graph if found.seen and found.golden else None
        stale = any(finding.id == "graph-changed" for finding in errors(found.findings))
        if graph is None or not (stale or found.snapshot is None or found.snapshot.graph is None):
            return result
        build = worker.torch.build
        snapshot.save(subject.path, GraphSnapshot(build.release, build.operator_version, graph))
        accepted = Finding("graph-accepted", "warning", "the graph snapshot was replaced; review its diff")
        return replace(result, findings=[*(f for f in result.findings if f.id != "graph-not-compared"), accepted])


def _unrecorded_errors(found: Examination) -> list[Finding]:
    """A pinned run has no golden, so without its twin only an error can count against it."""
    if not (found.golden and found.golden.needs_accelerator and found.seen and found.seen.outcomes):
        return []
    error = found.seen.first.error
    return [runs.torch_error("run-error", "forward raises", error)] if error else []
