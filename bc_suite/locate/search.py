"""The order in which causes are looked for: the calls, then the optimiser, then the loader."""

from dataclasses import replace
from pathlib import Path

from bc_suite import releases
from bc_suite.archive.read import Archive
from bc_suite.compare import runs
from bc_suite.compare.difference import Difference
from bc_suite.findings import Progress, Step, count, quiet
from bc_suite.golden.record import Example, Golden, GradMode, Tolerance
from bc_suite.locate import sweep, whole
from bc_suite.locate.location import Doubt, LoaderChange, Location, PassedOver
from bc_suite.locate.sweep import Sweep
from bc_suite.readers import lacks
from bc_suite.readers.observation import WorkerDied
from bc_suite.readers.workers import Torch, Worker
from bc_suite.steps import placement
from bc_suite.steps.narrowing import narrowed
from bc_suite.steps.trial import Trial

# The first release whose archived code can save a value.
OLDEST = (1, 4)
_MOST_NAMED = 5
_RECORD_AGAIN = "Record it again under torch 1.4 or later, if such a release gives the outputs that you trust."


def obstacle(golden: Golden, *versions: str) -> Doubt | None:
    """Why it can't be located between these versions of torch, if that is known before either is started."""
    for version in versions:
        if releases.minor(version) < OLDEST:
            why = f"a call can't be taken out of its model under torch {releases.release_of(version)}, only from 1.4 on"
            return Doubt(why, _RECORD_AGAIN)
    if golden.rejected or golden.needs_accelerator:
        return Doubt("its golden holds no results")
    return None


def locate(
    archive: Archive,
    path: Path,
    golden: Golden,
    old: Torch,
    new: Torch,
    *,
    tolerance: Tolerance | None = None,
    progress: Progress = quiet,
) -> Location:
    """What changed for the archive at `path`, between the torch that gave its golden and another.

    `tolerance` is for the archive's outputs, as in `check`. Raises BcSuiteError if the machine lacks something.
    """
    location = Location(old.build.release, new.build.release)
    if doubt := obstacle(golden, old.build.version, new.build.version):
        return replace(location, doubts=[doubt])
    if any(source.tree is None for source in archive.sources.values()):
        return replace(location, doubts=[Doubt("some of its code can't be parsed")])

    with Worker(old) as old_worker, Worker(new) as new_worker:
        golden = narrowed(golden, Trial(new_worker, path, golden, tolerance))
        old_trial = Trial(old_worker, path, golden, tolerance)
        new_trial = Trial(new_worker, path, golden, tolerance)
        for note in (*old_trial.placement.notes, *new_trial.placement.notes):
            progress(Step(f"warning: {note.message}"))
        if not new_trial.conditions.uses_gpu:
            # Or whatever differs between two devices would be blamed on a call.
            old_trial = old_trial.under(placement.on_cpu(old_trial.conditions))
        try:
            with sweep.opened(archive, golden, old_trial, new_trial, progress) as calls:
                return _Search(golden, old_trial, new_trial, calls, location).run()
        except sweep.CannotTap as error:
            doubt = Doubt(f"torch {location.old} does not load it with its calls tapped: {error}")
        except WorkerDied as died:
            doubt = Doubt(f"while it was being taken apart, {died}")
    return replace(location, doubts=[doubt])


def _usual_modes(example: Example) -> list[GradMode]:
    """A second mode that gave the same results makes the same calls, as a rule."""
    if any(call.no_grad_results for call in example.calls):
        return example.modes
    return example.modes[:1]


def _name_of(example: Example, number: int) -> str:
    names = [call.request.name for call in example.calls if call.request]
    if len(names) > _MOST_NAMED:
        return f"the requests {names[0]} to {names[-1]}"
    return f"the requests {', '.join(names)}" if names else f"example {number + 1}"


class _Search:
    """One archive's. `empty` is a location with nothing in it but the two releases."""

    def __init__(self, golden: Golden, old: Trial, new: Trial, calls: Sweep, empty: Location) -> None:
        self._golden, self._old, self._new, self._calls, self._empty = golden, old, new, calls, empty
        self._tally = calls.tally
        self._played: set[tuple[int, GradMode]] = set()

    def run(self) -> Location:
        if not self._calls.new_torch_loads_calls():
            return self._refused()

        for number, example in enumerate(self._golden.examples):
            self._play(number, _usual_modes(example))
        if self._tally.changed:
            return self._location()

        self._calls.progress(Step(f"Running it whole under torch {self._empty.new}"))
        run = whole.run(self._new)
        if lack := lacks.in_replay(run.seen):
            return replace(self._location(), doubts=[Doubt(f"under torch {self._empty.new}, it {lack.message}")])
        if run.difference is None:
            cause = run.refusal or whole.bytecode_loader(self._calls.archive, self._new)
            return replace(self._location(), cause=cause)

        for number, example in enumerate(self._golden.examples):
            self._play(number, example.modes)
        if self._tally.changed:
            return self._location()
        return self._explain(run.difference, run.refusal)

    def _refused(self) -> Location:
        if refusal := whole.run(self._new).refusal:
            return replace(self._empty, cause=refusal)
        return replace(self._empty, doubts=[Doubt(f"torch {self._empty.new} can't run an archive of one call")])

    def _play(self, number: int, modes: list[GradMode]) -> None:
        example = self._golden.examples[number]
        keeps_state = any(len(call.results) > 1 for call in example.calls)
        for mode in modes:
            if (number, mode) not in self._played:
                self._played.add((number, mode))
                occasion = _name_of(example, number) + (" under no_grad" if mode == "no_grad" else "")
                self._calls.play(example, mode, self._golden.rounds if keeps_state else 1, occasion)

    def _explain(self, difference: Difference, refusal: LoaderChange | None) -> Location:
        """The outputs differ, and no call's values do."""
        location = self._location()
        self._calls.progress(Step("No call changed: trying the optimiser and the loader"))
        if cause := whole.optimiser(self._old, self._new, difference):
            return replace(location, cause=cause, doubts=self._skipped())
        if self._unfaithful():
            return location
        if other_state := whole.other_state(self._old, self._new):
            return replace(location, cause=other_state)

        # Harmless differences in strides and graphs are common, so they are blamed only where nothing else can be.
        may_be_drift = difference.id in runs.IN_VALUES and (self._tally.rounded or self._tally.arbitrary)
        if self._tally.subtle and not may_be_drift:
            return replace(location, changed=self._tally.counted(self._tally.subtle))
        if refusal:
            return replace(location, cause=refusal)
        if not may_be_drift and (other_graph := whole.other_graph(self._old, self._new)):
            return replace(location, cause=other_graph)
        return replace(location, doubts=[*location.doubts, self._unexplained(difference)])

    def _unexplained(self, difference: Difference) -> Doubt:
        why = "its outputs differ, and neither a call, the optimiser nor the loader is seen to"
        step = None
        if self._tally.rounded and difference.id in runs.IN_VALUES:
            why += f"; the rounding of {count(self._tally.rounded, 'call')} may add up to that"
            step = "Record it again, so that its rounding is measured, or give --rtol and --atol."
        suspects = list(self._tally.arbitrary.values())
        for call in self._tally.subtle.values():
            suspects.append(PassedOver(call.place, f"differs slightly: {call.difference}"))
        return Doubt(why, step, tuple(suspects), difference)

    def _unfaithful(self) -> list[Doubt]:
        differences = whole.counting(self._calls.unfaithful)
        if not differences:
            return []
        why = f"torch {self._empty.old} does not give the golden's results here, with its optimiser off"
        return [Doubt(why, "If another build recorded it, give that with --from-python.", difference=differences[0])]

    def _skipped(self) -> list[Doubt]:
        skipped = tuple(self._tally.skipped.values())
        if not skipped:
            return []
        return [Doubt(f"{count(len(skipped), 'call')} could not be made alone", calls=skipped)]

    def _location(self) -> Location:
        return replace(
            self._empty,
            changed=self._tally.counted(self._tally.changed),
            doubts=self._unfaithful() + self._skipped(),
            compared=self._tally.visits.total(),
            rounded=self._tally.rounded,
            arbitrary=list(self._tally.arbitrary.values()),
        )
