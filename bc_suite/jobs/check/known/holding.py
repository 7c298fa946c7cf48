"""Holding an archive whose errors are all declared to the result that was frozen for it."""

from dataclasses import dataclass, replace
from functools import cached_property

from bc_suite import files, releases
from bc_suite.compare import runs
from bc_suite.compare.difference import Difference
from bc_suite.findings import Advice, Finding, Option, errors, make
from bc_suite.golden.known import KnownResult, KnownRun, nearest
from bc_suite.jobs.check.examination import Examination
from bc_suite.jobs.check.known.deviation import deviation, overlaid, played_examples
from bc_suite.jobs.check.repro import Failures
from bc_suite.jobs.check.subjects import Fixture, Subject
from bc_suite.jobs.check.ways import BYTECODE, RESAVED, SOURCE, LoaderRun
from bc_suite.known_breaks import Break, KnownBreaks
from bc_suite.readers import messages
from bc_suite.readers.observation import Observation
from bc_suite.releases import Minor

_FREEZE = Advice("If this torch is right, freeze what it gives with {}.", Option("freeze-results"))
_NOT_OF_THE_SOURCE = frozenset({"legacy-container", BYTECODE.id, RESAVED.id})
_MOST_METHODS = 6


@dataclass
class Holding:
    """One examined archive. `declared` has the known-breaks files that apply to it, the user's own first."""

    subject: Subject
    examination: Examination
    declared: list[KnownBreaks]

    @cached_property
    def key(self) -> str:
        """Its name among known results. A user's file has the same one wherever it is checked from."""
        if isinstance(self.subject, Fixture):
            return self.subject.name
        golden = self.examination.trial.golden
        digest = golden.sha256 if golden else files.sha256(self.subject.path)
        return f"{self.subject.path.name.encode(errors='replace').decode()}@{digest[:12]}"

    @property
    def reader(self) -> Minor:
        return releases.minor(self.examination.trial.worker.torch.build.version)

    @cached_property
    def frozen(self) -> dict[Minor, KnownResult]:
        by_reader: dict[Minor, KnownResult] = {}
        for file in reversed(self.declared):
            by_reader |= file.frozen_for(self.key)
        return by_reader

    @cached_property
    def runs(self) -> list[LoaderRun]:
        """Those in which an entry excuses something."""
        examination = self.examination
        ids = {id for entry in examination.known_breaks for id in entry.findings}
        excused = [run for run in examination.other_runs if run.way.id in ids]
        if ids - _NOT_OF_THE_SOURCE and examination.reached_torch:
            excused.insert(0, LoaderRun(SOURCE, examination.trial.golden, examination.seen))
        return excused

    def findings(self) -> list[Finding]:
        """How it differs from its known result."""
        refusal = self.of_refusal()
        if refusal or not self.runs:
            return refusal
        by_release = {}
        for release in nearest(self.frozen, self.reader):
            by_release[release] = self.faults(self.frozen[release], self._loose_ids)
            if not by_release[release]:
                return []
        if not by_release:
            return [self._not_frozen()] if self.faults({}, self._loose_ids) else []
        release, faults = min(by_release.items(), key=lambda item: len(item[1]))
        lead = f"this is not the known result of {self._labels}, as frozen under torch {releases.show(release)}: "
        return [replace(fault, message=lead + fault.message, next_step=_FREEZE) for fault in faults]

    def faults(self, known: KnownResult, excused: frozenset[str] = frozenset()) -> list[Finding]:
        """The errors against `known`, but for those with an id that is `excused`."""
        faults = []
        for run in self.runs:
            faults += self._of_run(run, known.get(run.way.loader) or self._as_recorded(run), excused)
        return [fault for fault in errors(faults) if fault.id not in excused]

    def frozen_that_holds(self) -> KnownResult | None:
        """This release's or a neighbour's, or else any other's."""
        for release in dict.fromkeys([*nearest(self.frozen, self.reader), *self.frozen]):
            if not self.faults(self.frozen[release]):
                return self.frozen[release]
        return None

    def as_seen(self) -> KnownResult:
        """The result that freezing would store."""
        known: KnownResult = {}
        for run in self.runs:
            seen = deviation(run, self.examination.trial.comparison, self._ignored(run))
            seen.calls = [call for call in seen.calls if call.method not in self._unspecified]
            if seen != self._as_recorded(run) and not (seen.dies and self._unspecified):
                known[run.way.loader] = seen
        return known

    @property
    def _labels(self) -> str:
        entries = [entry for entry in self.examination.known_breaks if entry.findings != ["legacy-container"]]
        return " and ".join(dict.fromkeys(entry.label for entry in entries))

    @cached_property
    def _unspecified(self) -> set[str]:
        return {method for entry in self.examination.known_breaks for method in entry.unspecified}

    @cached_property
    def _loose_ids(self) -> frozenset[str]:
        """Those that an entry excuses whatever the result is: it has format 1, and nothing was frozen for it."""
        entries: list[Break] = []
        for file in self.declared:
            if not file.needs_results and not file.frozen_for(self.key):
                entries += [entry for entry in self.examination.known_breaks if entry in file.breaks]
        return frozenset(id for entry in entries for id in entry.findings)

    def _ignored(self, run: LoaderRun) -> set[str]:
        minds_grad = isinstance(self.subject, Fixture) or self.examination.is_declared("output-requires-grad")
        if minds_grad and run.way is not BYTECODE:
            return {"scales-not-compared"}
        return {"scales-not-compared", "output-requires-grad"}

    @staticmethod
    def _as_recorded(run: LoaderRun) -> KnownRun:
        return KnownRun(rejected=run.golden.rejected if run.golden else [])

    def of_refusal(self) -> list[Finding]:
        """A refused container is the same error for hundreds of archives, so its entry has the words."""
        refusal = self.examination.seen.refusal if self.examination.seen else None
        phrases = [entry.refusal for entry in self.examination.known_breaks if entry.refusal]
        if refusal is None or not phrases:
            return []
        golden = self.examination.trial.golden
        if golden:
            phrases += golden.rejected  # torch may meet that fault before it looks at the container.
        if messages.mentions(refusal, phrases):
            return []
        return [runs.raised("error-changed", "its container is refused for another reason", refusal, phrases).finding()]

    def _not_frozen(self) -> Finding:
        methods = list(dict.fromkeys(call.method for run in self.as_seen().values() for call in run.calls))
        message = f"no result is frozen for the known break {self._labels}, so it excuses nothing yet"
        if methods:
            more = " and more" if methods[_MOST_METHODS:] else ""
            message += f". It differs from its golden in {', '.join(methods[:_MOST_METHODS])}{more}"
        return make("known-result-missing", message, next_step=_FREEZE)

    def _of_run(self, run: LoaderRun, known: KnownRun, excused: frozenset[str]) -> list[Finding]:
        way, seen = run.way, run.seen
        if seen is None:
            if known.dies or self._unspecified:
                return []
            id = way.id or ("hang" if self.examination.has_error("hang") else "crash")
            return [make(id, f"{way.lead}torch dies or hangs")]
        if known.dies and self.examination.options.load_only:
            return []  # It may have died in a call.
        if known.dies:
            differences = [Difference("error-missing", "torch", "torch no longer dies or hangs")]
        else:
            differences = _in_loading(known, seen)
        if differences or seen.load_error is not None or run.golden is None or run.golden.needs_accelerator:
            return [difference.finding(id=way.id, lead=way.lead) for difference in differences]

        golden = overlaid(run.golden, known, self._unspecified)
        fixture = self.subject if isinstance(self.subject, Fixture) else None
        failures = Failures(self.examination.trial, fixture, excused).loaded_by(way.loader).held_to(golden)
        if way is SOURCE:
            differences = failures.trial.differences(seen)
        else:
            differences = runs.differences(golden, seen, failures.trial.comparison)
        ignored = self._ignored(run)
        differences = [difference for difference in differences if difference.id not in ignored]
        differences += _in_backward(run, known, seen)
        return failures.of_calls(differences, seen, id=way.id, lead=way.lead)


def _in_loading(known: KnownRun, seen: Observation) -> list[Difference]:
    if seen.load_error is None:
        return [Difference("load-accepted", "the archive", "loads again")] if known.rejected else []
    if not known.rejected:
        return [runs.raised("load-error", "does not load", seen.load_error)]
    if messages.mentions(seen.load_error, known.rejected):
        return []
    return [runs.raised("error-changed", "is rejected for another reason", seen.load_error, known.rejected)]


def _in_backward(run: LoaderRun, known: KnownRun, seen: Observation) -> list[Difference]:
    """A golden has no way to say that a backward pass fails."""
    phrases_at = {(call.example, call.step): call.backward_raises for call in known.calls if call.backward_raises}
    differences = []
    for number, example, plays in played_examples(run.golden, seen) if phrases_at else ():
        for step, (call, outcome) in enumerate(zip(example.calls, plays[0].first_round, strict=True)):
            phrases, error = phrases_at.get((number, step)), outcome.gradient_error
            if phrases and error is None:
                message = f"the backward pass of {call.method} no longer raises"
                differences.append(Difference("gradient-values", call.method, message))
            elif phrases and error and not messages.mentions(error, phrases):
                lead = f"the backward pass of {call.method} raises another error"
                differences.append(runs.raised("gradient-values", lead, error, phrases))
    return differences
