"""An overload's checks: calls that each of them refuses, and odd calls that they all let through."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from itertools import islice
from math import prod
from operator import itemgetter
from typing import NamedTuple

from bc_suite.readers import messages
from bc_suite.readers.observation import Outcome
from bc_suite.readers.workers import Worker
from generators.operators import draws
from generators.operators.samples import Sample
from generators.paths import growth, misuse, trials
from generators.paths.effort import Effort
from generators.paths.misuse import Misuse
from generators.paths.operands import operands_of
from generators.paths.trials import Call

_MOST_ELEMENTS = 2000
# A later torch may well lift these, and another machine's library may not have them.
_NO_CHECK = re.compile(
    r"not (yet |currently )?implemented|(not yet|currently) support|NYI|allocate memory|MKL|DNN|primitive",
    re.IGNORECASE,
)
_NO_KERNEL = re.compile(r"support|Could not run", re.IGNORECASE)


class Tried(NamedTuple):
    """`check` is the words that tell the check that raised from others. It is empty if the call was accepted."""

    misuse: Misuse
    check: str

    @property
    def key(self) -> tuple[str, str, str]:
        return self.check, self.misuse.kind, self.misuse.place


class Checks(NamedTuple):
    refused: list[Call]
    accepted: list[Sample]


def _check_of(misused: Misuse, outcome: Outcome) -> str:
    """Empty if no check raised."""
    error = outcome.error or ""
    if messages.WHEN_RUN not in error or messages.faults_in(error):
        return ""
    reason = messages.reason(error)
    if _NO_CHECK.search(reason) or (misused.kind == "dtype" and _NO_KERNEL.search(reason)):
        return ""
    return re.sub(r"[^a-zA-Z]+", " ", reason)


def _refused_call(misused: Misuse) -> Call:
    return Call(misused.sample, is_refused=True)


def _outcome(worker: Worker, misused: Misuse) -> Outcome:
    (outcome,) = trials.run(worker, [_refused_call(misused).invocation])
    return outcome


def _most_unlike_first(tried: Iterable[Tried]) -> list[Tried]:
    """One for each check, then those that bring it a new kind and a new place, then those that bring either."""
    seen: Counter[tuple[str, ...]] = Counter()
    ranked = []
    for each in tried:
        traits = (each.check,), (each.check, "kind", each.misuse.kind), (each.check, "place", each.misuse.place)
        of_check, of_kind, at_place = (seen[trait] for trait in traits)
        rank = min(of_check, 1), min(of_kind, at_place), of_kind + at_place, of_check
        ranked.append((rank, each))
        seen.update(traits)
    ranked.sort(key=itemgetter(0))
    return [each for _, each in ranked]


def _is_misusable(mode: Sample) -> bool:
    # A refused call's method returns its bare result, and no archive that returns a QScheme loads.
    if mode.schema.namespace != "aten" or mode.schema.name == "qscheme":
        return False
    return all(prod(operand.shape) <= _MOST_ELEMENTS for operand in operands_of(mode))


def _checks_its_sizes(mode: Sample) -> bool:
    return not draws.is_random(mode.schema) and (not operands_of(mode) or growth.leader_of(mode) is not None)


def _switches(mode: Sample) -> str:
    """What is likely to decide which checks a call meets."""
    flags = [given for given in mode.arguments.values() if isinstance(given, bool | str)]
    ranks = [(operand.name, len(operand.shape)) for operand in operands_of(mode)]
    return str((flags, ranks))


def _unlike(modes: list[Sample]) -> list[Sample]:
    by_switches: dict[str, Sample] = {}
    for mode in filter(_is_misusable, modes):
        by_switches.setdefault(_switches(mode), mode)
    return list(by_switches.values())


def _try_all(worker: Worker, modes: list[Sample]) -> list[Tried]:
    """The first of each kind, at each place, for each check."""
    tried: dict[tuple[str, str, str], Tried] = {}
    for mode in modes:
        for misused in misuse.of(mode):
            outcome = _outcome(worker, misused)
            check = _check_of(misused, outcome)
            is_meant = outcome.error is None and misused.may_be_meant and _checks_its_sizes(mode)
            if check or is_meant:
                each = Tried(misused, check)
                tried.setdefault(each.key, each)
    return list(tried.values())


def _without_stray_reads(tried: list[Tried]) -> list[Tried]:
    """A check of elements, or of a list's numbers, that a wrong size trips may have read them from out of bounds."""
    of_elements = {each.check for each in tried if each.misuse.is_of_elements}
    not_of_lengths = {each.check for each in tried if each.check and not each.misuse.is_of_length}
    sound = []
    for each in tried:
        reads_elements = each.check in of_elements and not each.misuse.is_of_elements
        reads_items = each.check in not_of_lengths and each.misuse.is_short_of_its_schema
        if not (reads_elements or reads_items):
            sound.append(each)
    return sound


def _confirmed(elsewhere: Worker, refusals: list[Tried]) -> Iterator[Call]:
    calls: list[Call] = []
    for misused, check in refusals:
        call = _refused_call(misused)
        is_new = not any(call.invocation.is_same_call(earlier.invocation) for earlier in calls)
        if is_new and _check_of(misused, _outcome(elsewhere, misused)) == check:
            calls.append(call)
            yield call


def _again_in(worker: Worker, shortcut: Sample, refusals: list[Tried]) -> list[Tried]:
    """One for each of their checks that still raises in a call for which the kernel might return before it."""
    left = {each.key for each in refusals if not each.misuse.is_of_elements}
    again = []
    for misused in misuse.of(shortcut):
        if not any((kind, place) == (misused.kind, misused.place) for _, kind, place in left):
            continue
        tried = Tried(misused, _check_of(misused, _outcome(worker, misused)))
        if tried.key in left:
            again.append(tried)
            left = {key for key in left if key[0] != tried.check}
    return again


def found(
    worker: Worker, elsewhere: Worker, modes: list[Sample], effort: Effort, shortcuts: Sequence[Sample] = ()
) -> Checks:
    """`shortcuts` are calls of the first mode with no elements, or no dimensions."""
    tried = _try_all(worker, _unlike(modes)[: effort.misused_modes])
    tried = _most_unlike_first(_without_stray_reads(tried))
    refusals = [each for each in tried if each.check]
    in_shortcuts: list[Tried] = []
    for shortcut in shortcuts:
        in_shortcuts += _again_in(worker, shortcut, refusals)
    worker.stop()  # A misuse may have spoiled its memory.
    refused = list(islice(_confirmed(elsewhere, refusals), effort.refusals))
    refused += islice(_confirmed(elsewhere, in_shortcuts), effort.refusals // 2)
    accepted = [each.misuse.sample for each in tried if not each.check]
    return Checks(refused, accepted[: effort.refusals])
