"""The ways of calling an overload that its mixes are made from: as unlike each other as its arguments allow."""

import random
from collections import Counter
from collections.abc import Iterator
from itertools import combinations

from bc_suite.golden.values import Tensor
from bc_suite.readers.workers import Worker
from generators.operators.attempts import attempt
from generators.operators.samples import Given, Sample
from generators.paths import arguments, growth, styles
from generators.paths.operands import filled, operands_of
from generators.paths.trials import Call

Trait = tuple[str, str]

# A mode must add as much as the tenth value of one argument does.
_LEAST_GAIN = 0.1
_VARIED_SAMPLES = 4


def _has_side_of_one(sample: Sample) -> bool:
    """Or no sides at all. Many a wrong stride or loop goes unseen then."""
    return any(not operand.shape or 1 in operand.shape for operand in operands_of(sample)[:1])


def _kind(given: Given) -> str:
    """What a kernel is likely to branch on."""
    if given is None or isinstance(given, bool | str) or given in (0, 1):
        return str(given)
    return "other"


def _traits(sample: Sample) -> set[Trait]:
    """Each is a question about the call, and its answer."""
    traits = set()
    for argument in sample.schema.arguments:
        given = sample.arguments.get(argument.name)
        answer = given.dtype if isinstance(given, Tensor) else repr(given)
        traits.add((argument.name, answer if len(answer) < 80 else "given"))
    for one, other in combinations(sample.schema.arguments, 2):
        kinds = _kind(sample.arguments.get(one.name)), _kind(sample.arguments.get(other.name))
        traits.add((f"{one.name} and {other.name}", str(kinds)))
    operands = operands_of(sample)
    traits.add(("operands", str(len(operands))))
    for operand in operands:
        traits.add((f"rank of {operand.name}", str(len(operand.shape))))
    traits.add(("shapes", str(len({tuple(operand.shape) for operand in operands}))))
    traits.add(("has a side of one", str(_has_side_of_one(sample))))
    return traits


def _candidates(samples: list[Sample], generator: random.Random) -> list[Sample]:
    candidates = list(samples)
    # An operator that doesn't check its sizes may read past an operand's end.
    checked = [sample for sample in samples if growth.leader_of(sample)]
    generator.shuffle(checked)
    for sample in sorted(checked, key=_has_side_of_one)[:_VARIED_SAMPLES]:
        candidates += arguments.varied(sample)
    generator.shuffle(candidates)
    return candidates


def is_sound(worker: Worker, sample: Sample) -> bool:
    """Whether it runs, and gives the same whatever the seed."""
    for style in (styles.usual, styles.kept):
        (tried,) = attempt(worker, [Call(filled(sample, style)).invocation], seeds=[0, 1])
        if tried.error is None:
            return tried.outcomes[0] == tried.outcomes[1]
    return False


def left_out_for_training(chosen: list[Sample]) -> list[Sample]:
    """The first mode as it is called in training, if that is random and so is none of them."""
    left_out = []
    for flag in ("train", "training"):
        if flag in chosen[0].schema.by_name and not any(mode.arguments.get(flag) for mode in chosen):
            left_out.append(chosen[0].changed({flag: True}))
    return left_out


def _ranks(sample: Sample) -> tuple[tuple[str, int, bool], ...]:
    return tuple((operand.name, len(operand.shape), operand.is_data) for operand in operands_of(sample))


def _oddness(sample: Sample) -> tuple[bool, int, int]:
    return _has_side_of_one(sample), len(sample.arguments), sum(rank for _, rank, _ in _ranks(sample))


def in_other_ranks(worker: Worker, chosen: list[Sample], others: list[Sample]) -> Iterator[Sample]:
    """The plainest call for each further set of ranks, which picks a kernel though every argument has been seen."""
    seen = set(map(_ranks, chosen))
    for sample in sorted(others, key=_oddness):
        if _ranks(sample) not in seen and is_sound(worker, sample):
            seen.add(_ranks(sample))
            yield sample


def choose(worker: Worker, bases: list[Sample], others: list[Sample], most: int) -> list[Sample]:
    """The `bases`, then each time the call that brings the most answers to questions that have had few."""
    generator = random.Random(bases[0].schema.full_name)
    candidates = [(sample, _traits(sample)) for sample in _candidates(bases + others, generator)]
    chosen = list(bases)
    seen = set().union(*map(_traits, chosen))
    while candidates and len(chosen) < most:
        answers = Counter(question for question, _ in seen)
        gains = [sum(1 / (1 + answers[question]) for question, _ in traits - seen) for _, traits in candidates]
        if max(gains) < _LEAST_GAIN:
            break
        sample, traits = candidates.pop(gains.index(max(gains)))
        if is_sound(worker, sample):
            chosen.append(sample)
            seen |= traits
    return chosen
