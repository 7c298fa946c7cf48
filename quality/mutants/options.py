"""Mutants of the TensorOptions operators: a field ignored, another default dtype, other strides, errors dropped."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

from bc_suite.compare.outputs import Comparison
from bc_suite.findings import BcSuiteError
from bc_suite.golden import values
from bc_suite.jobs.check import Fixture
from bc_suite.readers.observation import Outcome, WorkerDied
from bc_suite.readers.replay import replay
from bc_suite.readers.workers import Torch, Worker
from bc_suite.schemas.coverage import case_name
from bc_suite.schemas.schema import Schema
from generators.authoring import crafted
from generators.cases import Case
from generators.catalogue import overloads
from quality.mutants.fates import Fate, first_failure, planted

# Wider than the corpus, so that a mutant it misses is not taken for a harmless one.
_PROBE_VALUES = {
    "dtype": ("3", "4", "6", "7", "11", "12"),
    "layout": ("0", "1", "2", "3", "4"),
    "device": ('torch.device("meta")',),
    "memory_format": ("0", "1", "2"),
}


@dataclass(frozen=True)
class OptionMutant:
    schema: Schema
    mutation: str

    @property
    def operator(self) -> str:
        return self.schema.full_name.partition("::")[2]

    def __str__(self) -> str:
        return f"{self.operator} {self.mutation}"

    def worker(self, torch: Torch) -> Worker:
        return planted(torch, "plant", operator=self.operator, mutation=self.mutation)


def _probe_values(accelerator: bool) -> dict[str, tuple[str, ...]]:
    return {**_PROBE_VALUES, "pin_memory": ("True",)} if accelerator else dict(_PROBE_VALUES)


def mutants(schema: Schema) -> list[OptionMutant]:
    fields = [field for field in _probe_values(accelerator=True) if field in schema.by_name]
    mutations = [*(f"ignore:{field}" for field in fields), "default-dtype", "strides", "drop-errors"]
    # The values of an uninitialised tensor can't be wrong.
    if not overloads.call(schema, {}).metadata_only:
        mutations.append("values")
    return [OptionMutant(schema, mutation) for mutation in mutations]


def _probes(schema: Schema, accelerator: bool) -> Iterator[Case]:
    plain = overloads.call(schema, {})
    yield plain
    for field, spellings in _probe_values(accelerator).items():
        for value in spellings if field in schema.by_name else ():
            # Alone and in company, since that can decide which overload is called.
            yield overloads.call(schema, {field: value})
            yield overloads.call(schema, {"pin_memory": "False", field: value})
    for name, given in plain.inputs.items():
        if type(given) is int or (isinstance(given, values.List) and type(given.items[0]) is int):
            yield replace(plain, inputs={**plain.inputs, name: -1 if isinstance(given, int) else values.List([-1])})


def _outcomes(worker: Worker, probes: list[Case]) -> Iterator[Outcome]:
    for probe in probes:
        with worker.torch.scratch_file() as path:
            path.write_bytes(crafted(probe))
            try:
                seen = replay(worker, path, probe.examples, graph=False, rounds=1)
            except (WorkerDied, BcSuiteError):
                yield Outcome(output="no result could be read")
            else:
                yield seen.first if seen.examples else Outcome(error=seen.load_error)


def _first_change(probes: list[Case], before: list[Outcome], after: Iterator[Outcome]) -> Case | None:
    for probe, old, new in zip(probes, before, after, strict=True):
        if (old.error is None) != (new.error is None) or any(Comparison().values("", old.output, new.output)):
            return probe
    return None


def try_mutants(torch: Torch, schema: Schema, chosen: list[OptionMutant], callers: list[Fixture]) -> list[Fate]:
    # An overload's own cases are the likeliest to catch it, so they are tried first.
    own = f"{case_name(schema)}-"
    fixtures = sorted(callers, key=lambda fixture: not f"{fixture.case}-".startswith(own))
    probes = list(_probes(schema, torch.build.accelerator is not None))
    with OptionMutant(schema, "none").worker(torch) as control:
        if failure := first_failure(control, fixtures):
            raise BcSuiteError(f"{failure.archive} fails with no regression planted in {schema.full_name}")
        before = list(_outcomes(control, probes))
    fates = []
    for mutant in chosen:
        if mutant.mutation == "ignore:pin_memory" and torch.build.accelerator is None:
            fates.append(Fate(str(mutant), "skipped", "pinned memory needs an accelerator"))
            continue
        with mutant.worker(torch) as worker:
            if failure := first_failure(worker, fixtures):
                fates.append(Fate(str(mutant), "caught", failure.archive))
            elif probe := _first_change(probes, before, _outcomes(worker, probes)):
                fates.append(Fate(str(mutant), "missed", probe.code.removeprefix("return ")))
            else:
                fates.append(Fate(str(mutant), "harmless", "no probe shows a change"))
    return fates
