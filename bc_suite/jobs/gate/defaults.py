"""Changed defaults: whether saved calls rely on them, and whether both values compute the same."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import msgspec

from bc_suite.archive.craft import Method, craft
from bc_suite.findings import count
from bc_suite.golden.values import Value, show
from bc_suite.jobs.gate.loader import Loaded
from bc_suite.jobs.gate.ruling import SchemaRuling
from bc_suite.readers.observation import WorkerDied
from bc_suite.readers.requests import Request
from bc_suite.readers.workers import Worker
from bc_suite.schemas.difference import counterpart
from bc_suite.schemas.live import take
from bc_suite.schemas.schema import Argument, Schema
from bc_suite.schemas.snapshots import Snapshot
from bc_suite.schemas.witnesses import Witness, format_version, omissible

_ENUMS = ("dtype", "layout", "memory_format")
_NEUTRAL_NUMBERS = ("0", "1", "-1", str(2**63 - 1))


class _Comparison(msgspec.Struct):
    agreed: int = 0
    differs_on: Value = None


class _CompareSpellings(Request[_Comparison], frozen=True):
    handler = "defaults.compare"
    answer = _Comparison

    path: str
    kinds: list[str]
    with_meta: bool


@dataclass(frozen=True)
class _Default:
    """An argument of `old` whose default is another in `new`."""

    old: Schema
    new: Schema
    before: Argument
    after: Argument

    def __str__(self) -> str:
        texts = [self.before.written_default, self.after.written_default or "none at all"]
        if texts[0] == texts[1]:
            texts = [self.before.exact_default, self.after.exact_default]
        return f"the default of {self.before.name} changed from {texts[0]} to {texts[1]}"

    @property
    def may_be_respelling(self) -> bool:
        """Whether samples can show that both mean the same. They can't for a limit, which they may never reach."""
        values = {self.before.default, self.after.default}
        if len(values) == 1:
            return True
        numbers = [value for value in values if value and re.match(r"\[?-?\d", value)]
        return "None" in values and (
            self.before.name in _ENUMS or all(number in _NEUTRAL_NUMBERS for number in numbers)
        )


def _changed(old: Schema, new: Schema, among: list[Argument]) -> Iterator[_Default]:
    for argument in among:
        other = counterpart(argument, old, new)
        if other and argument.default is not None and other.exact_default != argument.exact_default:
            yield _Default(old, new, argument, other)


def _literal(argument: Argument) -> str:
    if argument.exact_default == "[]":
        return f"annotate(List[{argument.type.partition('[')[0]}], [])"
    return str(argument.exact_default)


@dataclass
class DefaultsJudge:
    """`worker` runs real kernels, for the operators whose old or new schema its torch has."""

    worker: Worker
    release: str

    def judge(self, ruling: SchemaRuling, accepted: list[Loaded]) -> None:
        old, successor = ruling.change.old, ruling.change.new
        relying: dict[_Default, list[Witness]] = {}
        for loaded in accepted:
            new = loaded.overload or successor
            if not new:
                continue
            lost = [argument.name for argument in loaded.witness.omitted if not counterpart(argument, old, new)]
            if lost and new != successor:
                message = f"a call that omits {lost[0]} now goes to an overload without it, which may not mean the same"
                ruling.add("unproven", message, new=new, detail=f"call:   {loaded.witness.call()}")
            for default in _changed(old, new, loaded.witness.omitted):
                relying.setdefault(default, []).append(loaded.witness)
        for default, calls in relying.items():
            self._relied_on(ruling, default, calls)
        if successor and accepted and not ruling.rejected:
            relied_on = {default.before for default in relying}
            for default in _changed(
                old, successor, [argument for argument in old.arguments if argument not in relied_on]
            ):
                self._not_relied_on(ruling, default)

    def _not_relied_on(self, ruling: SchemaRuling, default: _Default) -> None:
        why = f"torch {self.release} always wrote it out"
        if default.before in omissible(default.old, self.release):
            why = "another overload takes the calls that omit it"
        ruling.add("default-changed", f"{default}; no saved archive relies on it, since {why}", severity="note")

    def _relied_on(self, ruling: SchemaRuling, default: _Default, calls: list[Witness]) -> None:
        comparisons = [self._compare(default, witness) for witness in calls]
        agreed = sum(comparison.agreed for comparison in comparisons)
        differing = [
            (call, comparison.differs_on)
            for call, comparison in zip(calls, comparisons, strict=True)
            if comparison.differs_on
        ]
        release = self.worker.torch.build.release
        call, remark = calls[0], "results: not compared, since no sample runs with both defaults here"
        if differing:
            call, inputs = differing[0]
            remark = f"results: differ under torch {release}, for the inputs {show(inputs)}"
        elif agreed and default.may_be_respelling:
            message = f"{default}; under torch {release} both give identical results on {count(agreed, 'sample')}"
            ruling.add("default-changed", message, severity="note", new=default.new, detail=f"call:   {call.call()}")
            return
        elif agreed:
            remark = f"results: equal on {count(agreed, 'sample')}, which does not make two different values the same"
        message = f"{default}, so archives that omit it silently change"
        ruling.add("default-changed", message, new=default.new, detail=f"call:   {call.call()}\n{remark}")

    @cached_property
    def _running(self) -> Snapshot:
        return take(self.worker, with_yaml=False)

    def has(self, schema: Schema) -> bool:
        """Whether the running torch has the schema."""
        return any(own.meaning == schema.meaning for own in self._running.parsed({schema.operator}))

    def _runs(self, schema: Schema, argument: Argument) -> bool:
        """Whether the running torch has the schema, with exactly this default."""
        return any(
            own.meaning == schema.meaning and own.by_name[argument.name].exact_default == argument.exact_default
            for own in self._running.parsed({schema.operator})
        )

    def _compare(self, default: _Default, witness: Witness) -> _Comparison:
        """Omits the default that the running torch has, and spells out the other."""
        if self._runs(default.new, default.after):
            old_call, new_call = witness.call(also=f"{default.after.name}={_literal(default.before)}"), witness.call()
        elif self._runs(default.old, default.before):
            old_call, new_call = witness.call(), witness.call(also=f"{default.before.name}={_literal(default.after)}")
        else:
            return _Comparison()
        methods = [
            Method(f"return {old_call}", witness.parameters, None, "old"),
            Method(f"return {new_call}", witness.parameters, None, "new"),
        ]
        build = self.worker.torch.build
        kinds = ["Layout" if (name, kind) == ("layout", "int") else kind for name, kind in witness.parameters]
        with self.worker.torch.scratch_file() as path:
            path.write_bytes(craft(methods, format_version=format_version(build.version, build.operator_version)))
            try:
                return self.worker.ask(_CompareSpellings(str(path), kinds, with_meta="Device" in default.before.type))
            except WorkerDied:
                return _Comparison()
