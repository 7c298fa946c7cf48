"""A run of `check --replacement`: from an old model and a new file to one result."""

import shlex
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field
from pathlib import Path

from bc_suite.compare import runs, verdicts
from bc_suite.findings import BcSuiteError, Finding, count, during, errors, make
from bc_suite.golden.record import Golden
from bc_suite.jobs.check import coverage
from bc_suite.jobs.check.coverage import Gap
from bc_suite.jobs.check.locating import OldTorches
from bc_suite.jobs.check.options import CheckOptions
from bc_suite.jobs.check.replacement.adapter import spelled
from bc_suite.jobs.check.replacement.doubts import Doubts, accepted
from bc_suite.jobs.check.replacement.holding import Held, Refusal, Replacement
from bc_suite.jobs.check.replacement.old_model import OldModel
from bc_suite.jobs.check.replacement.opening import open_replacement
from bc_suite.jobs.check.results import CheckReport, Result
from bc_suite.readers.observation import WorkerDied
from bc_suite.readers.reader import Reader
from bc_suite.steps.model_file import ModelFile, open_model

_MOST_REFUSALS = 5
_TAKE_ALL = "Export it again with the shapes and numbers that vary left open, and with the recorded dtypes."


def check_replacement(reader: Reader, path: Path, new: Path, options: CheckOptions) -> CheckReport:
    """`path` is the old model, with its golden beside it. Raises BcSuiteError only if torch can't be used."""
    inquiry = _Inquiry(reader, new, options)
    try:
        with _recorded(path) as (model, golden):
            inquiry.hold(model, golden)
    except WorkerDied as died:
        step = runs.death(died).next_step
        message = f"{new}: the process that runs it {died.how} at the {died.stage} stage"
        inquiry.findings.append(make("replacement-unusable", message, detail=died.log or None, next_step=step))
    except BcSuiteError as error:
        if error.id == "no-torch":
            raise
        inquiry.findings.append(error.finding())
    return CheckReport(reader.build.version, [inquiry.result(path)])


@contextmanager
def _recorded(path: Path) -> Iterator[tuple[ModelFile, Golden]]:
    """Its errors name the old model, and none of them says that the replacement fails."""
    with ExitStack() as opened:
        try:
            model = opened.enter_context(open_model(path))
            golden = _golden_of(model)
        except BcSuiteError as error:
            id = "bad-golden" if error.id == "fixture-altered" else error.id
            raise BcSuiteError(f"{path}: {error}", id=id, next_step=error.next_step) from None
        yield model, golden


def _golden_of(model: ModelFile) -> Golden:
    golden = model.own_golden()
    if golden and golden.calls and all(call.results for call in golden.calls):
        return golden
    why = "its golden holds no result" if golden else "it has no golden"
    step = f"Under the torch that you trust: bc-suite record {shlex.quote(str(model.path))} --torch RELEASE --input ..."
    raise BcSuiteError(f"{why}, so there is nothing to hold a replacement to", id="no-golden", next_step=step)


@dataclass
class _Inquiry:
    """What is known so far. It outlasts an error, so that nothing found before one is lost."""

    reader: Reader
    new: Path
    options: CheckOptions
    held: Held | None = None
    findings: list[Finding] = field(default_factory=list)
    gaps: list[Gap] = field(default_factory=list)
    conditions: list[str] = field(default_factory=list)

    def hold(self, model: ModelFile, golden: Golden) -> None:
        worker = self.reader.worker
        with during(self.reader.progress, f"loading {self.new}"):
            adapter = open_replacement(worker, self.new, model.archive, golden.calls)
        replacement = Replacement(worker, self.new, model.path, adapter, self.options.tolerance)
        trial = replacement.trial(golden)
        with during(self.reader.progress, f"putting {count(len(golden.calls), 'call')} to {self.new}"):
            held = self.held = replacement.hold(golden)
        self.findings += _refusal_findings(held.refusals)
        self.findings += runs.as_findings(held.differences, advise=True)
        if held.lost_state:
            message = "the old model keeps state, and the replacement matches only its first call"
            self.findings.append(make("state-lost", message))
        self.findings += trial.device_notes()
        self.conditions = coverage.conditions(trial)
        if self._compared:
            self.gaps = coverage.gaps(model.archive, held.golden, [*self._compared, "graph"])
        if errors(self.findings):
            self.findings.append(_how_it_ran(replacement, held, None))
            return

        with OldTorches() as old_torches, during(self.reader.progress, f"seeing what the calls miss of {model.path}"):
            doubts = Doubts(OldModel(model, golden, trial, old_torches), replacement)
            doubts.ask(held)
        for finding in doubts.findings:
            is_accepted = finding.id in self.options.accept
            self.findings.append(accepted(finding) if is_accepted else finding)
            if is_accepted:
                self.conditions.append(f"{finding.id} accepted")
        self.gaps += doubts.gaps
        self.findings.append(_how_it_ran(replacement, held, doubts))

    @property
    def _compared(self) -> list[str]:
        if self.held is None or not self.held.compared_calls:
            return []
        return ["outputs", "gradients"] if self.held.golden.has_gradients else ["outputs"]

    def result(self, path: Path) -> Result:
        return Result(
            archive=str(path),
            written_by=[],
            verdict=verdicts.verdict(self.findings, [], self.reader.build.version),
            findings=self.findings,
            compared=self._compared,
            gaps=self.gaps if self._compared else [Gap("outputs")],
            conditions=self.conditions,
            decided_by=sorted(self.held.rules) if self.held else [],
            figures=self.held.figures if self.held else None,
            replacement=str(self.new),
        )


def _refusal_findings(refusals: list[Refusal]) -> list[Finding]:
    """One for each reason, with the first call that meets it."""
    by_reason: dict[str, Refusal] = {}
    for refusal in refusals:
        by_reason.setdefault(refusal.why, refusal)
    findings = []
    for first in list(by_reason.values())[:_MOST_REFUSALS]:
        request = f" (request {first.call.request.name})" if first.call.request else ""
        message = f"{spelled(first.call)}{request} can't be put to it: {first.why}"
        findings.append(make("call-refused", message, next_step=first.next_step or _TAKE_ALL))
    return findings


def _how_it_ran(replacement: Replacement, held: Held, doubts: Doubts | None) -> Finding:
    message = f"it is {replacement.adapter.describe()}, and was held to {count(held.compared_calls, 'recorded call')}"
    if held.refusals:
        message += f"; {held.refused_calls:,} more can't be put to it"
    if doubts and doubts.share:
        message += f", reaching {doubts.share.percent}% of the old model's lines"
    if doubts and doubts.varied:
        message += f", and to the old model on {count(doubts.varied, 'variation')} of them"
    binding = replacement.adapter.binding(held.golden.calls[0]) if held.golden.calls else ""
    if binding:
        message += f". It was given {binding}"
    return make("replacement-run", message)
