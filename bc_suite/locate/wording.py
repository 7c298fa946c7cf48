"""A location as findings."""

from collections.abc import Sequence

from bc_suite.findings import Finding, make
from bc_suite.locate.location import (
    CallPlace,
    ChangedCall,
    Doubt,
    LoaderChange,
    Location,
    OptimiserChange,
    PassedOver,
)
from bc_suite.steps.optimiser import TURN_IT_OFF

_MOST_CODE = 200


def _place(place: CallPlace) -> str:
    return f"{place.file}:{place.line}  {place.text[:_MOST_CODE]}"


def _listed(calls: Sequence[PassedOver]) -> str | None:
    return "\n".join(f"{_place(call.place)}: it {call.why}" for call in calls) or None


def _how_often(call: ChangedCall) -> str:
    if call.visits == 1:
        return f"It is made once, in {call.occasion}."
    return (
        f"It differs in {call.failures:,} of {call.visits:,} visits, first at visit {call.visit:,} of {call.occasion}."
    )


def _changed(call: ChangedCall, location: Location) -> Finding:
    message = f"From torch {location.old} to {location.new}, on the same operands, {call.difference}."
    detail = [call.spelled]
    detail += [f"  {name}: {text}" for name, text in call.operands.items()]
    detail += [f"called from {_place(caller)}" for caller in call.callers]
    outermost = call.callers[-1] if call.callers else call.place
    if outermost.module:
        detail.append(f"in the module {outermost.module}")
    return Finding(
        "call-changed",
        "error",
        f"{message}\n{_how_often(call)}",
        place=_place(call.place),
        expected=call.old,
        seen=call.new,
        detail="\n".join(detail),
        operator=call.place.operator,
        repro=call.repro,
    )


def _cause(cause: OptimiserChange | LoaderChange, location: Location) -> Finding:
    if isinstance(cause, LoaderChange):
        message = f"no call changed, but the loader did: under torch {location.new}, {cause.what}"
        return make("loader-changed", message, place=cause.place, detail=cause.detail)
    if cause.is_old:
        release = location.old
        step = "The golden holds what the old optimiser gave. Record it under the new release, if you trust that."
    else:
        release = location.new
        step = f"{TURN_IT_OFF}."
    message = f"no call changed, but the optimiser of torch {release} changes the results: {cause.difference}"
    return make("optimiser-changed", message, next_step=step)


def _doubt(doubt: Doubt, location: Location) -> Finding:
    message = doubt.why
    place = None
    if doubt.difference:
        place = doubt.difference.place
        message += f"\n{doubt.difference.finding().message}"
    if location.verdict == "fail":
        return make("calls-not-compared", f"more may have changed: {message}", detail=_listed(doubt.calls))
    return make("not-located", message, place=place, detail=_listed(doubt.calls), next_step=doubt.next_step)


def findings(location: Location) -> list[Finding]:
    made = [_changed(call, location) for call in location.changed]
    if location.cause:
        made.append(_cause(location.cause, location))
    made += [_doubt(doubt, location) for doubt in location.doubts]
    if location.arbitrary and location.verdict != "unchecked":
        message = "these calls may give any of many values, so only their dtypes and shapes were compared"
        made.append(make("calls-not-compared", message, detail=_listed(location.arbitrary)))
    return made
