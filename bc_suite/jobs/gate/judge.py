"""Judging one changed schema: archived source first, then bytecode, then what no witness can see."""

import re
from dataclasses import dataclass

from bc_suite.jobs.gate import aliasing, edits, methods, scratch
from bc_suite.jobs.gate.bytecode import BytecodeJudge
from bc_suite.jobs.gate.defaults import DefaultsJudge
from bc_suite.jobs.gate.loader import ScratchLoader
from bc_suite.jobs.gate.source import SourceJudge
from bc_suite.jobs.gate.trial import SchemaTrial
from bc_suite.readers.workers import Worker
from bc_suite.releases import Minor
from bc_suite.schemas.difference import SchemaChange
from bc_suite.schemas.schema import Schema, parse
from bc_suite.schemas.witnesses import Unbuildable, Unsaveable

_MADE_BY_EXECUTORS = re.compile(
    r"(static_runtime|onnx)::|prim::(Autograd|Bail[Oo]ut|Guard$|profile|TypeCheck|RequiresGradCheck|Static|MM[A-Z]"
    r"|TensorExpr|Fus(ed|ion)|(Cuda|oneDNN)Fusion|(Differentiable|Fallback)Graph|(Broadcast|Chunk|Reduction)Sizes)"
)


def is_never_saved(schema: Schema) -> bool:
    return bool(_MADE_BY_EXECUTORS.match(schema.operator))


@dataclass(frozen=True)
class SchemaJudge:
    """`baseline` has the old overloads by operator, and `worker` has scratch namespaces.

    `oldest` is the earlier of the two sides' releases.
    """

    baseline: dict[str, list[Schema]]
    oldest: Minor
    worker: Worker
    source: SourceJudge
    bytecode: BytecodeJudge
    defaults: DefaultsJudge

    def judge(self, change: SchemaChange) -> SchemaTrial:
        trial = SchemaTrial(change)
        if change.old.is_method:
            methods.judge(self.worker, trial, self.baseline[change.old.operator])
        elif is_never_saved(change.old):
            trial.add("edit-harmless", "torch's executors make this operator as they run, so no archive holds it")
        else:
            self._judge_operator(trial)
        return trial

    def _upgrader(self, old: Schema) -> str | None:
        for upgrader in self.source.candidate.worker.torch.build.upgraders:
            applies = upgrader.version > self.source.control.format_version
            if applies and parse(upgrader.old_schema).meaning == old.meaning:
                return upgrader.name
        return None

    def _judge_operator(self, trial: SchemaTrial) -> None:
        if upgrader := self._upgrader(trial.change.old):
            # An upgrader calls torch's own operator, so only a live candidate can be tried with it.
            if not isinstance(self.source.candidate, ScratchLoader):
                self.source.try_calls(trial)
            if not trial.rejected:
                trial.add("schema-upgraded", f"the upgrader {upgrader} keeps the old meaning")
            return
        accepted = []
        try:
            accepted = self.source.try_calls(trial)
        except Unbuildable as cause:
            trial.add("unproven", f"the schema changed, and no witness can be built: {cause}")
            if isinstance(cause, Unsaveable):
                return
        self.defaults.judge(trial, accepted)
        if trial.rejected:
            return
        if not accepted:
            self._judge_without_witness(trial)
            return
        bytecode_tried = self.bytecode.try_calls(trial)
        if new := trial.change.new:
            self._judge_positions(trial, new)
            self._judge_results(trial, new)
            aliasing.judge(trial, new, self.oldest)
        if not trial.failed and not self._upstream_accepts(trial.change):
            self._explain_harmless(trial, bytecode_tried)

    def _upstream_accepts(self, change: SchemaChange) -> bool:
        return any(scratch.upstream_accepts(self.worker, change.old, new) for new in change.namesakes)

    def _judge_without_witness(self, trial: SchemaTrial) -> None:
        if trial.change.new is None:
            trial.add("operator-removed", "the overload is gone, and no witness shows that another takes its calls")
        elif not self._upstream_accepts(trial.change):
            trial.add("schema-incompatible", "torch's own rule rejects this edit, and no witness shows it harmless")

    def _judge_positions(self, trial: SchemaTrial, new: Schema) -> None:
        places = {argument.name: index for index, argument in enumerate(new.arguments)}
        inputs = [(index, argument) for index, argument in enumerate(trial.change.old.arguments) if not argument.is_out]
        moved = [argument for index, argument in inputs if places.get(argument.name, index) != index]
        if misbound := ", ".join(argument.name for argument in moved if not argument.keyword):
            trial.add("argument-moved", f"saved calls still load, but pass their {misbound} to another parameter")
        elif moved and not trial.has("bytecode-broken"):
            names = ", ".join(argument.name for argument in moved)
            trial.add("position-changed", f"{names} moved: source archives survive, but positional callers may not")

    def _judge_results(self, trial: SchemaTrial, new: Schema) -> None:
        """A witness may load though its result changed: the loader converts some, and may ignore others."""
        before, after = trial.change.old.return_types, new.return_types
        pairs = zip(after, before, strict=True)
        if len(before) != len(after) or not all(scratch.fits(self.worker, now, then) for now, then in pairs):
            trial.add("result-changed", f"saved code expects {trial.change.old.returns}, and gets {new.returns}")

    def _explain_harmless(self, trial: SchemaTrial, bytecode_tried: bool) -> None:
        """For an edit that PyTorch's own check rejects."""
        if trial.change.new is None:
            trial.add("overload-replaced", "the overload is gone, but another takes its calls")
            return
        proof = f"every witness loads ({trial.accepted} tried)"
        if bytecode_tried:
            proof += ", and today's bytecode reaches the right parameters"
        reasons = edits.harmless(trial.change.old, trial.change.new)
        message = f"torch's own rule rejects this edit, but {proof}"
        trial.add("edit-harmless", message, detail="\n".join(reasons) or None)
