"""Comparing a whole replay with its golden: the load, then every call of every round."""

from collections.abc import Iterator
from dataclasses import replace

from bc_suite.findings import Finding
from bc_suite.golden.record import RecordedCall
from bc_suite.golden.record import Expected
from bc_suite.golden.record import Golden
from bc_suite.readers import messages
from bc_suite.readers.observation import Observation
from bc_suite.readers.observation import Outcome
from bc_suite.compare.outputs import Comparison
from bc_suite.readers.observation import WorkerDied

_MOST_FINDINGS = 20


def torch_error(id: str, lead: str, message: str) -> Finding:
    return Finding(id, "error", f"{lead}: {messages.reason(message)}", place=messages.place(message))


def death(died: WorkerDied) -> Finding:
    step = "If it is only slow, raise --timeout." if died.hung else None
    return Finding("hang" if died.hung else "crash", "error", str(died), detail=died.log or None, next_step=step)


def _phrases(phrases: list[str]) -> str:
    return "an error that says " + " or ".join(f'"{phrase}"' for phrase in phrases)


def load(golden: Golden | None, seen: Observation) -> Iterator[Finding]:
    if seen.refusal is not None:
        message = f"torch refuses the model.json container of 1.0 to 1.2: {messages.reason(seen.refusal)}"
        yield Finding("legacy-container", "error", message)
    rejected = golden.rejected if golden else []
    subject = "does not load" if seen.refusal is None else "does not load even when lifted"
    if seen.load_error is None:
        if rejected:
            yield Finding("load-accepted", "error", "loads, but must be rejected", expected=_phrases(rejected))
    elif not rejected:
        yield torch_error("load-error", subject, seen.load_error)
    elif not messages.mentions(seen.load_error, rejected):
        yield replace(
            torch_error("error-changed", "is rejected for another reason", seen.load_error), expected=_phrases(rejected)
        )


def outcome(call: RecordedCall, expected: Expected, seen: Outcome, comparison: Comparison) -> Iterator[Finding]:
    if seen.error is not None:
        if not expected.raises:
            yield torch_error("run-error", f"{call.method} raises", seen.error)
        elif not messages.mentions(seen.error, expected.raises):
            changed = torch_error("error-changed", f"{call.method} raises another error", seen.error)
            yield replace(changed, expected=_phrases(expected.raises))
    elif expected.raises:
        yield Finding("error-missing", "error", f"{call.method} no longer raises", expected=_phrases(expected.raises))
    else:
        yield from comparison.values("output", expected.output, seen.output)
        for index in sorted(expected.mutated.keys() | seen.mutated.keys()):
            before = call.inputs[index] if 0 <= index < len(call.inputs) else None
            after = expected.mutated.get(index, before), seen.mutated.get(index, before)
            yield from comparison.values(f"input {index} after the call", *after)


def calls(golden: Golden, seen: Observation, comparison: Comparison) -> list[Finding]:
    """Each difference once, from the first round that shows it."""
    found: dict[tuple[object, ...], Finding] = {}
    for number, (example, rounds) in enumerate(zip(golden.examples, seen.outcomes, strict=False), 1):
        for turn, outcomes in enumerate(rounds):
            for step, (call, result) in enumerate(zip(example.calls, outcomes, strict=True), 1):
                expected = call.results[turn % len(call.results)]
                if expected is None or (turn and len(call.results) == 1 and result == rounds[0][step - 1]):
                    continue
                where = [f"example {number}"] * (len(golden.examples) > 1) + [f"call {step}"] * (len(example.calls) > 1)
                where += [f"round {turn + 1}, after torch has optimised the method"] * (turn > 0)
                for finding in outcome(call, expected, result, comparison):
                    key = (finding.id, finding.message.partition(":")[0])
                    suffix = f" ({', '.join(where)})" if where else ""
                    found.setdefault(key, replace(finding, message=finding.message + suffix))
    # However many outputs differ, every kind of difference is kept: a known break may excuse only one.
    firsts = {finding.id: finding for finding in reversed(found.values())}
    return [f for index, f in enumerate(found.values()) if index < _MOST_FINDINGS or firsts[f.id] is f]
