"""Judging one changed schema: archived source first, then bytecode, then what no witness can see."""

import re
from dataclasses import dataclass

from bc_suite.jobs.gate import aliasing, edits, methods, scratch
from bc_suite.jobs.gate.bytecode import BytecodeJudge
from bc_suite.jobs.gate.defaults import DefaultsJudge
from bc_suite.jobs.gate.loader import ScratchLoader
from bc_suite.jobs.gate.ruling import SchemaRuling
from bc_suite.jobs.gate.source import SourceJudge
from bc_suite.readers.workers import Worker
from bc_suite.releases import Minor
from bc_suite.schemas.difference import SchemaChange, counterparts, moved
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

    def judge(self, change: SchemaChange) -> SchemaRuling:
        ruling = SchemaRuling(change)
        if change.old.is_method:
            methods.judge(self.worker, ruling, self.baseline[change.old.operator])
        elif is_never_saved(change.old):
            ruling.add("edit-harmless", "torch's executors make this operator as they run, so no archive holds it")
        else:
            self._judge_operator(ruling)
        return ruling

    def _upgrader(self, change: SchemaChange) -> str | None:
        """The running torch's, which speaks for a described candidate only if that ends at the same schema."""
        if isinstance(self.source.candidate, ScratchLoader) and not (change.new and self.defaults.has(change.new)):
            return None
        for upgrader in self.source.candidate.worker.torch.build.upgraders:
            applies = upgrader.version > self.source.control.format_version
            if applies and parse(upgrader.old_schema).meaning == change.old.meaning:
                return upgrader.name
        return None

    def _judge_operator(self, ruling: SchemaRuling) -> None:
        if upgrader := self._upgrader(ruling.change):
            # An upgrader calls torch's own operator, so only a live candidate can be tried with it.
            if not isinstance(self.source.candidate, ScratchLoader):
                self.source.try_calls(ruling)
            if not ruling.rejected:
                message = f"the upgrader {upgrader} keeps the old meaning in source. Saved bytecode was not tried"
                ruling.add("schema-upgraded", message)
            return
        accepted = []
        try:
            accepted = self.source.try_calls(ruling)
        except Unsaveable as cause:
            ruling.add("edit-harmless", f"no saved call exists, since {cause}")
            return
        except Unbuildable as cause:
            ruling.add("unproven", f"the schema changed, and no witness can be built: {cause}")
        self.defaults.judge(ruling, accepted)
        if ruling.rejected:
            return
        if not accepted:
            self._judge_without_witness(ruling)
            return
        bytecode_tried = self.bytecode.try_calls(ruling)
        if new := ruling.change.new:
            self._judge_positions(ruling, new)
            self._judge_kinds(ruling, new)
            self._judge_results(ruling, new)
            aliasing.judge(ruling, new, self.oldest)
        if not ruling.failed and not self._upstream_accepts(ruling.change):
            self._explain_harmless(ruling, bytecode_tried)

    def _upstream_accepts(self, change: SchemaChange) -> bool:
        return any(scratch.upstream_accepts(self.worker, change.old, new) for new in change.namesakes)

    def _judge_without_witness(self, ruling: SchemaRuling) -> None:
        if ruling.change.new is None:
            ruling.add("operator-removed", "the overload is gone, and no witness shows that another takes its calls")
        elif not self._upstream_accepts(ruling.change):
            ruling.add("schema-incompatible", "torch's own rule rejects this edit, and no witness shows it harmless")

    def _judge_positions(self, ruling: SchemaRuling, new: Schema) -> None:
        old = ruling.change.old
        elsewhere = moved(old.arguments, new.arguments)
        shifted = [argument for argument in old.arguments if argument.name in elsewhere and not argument.is_out]
        misbound = ", ".join(argument.name for argument in shifted if not argument.keyword)
        if misbound:
            ruling.add("argument-moved", f"saved calls still load, but pass their {misbound} to another parameter")
        elif shifted and not ruling.has("bytecode-broken"):
            names = ", ".join(argument.name for argument in shifted)
            ruling.add("position-changed", f"{names} moved: source archives survive, but positional callers may not")

    def _judge_kinds(self, ruling: SchemaRuling, new: Schema) -> None:
        """What a witness can't spell: the meaning of an integer, and any number of further arguments."""
        old = ruling.change.old
        for before, after in counterparts(old, new).items():
            if before.is_other_enum(after):
                message = f"saved calls still load, but pass their `{before}` as `{after}`, another enum"
                ruling.add("argument-moved", message)
        if old.variadic != new.variadic:
            message = f"it {'now' if new.variadic else 'no longer'} takes any number of arguments"
            ruling.add("schema-incompatible", f"{message}, which changes how saved calls pass them")

    def _judge_results(self, ruling: SchemaRuling, new: Schema) -> None:
        """A witness may load though its result changed: the loader converts some, and may ignore others."""
        before, after = ruling.change.old.return_types, new.return_types
        pairs = zip(after, before, strict=True)
        if len(before) != len(after) or not all(scratch.fits(self.worker, now, then) for now, then in pairs):
            ruling.add("result-changed", f"saved code expects {ruling.change.old.returns}, and gets {new.returns}")
        elif names := moved(ruling.change.old.results, new.results):
            ruling.add("result-changed", f"saved code takes results by position, and these moved: {', '.join(names)}")

    def _explain_harmless(self, ruling: SchemaRuling, bytecode_tried: bool) -> None:
        """For an edit that PyTorch's own check rejects."""
        if ruling.change.new is None:
            ruling.add("overload-replaced", "the overload is gone, but another takes its calls")
            return
        if ruling.has("unproven"):
            ruling.add("schema-incompatible", "torch's own rule rejects this edit, and not all of it is shown harmless")
            return
        proof = f"every witness loads ({ruling.accepted} tried)"
        if bytecode_tried:
            proof += ", and today's bytecode reaches the right parameters"
        reasons = edits.harmless(ruling.change.old, ruling.change.new)
        message = f"torch's own rule rejects this edit, but {proof}"
        ruling.add("edit-harmless", message, detail="\n".join(reasons) or None)
