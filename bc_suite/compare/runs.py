"""Comparing a whole replay with its golden: the load, then every call of every round."""

from collections.abc import Iterator

from bc_suite.compare.difference import Difference
from bc_suite.compare.outputs import Comparison
from bc_suite.findings import Finding, make
from bc_suite.golden.record import Expected, Golden, RecordedCall
from bc_suite.readers import messages
from bc_suite.readers.observation import Observation, Outcome, WorkerDied

_MOST_FINDINGS = 20


def raised(id: str, lead: str, error: str, phrases: list[str] | None = None) -> Difference:
    """`phrases` are what the error should have said."""
    message = f"{lead}: {messages.reason(error)}"
    return Difference(id, lead, message, expected=_saying(phrases) if phrases else None, place=messages.place(error))


def death(died: WorkerDied) -> Finding:
    return make("hang" if died.hung else "crash", str(died), detail=died.log or None)


def _saying(phrases: list[str]) -> str:
    return "an error that says " + " or ".join(f'"{phrase}"' for phrase in phrases)


def container(seen: Observation, upgrade_command: str | None = None) -> Iterator[Finding]:
    if seen.refusal is not None:
        message = f"torch refuses the model.json container of 1.0 to 1.2: {messages.reason(seen.refusal)}"
        yield make("legacy-container", message, next_step=upgrade_command)


def load(golden: Golden | None, seen: Observation) -> Iterator[Finding]:
    rejected = golden.rejected if golden else []
    if seen.load_error is None:
        if rejected:
            yield make("load-accepted", "loads, but must be rejected", expected=_saying(rejected))
    elif not rejected:
        lead = "does not load" if seen.refusal is None else "does not load even when lifted"
        yield raised("load-error", lead, seen.load_error).finding()
    elif not messages.mentions(seen.load_error, rejected):
        yield raised("error-changed", "is rejected for another reason", seen.load_error, rejected).finding()


def outcome(call: RecordedCall, expected: Expected, seen: Outcome, comparison: Comparison) -> Iterator[Difference]:
    if seen.error is not None:
        if not expected.raises:
            yield raised("run-error", f"{call.method} raises", seen.error)
        elif not messages.mentions(seen.error, expected.raises):
            yield raised("error-changed", f"{call.method} raises another error", seen.error, expected.raises)
    elif expected.raises:
        message = f"{call.method} no longer raises"
        yield Difference("error-missing", call.method, message, expected=_saying(expected.raises))
    else:
        yield from comparison.values("output", expected.output, seen.output)
        for index in sorted(expected.mutated.keys() | seen.mutated.keys()):
            before = call.inputs[index] if 0 <= index < len(call.inputs) else None
            after = expected.mutated.get(index, before), seen.mutated.get(index, before)
            yield from comparison.values(f"input {index} after the call", *after)


def _where(golden: Golden, example: int, call: int, turn: int) -> str:
    """Only as much as tells this call from the others."""
    parts = []
    if len(golden.examples) > 1:
        parts.append(f"example {example + 1}")
    if len(golden.examples[example].calls) > 1:
        parts.append(f"call {call + 1}")
    if turn:
        parts.append(f"round {turn + 1}, after torch has optimised the method")
    return ", ".join(parts)


def differences(golden: Golden, seen: Observation, comparison: Comparison) -> list[tuple[Difference, str]]:
    """Each difference once, with where it first shows."""
    firsts: dict[tuple[str, str], tuple[Difference, str]] = {}
    for number, (example, played) in enumerate(zip(golden.examples, seen.examples, strict=False)):
        for turn, outcomes in enumerate(played.rounds):
            for step, (call, result) in enumerate(zip(example.calls, outcomes, strict=True)):
                expected = call.results[turn % len(call.results)]
                is_repeat = turn > 0 and len(call.results) == 1 and result == played.first_round[step]
                if expected is None or is_repeat:
                    continue
                for each in outcome(call, expected, result, comparison):
                    firsts.setdefault((each.id, each.subject), (each, _where(golden, number, step, turn)))
    # However many outputs differ, every kind of difference is kept: a known break may excuse only one.
    kept: list[tuple[Difference, str]] = []
    for difference, where in firsts.values():
        if len(kept) < _MOST_FINDINGS or all(earlier.id != difference.id for earlier, _ in kept):
            kept.append((difference, where))
    return kept


def calls(golden: Golden, seen: Observation, comparison: Comparison) -> list[Finding]:
    return [difference.finding(where=where) for difference, where in differences(golden, seen, comparison)]
