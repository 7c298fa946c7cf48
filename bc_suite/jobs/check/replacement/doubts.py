"""What a replacement that matches the golden could still get wrong."""

import shlex
from dataclasses import dataclass, field, replace

from bc_suite import releases
from bc_suite.compare import evidence
from bc_suite.findings import Advice, Finding, Option, count, make
from bc_suite.jobs.check.coverage import Gap
from bc_suite.jobs.check.replacement.adapter import spelled
from bc_suite.jobs.check.replacement.holding import Held, Replacement
from bc_suite.jobs.check.replacement.old_model import OldModel
from bc_suite.jobs.check.replacement.variations import VariedCall, variations
from bc_suite.steps.reach import Reached, Share

_MOST_NAMED = 5
_MOST_LINES = 20


@dataclass
class Doubts:
    """Asks each question in turn. `varied` counts the variations on which the two models were compared."""

    old: OldModel
    replacement: Replacement
    findings: list[Finding] = field(default_factory=list)
    gaps: list[Gap] = field(default_factory=list)
    share: Share | None = None
    varied: int = 0

    def ask(self, held: Held) -> None:
        self._of_reach()
        self._of_parameters()
        self._of_variations()
        self._of_outputs()
        self._of_gradients(held)

    def _add(self, id: str, message: str, remedy: str, detail: str | None = None) -> None:
        sentence = remedy.replace("{", "{{").replace("}", "}}") + " If that is of no concern, add {}."
        self.findings.append(make(id, message, detail=detail, next_step=Advice(sentence, Option("accept", id))))

    @property
    def _release(self) -> str:
        return releases.release_of(self.old.golden.torch)

    @property
    def _install(self) -> str:
        return f"`bc-suite envs add {self._release}` installs the release that runs the old model."

    def _of_reach(self) -> None:
        reached = self.old.reached()
        if reached is None:
            message = "it can't be told which of the old model's branches the calls reach"
            self._add("code-unreached", message, self._install)
            return
        share = self.share = reached.share()
        if not share.unreached:
            return
        missed = count(share.of_lines - share.lines, "line")
        message = f"no recorded call reaches {missed} of the old model, so the replacement may differ there"
        if self.old.uncalled_methods:
            message += f". None calls {', '.join(self.old.uncalled_methods)}"
        words = ["bc-suite", "record", str(self.old.model.path), "--auto", "--force", "--torch", self._release]
        remedy = f"Record calls that do, or let `{shlex.join(words)}` look for some in place of these."
        self._add("code-unreached", message, remedy, "\n".join(_turnings(reached)[:_MOST_LINES]) or None)

    def _of_parameters(self) -> None:
        changes = self.replacement.adapter.changed_parameters()
        if changes:
            remedy = "Keep each parameter as it was. An export keeps a number open if it takes it as a tensor."
            self._add("parameter-changed", "; ".join(changes), remedy)

    def _of_variations(self) -> None:
        varied = variations(self.old.golden, self.old.model.archive)
        if self.replacement.adapter.changed_parameters():
            # That a number is built in has been said.
            varied = [variation for variation in varied if variation.kind != "number"]
        if not varied:
            return
        answers = self.old.answers(varied)
        if answers is None:
            self._without_answers(varied)
            return
        held = self.replacement.hold(answers)
        self.varied = sum(any(example.calls[0].results) for example in held.golden.examples if example.calls)
        refused_shapes = []
        for number, why in {refusal.at.example: refusal.why for refusal in held.refusals}.items():
            if varied[number].kind == "shape":
                refused_shapes.append(varied[number].what)
            else:
                self._disagree(varied[number], f"it raises, and the old model does not: {why}")
        if refused_shapes:
            self.gaps.append(Gap("outputs", f"for other shapes: it refuses the call {refused_shapes[0]}"))
        for difference in held.differences[:1]:
            how = f"it differs from the old model under torch {answers.torch}: {difference.message}"
            self._disagree(varied[difference.calls[0].example], how)

    def _disagree(self, variation: VariedCall, how: str) -> None:
        remedy = "Mend the export, and record such a call too."
        self._add("variation-differs", f"{variation.what}, {how}", remedy, spelled(variation.call))

    def _without_answers(self, varied: list[VariedCall]) -> None:
        untried = [variation.what for variation in varied if variation.kind != "shape"]
        if untried:
            message = f"no call {untried[0]} is recorded, and the old model runs rightly under no torch here"
            self._add("variation-differs", message, f"Record such a call. {self._install}")
        if len(untried) < len(varied):
            self.gaps.append(Gap("outputs", "for other shapes"))

    def _of_outputs(self) -> None:
        remedy = "Record real inputs, for which the outputs vary."
        if evidence.is_blank(self.old.golden):
            self._add("outputs-uninformative", f"{evidence.BLANK}, as with many a wrong model", remedy)
        elif evidence.is_constant(self.old.golden):
            self._add(
                "outputs-uninformative", "every recorded input gives the same, as with many a wrong model", remedy
            )

    def _of_gradients(self, held: Held) -> None:
        names = held.ungiven_gradients
        if self.old.golden.has_gradients and not self.replacement.adapter.gives_gradients:
            message = "the golden has gradients, and an ONNX model gives none"
            self._add("gradients-not-compared", message, "Export it with torch.export, which keeps them.")
        elif names:
            listed = ", ".join(names[:_MOST_NAMED]) + (", ..." if len(names) > _MOST_NAMED else "")
            remedy = "Keep the parameters, under their names."
            self._add("gradients-not-compared", f"it gives no gradient for {listed}", remedy)


def _turnings(reached: Reached) -> list[str]:
    """The tests at which the calls went only one way. All else that they miss of a method lies behind those."""
    lines = []
    for block in reached.branching.worth_reaching(reached.entered):
        if block.test and block.parent in reached.entered and block not in reached.entered:
            source = block.function.source
            test = source.segment(block.test)[:100]
            lines.append(f"{source.name}:{block.test.lineno}  {test} is never {str(block.wanted).lower()}")
    return lines


def accepted(finding: Finding) -> Finding:
    return replace(finding, severity="warning", next_step=None)
