"""The ways of calling an overload that its mixes are made from: as unlike each other as its arguments allow."""

import random
from collections import Counter
from collections.abc import Iterator

from bc_suite.golden.values import Tensor
from bc_suite.readers.workers import Worker
from generators.operators import invariants
from generators.operators.attempts import attempt
from generators.operators.samples import Computed, Sample, is_copy_of_another
from generators.paths import arguments, growth, styles
from generators.paths.operands import filled, operands_of, writes_at_positions
from generators.paths.survey import Survey
from generators.paths.trials import Call

Trait = tuple[str, str]

# A mode must add as much as the tenth value of one argument does.
_LEAST_GAIN = 0.1
_VARIED_SAMPLES = 4
_EXPANDED = "{0}.narrow(-1, 0, 1).expand_as({0})"
_OFFSET = "torch.cat([{0}, {0}])[{0}.size(0):]"


def _has_side_of_one(sample: Sample) -> bool:
    """Or no sides at all. Many a wrong stride or loop goes unseen then."""
    return any(not operand.shape or 1 in operand.shape for operand in operands_of(sample)[:1])


def _traits(sample: Sample) -> set[Trait]:
    """Each is a question about the call, and its answer."""
    traits = set()
    for argument in sample.schema.arguments:
        given = sample.arguments.get(argument.name)
        answer = given.dtype if isinstance(given, Tensor) else repr(given)
        traits.add((argument.name, answer if len(answer) < 80 else "given"))
    operands = operands_of(sample)
    for operand in operands:
        traits.add((f"rank of {operand.name}", str(len(operand.shape))))
    traits.add(("shapes", str(len({tuple(operand.shape) for operand in operands}))))
    traits.add(("has a side of one", str(_has_side_of_one(sample))))
    return traits


def _as_views(sample: Sample) -> Iterator[Sample]:
    """With an operand that has a stride of zero, or that starts within its storage. A golden can store neither."""
    if is_copy_of_another(sample.schema) or invariants.returns_positions(sample.schema):
        return
    for place, (name, given) in enumerate(list(sample.tensors.items())[:2]):
        if len(given.shape) > 1 and not writes_at_positions(sample):
            yield sample.changed({name: Computed(_EXPANDED, (given,))})
        if given.shape and not place:
            yield sample.changed({name: Computed(_OFFSET, (given,))})


def _candidates(samples: list[Sample], generator: random.Random) -> list[Sample]:
    candidates = list(samples)
    # An operator that doesn't check its sizes may read past an operand's end.
    checked = [sample for sample in samples if growth.leader_of(sample)]
    generator.shuffle(checked)
    for sample in sorted(checked, key=_has_side_of_one)[:_VARIED_SAMPLES]:
        candidates += arguments.varied(sample)
    generator.shuffle(candidates)
    return candidates


def _is_sound(worker: Worker, sample: Sample) -> bool:
    """Whether it runs, and gives the same whatever the seed."""
    for style in (styles.usual, styles.kept):
        (tried,) = attempt(worker, [Call(filled(sample, style)).invocation], seeds=[0, 1])
        if tried.error is None:
            return tried.outcomes[0] == tried.outcomes[1]
    return False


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
        if _is_sound(worker, sample):
            chosen.append(sample)
            seen |= traits
    return chosen


def around(worker: Worker, survey: Survey) -> list[Sample]:
    """The first call as an image, which can be laid out channels-last, and on views."""
    if growth.leader_of(survey.sample) is None:
        return []
    images = [survey.image] if survey.image else []
    return images + [view for view in _as_views(survey.plain) if _is_sound(worker, view)]
