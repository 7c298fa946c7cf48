"""Trying each distinct call of an archive."""

from collections.abc import Collection
from dataclasses import dataclass, field

from bc_suite import releases
from bc_suite.archive.read import Archive
from bc_suite.changes.call_repairs import CallRepairs
from bc_suite.locate.provoked import specimens
from bc_suite.locate.provoked.bench import CallBench, CallRefused
from bc_suite.locate.provoked.fillings import Filling
from bc_suite.locate.provoked.trial import Counterexample, SpecimenTrial, Unfitted
from bc_suite.model.analysis import KnownInput
from bc_suite.readers.workers import Torch, Worker
from bc_suite.script.source import Invocation


@dataclass(frozen=True)
class Provoked:
    """Calls that are alike, and on which the releases differ. `text` is one, with the names of its operands.

    With `takes_flat_input`, they differ for ties that only an input that is the same all over may give.
    """

    calls: list[Invocation]
    text: str
    counterexample: Counterexample
    takes_flat_input: bool


@dataclass
class Verdicts:
    """`unjudged` are the calls for which no operands could be made up."""

    changed: list[Provoked] = field(default_factory=list)
    unjudged: list[Invocation] = field(default_factory=list)


def provoke(
    archive: Archive, call_repairs: CallRepairs, inputs: Collection[KnownInput], old: Torch, new: Torch
) -> Verdicts:
    """For an archive that matches its golden under `new`, once its calls are repaired as in `call_repairs`.

    A parameter that `inputs` names is taken to have no other dtypes.
    """
    collected = specimens.collect(archive, releases.minor(old.build.version), inputs, call_repairs)
    verdicts = Verdicts(unjudged=collected.passed_over)
    with Worker(old) as old_worker, Worker(new) as new_worker:
        for specimen, calls in collected.calls.items():
            trial = SpecimenTrial(specimen, CallBench(old_worker), CallBench(new_worker))
            try:
                counterexample = trial.counterexample()
            except (Unfitted, CallRefused):
                verdicts.unjudged += calls
                continue
            if counterexample:
                takes_flat_input = specimen.takes_flat_input and counterexample.filling in (Filling.TIED, Filling.EQUAL)
                verdicts.changed.append(Provoked(calls, specimen.written.text, counterexample, takes_flat_input))
    return verdicts
