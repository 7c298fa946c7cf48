"""Mutants of the TensorOptions operators: a field ignored, another default dtype, other strides, errors dropped."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

from bc_suite.compare.outputs import Comparison
from bc_suite.findings import BcSuiteError
from bc_suite.golden import snapshot, values
from bc_suite.jobs.check import Fixture
from bc_suite.readers.observation import Outcome, WorkerDied
from bc_suite.readers.replay import replay
from bc_suite.readers.stand_in import NoStandIn, StandIn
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
# Each mutation of pinning, with the value that an archive must give the field to be changed by it, if there is one.
_PINNING = {"ignore:pin_memory": "True", "false-as-true:pin_memory": "False", "always:pin_memory": None}


@dataclass(frozen=True)
class OptionMutant:
    schema: Schema
    mutation: str

    @property
    def operator(self) -> str:
        return self.schema.full_name.partition("::")[2]

    @property
    def is_of_pinning(self) -> bool:
        return self.mutation in _PINNING

    def __str__(self) -> str:
        return f"{self.operator} {self.mutation}"

    def worker(self, torch: Torch) -> Worker:
        return planted(torch, "plant", operator=self.operator, mutation=self.mutation)


def mutants(schema: Schema) -> list[OptionMutant]:
    mutations = [f"ignore:{field}" for field in _PROBE_VALUES if field in schema.by_name]
    if "pin_memory" in schema.by_name:
        mutations += _PINNING
    mutations += ["default-dtype", "strides", "drop-errors"]
    # The values of an uninitialised tensor can't be wrong.
    if not overloads.call(schema, {}).metadata_only:
        mutations.append("values")
    return [OptionMutant(schema, mutation) for mutation in mutations]


def _with_each_integer_as(number: int, case: Case) -> Iterator[Case]:
    for name, given in case.inputs.items():
        if type(given) is int:
            yield replace(case, inputs={**case.inputs, name: number})
        elif isinstance(given, values.List) and type(given.items[0]) is int:
            yield replace(case, inputs={**case.inputs, name: values.List([number])})


def _probes(schema: Schema) -> Iterator[Case]:
    plain = overloads.call(schema, {})
    yield plain
    for field, spellings in _PROBE_VALUES.items():
        if field not in schema.by_name:
            continue
        for value in spellings:
            # Alone and in company, since that can decide which overload is called.
            yield overloads.call(schema, {field: value})
            yield overloads.call(schema, {"pin_memory": "False", field: value})
    yield from _with_each_integer_as(-1, plain)


def _pinning_probes(schema: Schema) -> Iterator[Case]:
    """Whether an operator pins can depend on its sizes and its dtype."""
    for pinning in ({}, {"pin_memory": "False"}, {"pin_memory": "True"}):
        case = overloads.call(schema, pinning)
        yield case
        yield from _with_each_integer_as(1, case)
        for dtype in _PROBE_VALUES["dtype"]:
            yield overloads.call(schema, {**pinning, "dtype": dtype})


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


def _first_change(probes: list[Case], before: Iterator[Outcome], after: Iterator[Outcome]) -> Case | None:
    for probe, old, new in zip(probes, before, after, strict=True):
        if (old.error is None) != (new.error is None) or any(Comparison().values("", old.output, new.output)):
            return probe
    return None


def _with_accelerator(worker: Worker) -> Worker | NoStandIn:
    return worker if worker.torch.build.accelerator else StandIn().beside(worker)


def _probed(mutant: OptionMutant, torch: Torch) -> Fate:
    """The fate of one that no fixture caught."""
    probes = list(_pinning_probes(mutant.schema) if mutant.is_of_pinning else _probes(mutant.schema))
    with OptionMutant(mutant.schema, "none").worker(torch) as control, mutant.worker(torch) as mutated:
        runners = [_with_accelerator(worker) if mutant.is_of_pinning else worker for worker in (control, mutated)]
        before, after = (_outcomes(runner, probes) for runner in runners if isinstance(runner, Worker))
        probe = _first_change(probes, before, after)
    if probe:
        return Fate(str(mutant), "missed", probe.code.removeprefix("return "))
    return Fate(str(mutant), "harmless", "no probe shows a change")


def _gives_pin_memory(fixture: Fixture, value: str) -> bool:
    return f"pin_memory={value}" in (snapshot.load(fixture.path).graph or "")


def _try_pinning(mutant: OptionMutant, torch: Torch, fixtures: list[Fixture]) -> Fate:
    value = _PINNING[mutant.mutation]
    with mutant.worker(torch) as worker:
        runner = _with_accelerator(worker)
        if isinstance(runner, NoStandIn):
            return Fate(str(mutant), "skipped", f"there is no GPU, and {runner.reason}")
        spelling = [fixture for fixture in fixtures if value is None or _gives_pin_memory(fixture, value)]
        bystander = first_failure(worker, [fixture for fixture in fixtures if fixture not in spelling])
        failure = first_failure(worker, spelling)
    if bystander:
        return Fate(str(mutant), "missed", f"{bystander.archive} fails, and it does not spell pin_memory={value}")
    return Fate(str(mutant), "caught", failure.archive) if failure else _probed(mutant, torch)


def _try_other(mutant: OptionMutant, torch: Torch, fixtures: list[Fixture]) -> Fate:
    # A mutant that copies its result unpins it too, and must not be caught for that.
    unpinned = [fixture for fixture in fixtures if not (fixture.twin and fixture.twin.kind == "pinned")]
    with mutant.worker(torch) as worker:
        failure = first_failure(worker, unpinned)
    return Fate(str(mutant), "caught", failure.archive) if failure else _probed(mutant, torch)


def try_mutants(torch: Torch, schema: Schema, chosen: list[OptionMutant], callers: list[Fixture]) -> list[Fate]:
    # An overload's own cases are the likeliest to catch it, so they are tried first.
    own = f"{case_name(schema)}-"
    fixtures = sorted(callers, key=lambda fixture: not f"{fixture.case}-".startswith(own))
    with OptionMutant(schema, "none").worker(torch) as control:
        failure = first_failure(control, fixtures)
    if failure:
        raise BcSuiteError(f"{failure.archive} fails with no regression planted in {schema.full_name}")
    fates = []
    for mutant in chosen:
        attempt = _try_pinning if mutant.is_of_pinning else _try_other
        fates.append(attempt(mutant, torch, fixtures))
    return fates
