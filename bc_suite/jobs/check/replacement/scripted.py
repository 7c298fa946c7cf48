"""Calling another TorchScript file: just as the old one was called."""

from bc_suite.archive.read import Archive
from bc_suite.findings import count
from bc_suite.golden.record import RecordedCall
from bc_suite.jobs.check.replacement.adapter import Adapter, Formal, Unfit, formals, misplaced

_KEEP_SIGNATURE = "Give the method the parameters and defaults that it had. Tracing keeps only tensors."


class ScriptAdapter(Adapter):
    loader = "source"

    def __init__(self, old: Archive, calls: list[RecordedCall], new: Archive, runtime: str) -> None:
        self._runtime = runtime
        methods = dict.fromkeys(call.method for call in calls)
        self._old = {method: formals(old, method) for method in methods}
        self._new = {method: formals(new, method) for method in methods}
        self._is_parsed = not new.unparsed

    def describe(self) -> str:
        return f"TorchScript under {self._runtime}"

    def put(self, call: RecordedCall) -> RecordedCall:
        parameters = self._new[call.method]
        if parameters is None and self._is_parsed:
            step = "Mark it with torch.jit.export, trace it with trace_module, or name it in freeze's preserved_attrs."
            raise Unfit(f"it has no method {call.method}", step)
        if parameters is not None and len(call.inputs) > len(parameters):
            takes = count(len(parameters), "input")
            raise Unfit(f"its {call.method} takes {takes}, and is given {len(call.inputs)}", _KEEP_SIGNATURE)
        return call

    def changed_parameters(self) -> list[str]:
        changes = []
        for method, old in self._old.items():
            new = self._new[method]
            if old is not None and new is not None:
                changes += _changes(old, new)
        return changes


def _changes(old: list[Formal], new: list[Formal]) -> list[str]:
    changes = misplaced(old, [parameter.name for parameter in new])
    for before, after in zip(old, new, strict=False):
        if before.default and before.spelled_default != after.spelled_default:
            now = after.spelled_default or "gone"
            changes.append(f"the default of {before.name} was {before.spelled_default}, and is {now}")
    changes += [f"it has no parameter {parameter.name}" for parameter in old[len(new) :]]
    return changes
