"""Custom classes: the methods that archives call, and the state that they hold pickled.

A class can't be registered in a scratch namespace, so no witness is loaded. torch's own subtyping judges each type.
"""

from bc_suite.jobs.gate import scratch
from bc_suite.jobs.gate.ruling import SchemaRuling
from bc_suite.readers.workers import Worker
from bc_suite.schemas.difference import moved
from bc_suite.schemas.schema import Schema


def _call_problem(worker: Worker, old: Schema, new: Schema) -> str | None:
    """Saved calls of a method pass every argument, by position."""
    if len(new.arguments) < len(old.arguments):
        return "it takes fewer arguments than saved calls pass"
    for before, after in zip(old.arguments, new.arguments, strict=False):
        if not scratch.fits(worker, before.type, after.type):
            return f"saved calls pass a {before.written_type}, where it now takes a {after.written_type}"
    for extra in new.arguments[len(old.arguments) :]:
        if extra.default is None:
            return f"saved calls do not pass `{extra}`, which has no default"
    if len(old.results) != len(new.results):
        return "it returns another number of results"
    for before, after in zip(old.results, new.results, strict=True):
        if not scratch.fits(worker, after.type, before.type):
            return f"saved calls expect a {before.written_type}, and it now returns a {after.written_type}"
    return None


def _judge_state(worker: Worker, ruling: SchemaRuling, stored: str) -> None:
    """`stored` is the type of the state in saved archives."""
    setters = [
        method for method in ruling.change.overloads if method.overload == "__setstate__" and len(method.arguments) == 2
    ]
    if not setters:
        ruling.add("state-rejected", f"archives hold its state as {stored}, and it has no __setstate__ now")
        return
    taken = setters[0].arguments[1].type
    if not scratch.fits(worker, stored, taken):
        ruling.add("state-rejected", f"archives hold its state as {stored}, and __setstate__ takes {taken}")
    elif taken == "Any":
        message = (
            f"archives hold its state as {stored}. __setstate__ takes Any, so its schema can't show that they load"
        )
        ruling.add("schema-incompatible", message)
    else:
        ruling.add("edit-harmless", f"archives hold its state as {stored}, which __setstate__ still takes")


def judge(worker: Worker, ruling: SchemaRuling, baseline: list[Schema]) -> None:
    """`baseline` has the old methods of this class."""
    old, new = ruling.change.old, ruling.change.new
    getters = [method for method in baseline if method.overload == "__getstate__" and len(method.results) == 1]
    if new is None:
        gone = "method" if ruling.change.overloads else "class"
        use = "hold an object of it" if old.overload in ("__getstate__", "__setstate__") else "call the method"
        ruling.add("operator-removed", f"the {gone} is gone, so archives that {use} no longer load")
    elif getters and old.overload in ("__getstate__", "__setstate__"):
        _judge_state(worker, ruling, getters[0].return_types[0])
    elif problem := _call_problem(worker, old, new):
        ruling.add("call-rejected", problem)
    elif names := moved(old.arguments, new.arguments):
        ruling.add("argument-moved", f"saved calls still load, but pass their {', '.join(names)} to another parameter")
    else:
        if len(new.arguments) > len(old.arguments):
            ruling.add("unproven", "saved bytecode does not pass the new arguments, and no witness can call a method")
        ruling.add("edit-harmless", "saved calls pass each argument by position, and every type still fits")
