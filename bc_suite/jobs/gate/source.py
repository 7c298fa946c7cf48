"""Judging a changed schema by what the loader does with archived source that calls it."""

from dataclasses import dataclass

from bc_suite.jobs.gate.evidence import Evidence
from bc_suite.jobs.gate.loader import Loaded, Loader
from bc_suite.jobs.gate.ruling import SchemaRuling
from bc_suite.schemas.difference import SchemaChange
from bc_suite.schemas.witnesses import Unbuildable, Witness, witnesses

_NUMBERS = ("Scalar", "int", "float", "bool", "complex")


def _changes_a_scalar(change: SchemaChange) -> bool:
    kept = change.new.by_name if change.new else {}
    for argument in change.old.arguments:
        is_kept = argument.name in kept and kept[argument.name].type == argument.type
        if argument.type.startswith("Scalar") and not is_kept:
            return True
    return False


def _witnesses(change: SchemaChange, release: str) -> list[Witness]:
    built = witnesses(change.old, release)
    if _changes_a_scalar(change):
        # What takes a Scalar's floats may not take its integers.
        built += witnesses(change.old, release, scalar="int")[:1]
    return list(dict.fromkeys(built))


def _tensor_as_number(loaded: Loaded) -> str | None:
    """The name of a tensor that the chosen overload takes only as a number, which the loader allows."""
    if loaded.overload is None:
        return None
    positional = iter(loaded.overload.positional)
    for argument in loaded.witness.given:
        parameter = loaded.overload.by_name.get(argument.name) if argument.keyword else next(positional, None)
        is_tensor = argument.type.removesuffix("?") == "Tensor" and argument.name not in loaded.witness.nones
        if is_tensor and parameter and parameter.type.removesuffix("?") in _NUMBERS:
            return argument.name
    return None


def _judge_conversion(ruling: SchemaRuling, before: Loaded, after: Loaded) -> None:
    """For a call that loads on both sides."""
    if (name := _tensor_as_number(after)) and not _tensor_as_number(before):
        message = f"saved calls still load, but take the tensor {name} as a number, and so fail on a larger tensor"
        ruling.add("argument-moved", message, new=after.overload, detail=f"call:   {after.witness.call()}")


@dataclass(frozen=True)
class SourceJudge:
    """`control` has the baseline's schemas, to show that a witness is sound before it may accuse the candidate."""

    release: str
    control: Loader
    candidate: Loader
    evidence: Evidence

    def try_calls(self, ruling: SchemaRuling) -> list[Loaded]:
        """Reports the calls that are rejected, and returns those that load. Raises Unbuildable."""
        sound = self._sound(ruling)
        answers = self.candidate.load([loaded.witness for loaded in sound])
        accepted = [loaded for loaded in answers if loaded.rejection is None]
        rejected = [loaded for loaded in answers if loaded.rejection is not None]
        ruling.accepted, ruling.rejected = len(accepted), len(rejected)
        if rejected:
            self._report(ruling, rejected)
        else:
            for before, after in zip(sound, answers, strict=True):
                _judge_conversion(ruling, before, after)
        return accepted

    def _sound(self, ruling: SchemaRuling) -> list[Loaded]:
        old = ruling.change.old
        built = _witnesses(ruling.change, self.release)
        if refusal := self.control.refusal(old):
            raise Unbuildable(f"the baseline's schema cannot be registered: {refusal}")
        for overload in ruling.change.overloads:
            if refusal := self.candidate.refusal(overload):
                raise Unbuildable(f"a candidate schema cannot be registered: {refusal}")
        sound = []
        for loaded in self.control.load(built):
            goes_to_sibling = loaded.overload is not None and loaded.overload.meaning != old.meaning
            if loaded.rejection:
                message = f"a witness does not load against its own baseline: {loaded.rejection[:200]}"
                ruling.add("unproven", message, detail=loaded.witness.call())
            elif not (goes_to_sibling and loaded.witness.omitted):  # Such a shorter call is the sibling's affair.
                sound.append(loaded)
        return sound

    def _report(self, ruling: SchemaRuling, rejected: list[Loaded]) -> None:
        change = ruling.change
        calls = [loaded.witness for loaded in rejected]
        lines = [f"call:   {calls[0].call()}", f"loader: {rejected[0].rejection}"]
        if self.evidence.folder:
            # Kept with the real operator's name, so that a build with the change can be asked too.
            paths = [self.evidence.keep(change.old, self.candidate.archive([call.method()]), ".pt") for call in calls]
            lines.append(f"witness: {paths[0]}")
        fixtures = self.evidence.fixtures_like(change, calls)
        lines += [f"stored fixtures with such a call: {len(fixtures)}", *(f"  {name}" for name in fixtures)]
        ways = ruling.accepted + ruling.rejected
        message = f"{ruling.rejected} of {ways} ways that torch {self.release} saves the call no longer load"
        if change.new is None:
            ruling.add("operator-removed", f"the overload is gone, and {message}", detail="\n".join(lines))
        else:
            ruling.add("call-rejected", message, detail="\n".join(lines))
