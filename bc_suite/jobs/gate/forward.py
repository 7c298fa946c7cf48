"""Forward compatibility: the calls that the candidate saves, and the baseline can't load."""

from dataclasses import dataclass

from bc_suite import releases
from bc_suite.findings import Finding, Severity
from bc_suite.jobs.gate import scratch
from bc_suite.jobs.gate.bytecode import WRITTEN_SINCE
from bc_suite.jobs.gate.loader import Loaded, Loader
from bc_suite.jobs.gate.ruling import about
from bc_suite.schemas.schema import Schema
from bc_suite.schemas.witnesses import Unbuildable, Unsaveable, witnesses

_NO_CALL = "no call of it"


def _culprit(answers: list[Loaded]) -> str:
    """Which calls are rejected, in words."""
    rejected = [loaded.witness for loaded in answers if loaded.rejection]
    accepted = [loaded.witness for loaded in answers if not loaded.rejection]
    if not accepted:
        return _NO_CALL
    for argument in rejected[0].schema.arguments:
        rejected_giving = sum(argument in call.given for call in rejected)
        accepted_giving = sum(argument in call.given for call in accepted)
        if rejected_giving == len(rejected) and accepted_giving == 0:
            return f"no call that gives {argument.name}"
        is_none_when_rejected = all(argument.name in call.nones for call in rejected)
        if is_none_when_rejected and not any(argument.name in call.nones for call in accepted):
            return f"no call that gives None for {argument.name}"
        if rejected_giving == 0 and accepted_giving == len(accepted):
            return f"no call that omits {argument.name}"
    return f"only {len(accepted)} of {len(answers)} ways to save the call"


@dataclass(frozen=True)
class ForwardJudge:
    """`baseline` has the old overloads by operator, as `control` does. `writer` is the release that saves the calls."""

    baseline: dict[str, list[Schema]]
    control: Loader
    release: str
    writer: str
    severity: Severity

    def judge(self, new: Schema) -> Finding | None:
        olds = self.baseline.get(new.operator, [])
        if not olds:
            return self._finding(new, _NO_CALL, f"it has no {new.operator}")
        if new.is_method:
            return self._judge_method(new, olds)
        try:
            calls = witnesses(new, self.writer)
            if any(map(self.control.refusal, olds)):
                raise Unbuildable
        except Unsaveable:
            return None
        except Unbuildable:
            if any(old.meaning == new.meaning for old in olds):
                return None
            return self._finding(new, f"perhaps {_NO_CALL}", "it lacks this schema, and no witness can be built")
        answers = self.control.load(calls)
        rejected = [loaded for loaded in answers if loaded.rejection]
        if not rejected:
            return self._judge_bytecode(new, olds)
        detail = f"call:   {rejected[0].witness.call()}\nloader: {rejected[0].rejection}"
        return self._finding(new, _culprit(answers), None, detail)

    def _judge_bytecode(self, new: Schema, olds: list[Schema]) -> Finding | None:
        """For an overload whose source the baseline loads."""
        if releases.minor(self.release) < WRITTEN_SINCE or any(old.overload == new.overload for old in olds):
            return None
        return self._finding(new, "its source but not its bytecode", f"that names {new.full_name}, which it lacks")

    def _judge_method(self, new: Schema, olds: list[Schema]) -> Finding | None:
        by_name = {old.overload: old for old in olds}
        passed = [argument.type for argument in new.arguments[1:]]
        method = new.overload
        if method == "__getstate__":
            passed, method = list(new.return_types), "__setstate__"
        elif method == "__setstate__":
            return None  # What is saved is what __getstate__ returns.
        if method not in by_name:
            return self._finding(new, _NO_CALL, f"its class has no {method}")
        taken = [argument.type for argument in by_name[method].arguments[1:]]
        pairs = zip(passed, taken, strict=True)
        if len(passed) == len(taken) and all(scratch.fits(self.control.worker, *pair) for pair in pairs):
            return None
        return self._finding(new, _NO_CALL, f"its {method} takes ({', '.join(taken)})")

    def _finding(self, new: Schema, calls: str, cause: str | None, detail: str | None = None) -> Finding:
        message = f"from new archives, torch {self.release} loads {calls}" + (f": {cause}" if cause else "")
        return about(new.full_name, "baseline-cannot-load", message, severity=self.severity, new=new, detail=detail)
