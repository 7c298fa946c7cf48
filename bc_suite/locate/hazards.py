"""What other inputs than the golden's can meet in a model: known changes without a repair, and calls seen to differ."""

from collections.abc import Collection
from dataclasses import dataclass, field, replace

from bc_suite import releases
from bc_suite.changes.repair import Hazard, Repaired
from bc_suite.findings import BcSuiteError, Finding, count, make
from bc_suite.golden.values import Value
from bc_suite.locate import provoked, witness
from bc_suite.locate.lone import operand_name
from bc_suite.locate.provoked import Provoked
from bc_suite.locate.witness import Counterparts
from bc_suite.script.source import Invocation

_MOST_LISTED = 10


@dataclass(frozen=True)
class Risk:
    """`name` is what the user accepts it by. `shown_by` is an input, or a call's operands, and both results."""

    name: str
    finding: Finding
    shown_by: str | None = None


@dataclass(frozen=True)
class Assessment:
    """The risks that are `open`, those that were `accepted`, and `notes` on what could not be judged."""

    open: list[Risk] = field(default_factory=list)
    accepted: list[Risk] = field(default_factory=list)
    notes: list[Finding] = field(default_factory=list)


def assess(repaired: Repaired, pair: Counterparts | None, target: str, accept: Collection[str]) -> Assessment:
    """Without a `pair` of releases to run it under, only the known changes are looked for."""
    verdicts = provoked.Verdicts()
    if pair:
        archive, inputs = pair.original.archive, witness.possible_inputs(pair)
        verdicts = provoked.provoke(archive, repaired.call_repairs, inputs, pair.old.torch, pair.new.torch)
    hazards = repaired.hazards(releases.minor(target))
    risks = [_known(hazard, verdicts.changed, pair) for hazard in hazards]
    explained = {call.node for hazard in hazards for call in hazard.calls}
    for changed in _that_can_occur(verdicts.changed, pair):
        calls = [call for call in changed.calls if call.node not in explained]
        if calls and pair:
            risks.append(_unknown(replace(changed, calls=calls), pair))

    still_open = [risk for risk in risks if risk.name not in accept]
    whole = witness.differing_input(pair) if pair and still_open else None
    if whole:
        still_open[0] = replace(still_open[0], shown_by=whole)
    accepted = [risk for risk in risks if risk.name in accept]
    return Assessment(still_open, accepted, _on_unjudged(verdicts.unjudged))


def not_tried(obstacle: BcSuiteError) -> Finding:
    """For a model of which no call was made alone, since its golden's release could not be started."""
    reason = str(obstacle).partition("\n")[0]
    message = f"its calls were not tried alone, so other inputs may meet a change that is on no list: {reason}"
    return make("calls-not-tried", message, next_step=obstacle.next_step)


def _that_can_occur(changed: list[Provoked], pair: Counterparts | None) -> list[Provoked]:
    """Whether trained weights give ties for a flat input is settled by trying one."""
    sure = [each for each in changed if not each.takes_flat_input]
    if pair and sure != changed and witness.differing_input(pair, witness.FLAT):
        return changed
    return sure


def _known(hazard: Hazard, changed: list[Provoked], pair: Counterparts | None) -> Risk:
    nodes = {call.node for call in hazard.calls}
    for found in changed:
        if pair and any(call.node in nodes for call in found.calls):
            return Risk(hazard.finding.id, hazard.finding, _made_alone(found, pair))
    return Risk(hazard.finding.id, hazard.finding)


def _unknown(changed: Provoked, pair: Counterparts) -> Risk:
    first, *others = changed.calls
    effect = "raises" if changed.counterexample.new.error else "gives another result"
    finding = Finding(
        "call-changed",
        "error",
        f"From torch {pair.old.release} to {pair.new.release}, {first.name} {effect} "
        f"for {changed.counterexample.filling.value} values, which the model can give it.",
        place=_place(first),
        detail="\n".join([_made_alone(changed, pair), *(f"also {_place(call)}" for call in others)]),
        operator=first.name,
    )
    return Risk(first.name, finding, _made_alone(changed, pair))


def _made_alone(changed: Provoked, pair: Counterparts) -> str:
    counterexample = changed.counterexample
    given = ", ".join(_operand(position, value) for position, value in enumerate(counterexample.operands))
    call = f"{changed.text} with {given}" if given else changed.text
    return f"{call} {pair.outcomes(counterexample.old, counterexample.new)}"


def _operand(position: int, value: Value) -> str:
    return f"{operand_name(position)} = {witness.spelled(value)}"


def _place(call: Invocation) -> str:
    return f"{call.place}  {call.text[:160]}"


def _on_unjudged(calls: list[Invocation]) -> list[Finding]:
    if not calls:
        return []
    message = f"no operands could be made up for {count(len(calls), 'call')}, so only the golden judges those"
    return [make("calls-not-compared", message, detail="\n".join(map(_place, calls[:_MOST_LISTED])))]
