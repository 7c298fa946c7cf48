"""Comparing a whole replay with its golden: the load, then every call of every round."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

from bc_suite.compare.difference import CallAt, Difference
from bc_suite.compare.identity import is_identical_outcome
from bc_suite.compare.outputs import Comparison
from bc_suite.findings import Advice, Finding, Option, Severity, make
from bc_suite.golden.record import Expected, Golden, GradMode, RecordedCall, Tolerance
from bc_suite.golden.values import Tensor, Value
from bc_suite.readers import messages
from bc_suite.readers.observation import Observation, Outcome, WorkerDied

_MOST_FINDINGS = 20
IN_VALUES = ("output-values", "gradient-values")


def raised(id: str, lead: str, error: str, phrases: list[str] | None = None) -> Difference:
    """`phrases` are what the error should have said."""
    message = f"{lead}: {messages.reason(error)}"
    return Difference(id, lead, message, expected=_saying(phrases) if phrases else None, place=messages.place(error))


def death(died: WorkerDied) -> Finding:
    return make("hang" if died.hung else "crash", str(died), detail=died.log or None)


def _saying(phrases: list[str]) -> str:
    if phrases == [messages.ANY_WORDS]:
        return "an error in any words, but no internal one"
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
    elif not is_identical_outcome(expected, seen):
        yield from comparison.values("output", expected.output, seen.output)
        for index in sorted(expected.mutated.keys() | seen.mutated.keys()):
            before = call.inputs[index] if 0 <= index < len(call.inputs) else None
            after = expected.mutated.get(index, before), seen.mutated.get(index, before)
            yield from comparison.values(f"input {index} after the call", *after)
        if expected.gradients:
            yield from _gradients(expected, seen, replace(comparison, summed=True))


def _is_zero(gradient: Value) -> bool:
    """Releases differ in whether an unused input gets None or zeros."""
    if not isinstance(gradient, Tensor):
        return True
    if gradient.sketch:
        return _is_zero(gradient.sketch.sample)  # It has the largest element.
    if gradient.digest:
        # A worker gives only the checksum, which says nothing of that.
        return bool(gradient.digest.sums) and not any(gradient.digest.sums)
    return not (gradient.has_elements and gradient.array().any())


def _gradients(expected: Expected, seen: Outcome, comparison: Comparison) -> Iterator[Difference]:
    if seen.gradient_error is not None:
        yield raised("gradient-values", "the gradients can no longer be computed", seen.gradient_error)
        return
    for name, before in expected.gradients.items():
        subject, after = f"the gradient for {name}", seen.gradients.get(name)
        if before is not None and after is not None:
            for difference in comparison.values(subject, before, after):
                yield replace(difference, id="gradient-values")
        elif not (_is_zero(before) and _is_zero(after)):
            change = "is gone" if after is None else "was none, and now is not"
            yield Difference("gradient-values", subject, f"{subject} {change}")


class Play(NamedTuple):
    """One making of a call, in one mode and one round of its example."""

    at: CallAt
    mode: GradMode
    turn: int
    call: RecordedCall
    expected: Expected
    outcome: Outcome


def plays(golden: Golden, seen: Observation) -> Iterator[Play]:
    """Those that have a result to be held to, but for repeats that show nothing new."""
    in_turn = [(number, mode) for number, example in enumerate(golden.examples) for mode in example.modes]
    for (number, mode), played in zip(in_turn, seen.examples, strict=False):
        example = golden.examples[number].in_mode(mode)
        for turn, outcomes in enumerate(played.rounds):
            for step, (call, result) in enumerate(zip(example.calls, outcomes, strict=True)):
                expected = call.results[turn % len(call.results)]
                is_repeat = turn > 0 and len(call.results) == 1 and result == played.first_round[step]
                if expected is not None and not is_repeat:
                    yield Play(CallAt(number, step), mode, turn, call, expected, result)


def _where(golden: Golden, play: Play) -> str:
    """Only as much as tells this call from the others."""
    example = golden.examples[play.at.example]
    parts = []
    if play.call.request:
        parts.append(f"request {play.call.request.name}")
    elif len(golden.examples) > 1:
        parts.append(f"example {play.at.example + 1}")
    if example.after_loading:
        parts.append("after " + " and ".join(map(str, example.after_loading)))
    if len(example.calls) > 1 and not play.call.request:
        parts.append(f"call {play.at.step + 1}")
    if play.mode == "no_grad" and not example.once:
        parts.append("under no_grad")
    if play.turn and len(play.call.results) > 1:
        parts.append(f"round {play.turn + 1}")
    elif play.turn:
        parts.append(f"round {play.turn + 1}, after torch has optimised the method")
    return ", ".join(parts)


def differences(golden: Golden, seen: Observation, comparison: Comparison) -> list[Difference]:
    """Each difference once, from where it first shows. Its `needs` would accept it wherever it does."""
    by_kind: dict[tuple[str, str], list[Difference]] = defaultdict(list)
    for play in plays(golden, seen):
        for difference in outcome(play.call, play.expected, play.outcome, comparison):
            placed = replace(difference, where=_where(golden, play), calls=(play.at,))
            by_kind[difference.id, difference.subject].append(placed)
    return list(map(_merged, by_kind.values()))


def _merged(alike: list[Difference]) -> Difference:
    showing = dict.fromkeys(at for difference in alike for at in difference.calls)
    return replace(alike[0], needs=suggested_tolerance(alike), calls=tuple(showing))


def suggested_tolerance(differences: list[Difference]) -> Tolerance | None:
    """One that accepts every difference in values. None if there is none, or if one of them is more than drift."""
    needs = [difference.needs for difference in differences if difference.id in IN_VALUES]
    rtol = atol = 0.0
    for tolerance in needs:
        if tolerance is None:
            return None
        rtol = max(rtol, tolerance.rtol or 0)
        atol = max(atol, tolerance.atol or 0)
    return Tolerance(rtol=rtol, atol=atol) if needs else None


def as_findings(
    differences: list[Difference], *, requires_grad: Severity = "error", advise: bool = False
) -> list[Finding]:
    """With `advise`, values that differ come with the tolerance that would accept them all."""
    tolerance = suggested_tolerance(differences)
    advice = None
    if advise and tolerance:
        options = Option("rtol", f"{tolerance.rtol:g}"), Option("atol", f"{tolerance.atol:g}")
        advice = Advice("If that much drift is acceptable, {} {} would accept it.", *options)
    findings: list[Finding] = []
    for difference in differences:
        # However many outputs differ, every kind of difference is kept: a known break may excuse only one.
        if len(findings) >= _MOST_FINDINGS and any(earlier.id == difference.id for earlier in findings):
            continue
        severity = requires_grad if difference.id == "output-requires-grad" else None
        findings.append(difference.finding(severity=severity, next_step=advice if difference.needs else None))
    return findings


def calls(golden: Golden, seen: Observation, comparison: Comparison) -> list[Finding]:
    return as_findings(differences(golden, seen, comparison))
