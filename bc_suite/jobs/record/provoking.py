"""Adding a call that provokes each known change that a file meets, so that its repair is verified by one that needs it.

Whether a call provokes a change is seen, not reasoned: a later torch runs the file with and without the repair.
"""

import itertools
from collections.abc import Iterator
from contextlib import ExitStack
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

from msgspec.structs import replace

from bc_suite import releases
from bc_suite.archive import write
from bc_suite.changes import known
from bc_suite.changes.change import Change
from bc_suite.changes.provenance import Provenance
from bc_suite.changes.repair import Unloadable, repair
from bc_suite.changes.search import ChangeSearch, Occurrence, are_remote
from bc_suite.changes.site import Concerns
from bc_suite.compare import runs
from bc_suite.compare.outputs import Comparison
from bc_suite.findings import BcSuiteError, Finding, make
from bc_suite.golden.record import Conditions, Example, Expected
from bc_suite.jobs.record.provocations import Variation, variations
from bc_suite.readers.gpus import DeviceFault
from bc_suite.readers.observation import Outcome, WorkerDied
from bc_suite.readers.reader import Reader
from bc_suite.readers.replay import replay
from bc_suite.readers.workers import Worker
from bc_suite.steps import placement
from bc_suite.steps.known_inputs import known_inputs
from bc_suite.steps.model_file import ModelFile

_BATCH = 12
_MOST_BATCHES = 25
# Of weights, times the batches that are tried.
_MOST_BYTES = 200_000_000
_NOT_IN_RESULTS = ("output-strides", "output-requires-grad")


@dataclass(frozen=True)
class Provoking:
    """`later` is a torch that has the changes.

    With `retype`, inputs may be given other dtypes. With `unrepairable`, changes that have no repair are provoked too.
    """

    later: Reader
    retype: bool
    unrepairable: bool


@dataclass
class AddedCalls:
    examples: list[Example] = field(default_factory=list)
    notes: list[Finding] = field(default_factory=list)


def provoked(
    trusted: Reader, model: ModelFile, examples: list[Example], conditions: Conditions, how: Provoking
) -> AddedCalls:
    """The examples to add. A change that these examples provoke already needs none."""
    result = AddedCalls()
    met = _met(model, trusted.build.release, examples, conditions, how)
    if not met:
        return result
    with ExitStack() as lifetime:
        search = _Search(trusted, model, conditions, how, lifetime)
        has_unrepairable = not all(map(_is_repaired, met.values()))
        for change, occurrences in met.items():
            if not _is_repaired(occurrences) and (are_remote(occurrences) or not how.unrepairable):
                continue
            given = [example for example in (*examples, *result.examples) if not example.once]
            found = search.provoker(change, occurrences, given, must_be_mended=has_unrepairable)
            place = occurrences[0].places[0]
            if found and found.example not in given:
                result.examples.append(found.example)
                message = f"a call with {found.description} was added, since no other provokes {change.id}"
                result.notes.append(make("call-added", message, place=place))
            elif not found and not are_remote(occurrences):
                result.notes.append(
                    make("change-not-provoked", f"no call was seen to provoke {change.id}", place=place)
                )
    return result


def _met(
    model: ModelFile, release: str, examples: list[Example], conditions: Conditions, how: Provoking
) -> dict[Change, list[Occurrence]]:
    """The changes after `release` that only some calls show."""
    inputs = () if how.retype else known_inputs(examples)
    provenance = Provenance.of(model.archive, meaning=release)
    met = {}
    try:
        search = ChangeSearch(model.archive, provenance, Concerns(gradients=conditions.gradients), inputs)
        for change in known.changes():
            if change.effect in ("load", "order"):
                continue
            later = [each for each in search.pending(change) if each.since > releases.minor(release)]
            always_raises = change.effect == "run" and any(each.is_sure for each in later)
            if later and not always_raises:
                met[change] = later
    except RecursionError:
        return {}
    return met


def _is_repaired(occurrences: list[Occurrence]) -> bool:
    return any(occurrence.gets_repaired for occurrence in occurrences)


@dataclass(frozen=True)
class _Runner:
    """One version of the file under one torch."""

    worker: Worker
    path: Path
    conditions: Conditions

    def outcomes(self, example: Example) -> list[Outcome] | None:
        """None if it doesn't load, or dies."""
        once = example.in_mode(example.modes[0])
        try:
            seen = replay(self.worker, self.path, [once], graph=False, rounds=1, conditions=self.conditions)
        except WorkerDied:
            return None
        return None if seen.load_error is not None else seen.examples[0].first_round


class _Search:
    def __init__(
        self, trusted: Reader, model: ModelFile, conditions: Conditions, how: Provoking, lifetime: ExitStack
    ) -> None:
        self._model = model
        self._release = trusted.build.release
        self._trusted = trusted
        self._as_recorded = conditions
        self._how = how
        self._lifetime = lifetime
        self._copies: dict[frozenset[str], _Runner] = {}

    @cached_property
    def _conditions(self) -> Conditions:
        """The same for both releases, so on the CPU unless the later one has the GPU too."""
        return placement.within_reach(self._how.later.torch, self._model.archive, self._as_recorded).conditions

    @cached_property
    def _original(self) -> _Runner:
        return _Runner(self._lifetime.enter_context(Worker(self._trusted.torch)), self._model.path, self._conditions)

    def provoker(
        self, change: Change, occurrences: list[Occurrence], given: list[Example], *, must_be_mended: bool
    ) -> Variation | None:
        """One of the given examples, or else a variation of one.

        With `must_be_mended`, it may show no other change, for which the repair would then be blamed.
        """
        try:
            if all(each.since > releases.minor(self._how.later.build.release) for each in occurrences):
                return None
            repaired = self._repaired()
            if not _is_repaired(occurrences):
                return next(self._differing(given, self._original, repaired), None)
            for variation in self._differing(given, repaired, self._repaired(but=change)):
                is_acceptable = variation.example in given or not must_be_mended
                if is_acceptable or not _parting([variation], self._original, repaired):
                    return variation
        except DeviceFault:
            raise
        except BcSuiteError:
            pass  # The later torch can't be started with the user's libraries, or the file can't be repaired.
        return None

    def _repaired(self, but: Change | None = None) -> _Runner:
        left_out = frozenset([but.id] if but else [])
        if left_out not in self._copies:
            torch = self._how.later.torch
            unloadable = Unloadable(releases.minor(torch.build.release), left_out)
            gradients = self._conditions.gradients
            repaired = repair(self._model.archive, meaning=self._release, gradients=gradients, unloadable=unloadable)
            path = self._lifetime.enter_context(torch.scratch_file())
            with path.open("wb") as file:
                write.write(file, "repaired", repaired.records)
            self._copies[left_out] = _Runner(self._lifetime.enter_context(Worker(torch)), path, self._conditions)
        return self._copies[left_out]

    def _differing(self, given: list[Example], before: _Runner, after: _Runner) -> Iterator[Variation]:
        """Those that the trusted torch runs, and on which the two part. Only a hit gets a load of its own."""
        weights = sum(tensor.bytes_needed for tensor in self._model.archive.tensors)
        batches = min(_MOST_BATCHES, 2 + _MOST_BYTES // (weights + 1))
        as_given = [Variation(example, "the given values") for example in given[: _BATCH * 4]]
        varied = variations(given[:_BATCH], retype=self._how.retype)
        batch = as_given
        for _ in range(batches):
            for variation in _parting(batch, before, after):
                if self._runs(variation.example) and _parting([variation], before, after):
                    yield variation
            batch = list(itertools.islice(varied, _BATCH))

    def _runs(self, example: Example) -> bool:
        outcomes = self._original.outcomes(example)
        return outcomes is not None and all(outcome.error is None for outcome in outcomes)


def _parting(batch: list[Variation], before: _Runner, after: _Runner) -> list[Variation]:
    """Those with a call that runs `before`, and `after` raises or gives another result."""
    if not batch:
        return []
    owners = [variation for variation in batch for _ in variation.example.calls]
    joined = replace(batch[0].example, calls=[call for variation in batch for call in variation.example.calls])
    expected = before.outcomes(joined)
    seen = after.outcomes(joined) if expected else None
    if expected is None or seen is None:
        # One call that kills torch must not hide the others.
        return [hit for each in batch for hit in _parting([each], before, after)] if len(batch) > 1 else []
    parting: list[Variation] = []
    for owner, call, old, new in zip(owners, joined.calls, expected, seen, strict=True):
        if old.error is None and owner not in parting:
            result = Expected(output=old.output, mutated=old.mutated, gradients=old.gradients)
            if any(each.id not in _NOT_IN_RESULTS for each in runs.outcome(call, result, new, Comparison(None))):
                parting.append(owner)
    return parting
