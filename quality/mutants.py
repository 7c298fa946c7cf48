"""`make mutants`: plants regressions in a real torch, one at a time, and lists those that the corpus misses."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path

import click
from msgspec import structs

from bc_suite.cli import common
from bc_suite.compare.outputs import Comparison
from bc_suite.findings import EXIT_INCOMPATIBLE, EXIT_OK, BcSuiteError, Step
from bc_suite.golden import store, values
from bc_suite.jobs.check import Fixture
from bc_suite.jobs.check.checker import Checker
from bc_suite.jobs.check.subjects import select
from bc_suite.keywords import matcher
from bc_suite.readers.observation import Outcome, WorkerDied
from bc_suite.readers.pool import spread
from bc_suite.readers.reader import open_torch
from bc_suite.readers.replay import replay
from bc_suite.readers.requests import Job
from bc_suite.readers.settings import RunSettings
from bc_suite.readers.workers import Torch, Worker
from bc_suite.report import terminal
from bc_suite.schemas.live import take
from bc_suite.schemas.schema import Schema
from generators.authoring import crafted
from generators.cases import Case
from generators.catalogue import overloads

_PLANT = str(Path(__file__).parent / "jobs" / "mutate.py")
# Wider than the corpus, so that a mutant it misses is not taken for a harmless one.
_PROBE_VALUES = {
    "dtype": ("3", "4", "6", "7", "11", "12"), "layout": ("0", "1", "2", "3", "4"), "device": ('torch.device("meta")',),
    "memory_format": ("0", "1", "2"),
}  # fmt: skip


@dataclass(frozen=True)
class Mutant:
    schema: Schema
    mutation: str

    @property
    def operator(self) -> str:
        return self.schema.full_name.partition("::")[2]

    def __str__(self) -> str:
        return f"{self.operator} {self.mutation}"

    def worker(self, torch: Torch) -> Worker:
        job = Job(_PLANT, "plant", {"operator": self.operator, "mutation": self.mutation})
        return Worker(torch, structs.replace(torch.setup, jobs=(job,)))


def _mutants(schema: Schema, accelerator: bool) -> list[Mutant]:
    fields = [field for field in (*_PROBE_VALUES, *["pin_memory"] * accelerator) if field in schema.by_name]
    mutations = [*(f"ignore:{field}" for field in fields), "default-dtype", "strides", "drop-errors"]
    # The values of an uninitialised tensor can't be wrong.
    mutations += [] if overloads.call(schema, {}).metadata_only else ["values"]
    return [Mutant(schema, each) for each in mutations]


def _probes(schema: Schema, accelerator: bool) -> Iterator[Case]:
    plain = overloads.call(schema, {})
    yield plain
    for field, spellings in (_PROBE_VALUES | ({"pin_memory": ("True",)} if accelerator else {})).items():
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


def _try_operator(
    worker: Worker, schema: Schema, mutants: list[Mutant], fixtures: list[Fixture]
) -> list[tuple[Mutant, str, str]]:
    """Each mutant with its fate: caught, missed or harmless; and the fixture or probe that shows it."""
    torch = worker.torch
    probes = list(_probes(schema, torch.build.accelerator is not None))
    with Mutant(schema, "none").worker(torch) as control:
        checker = Checker()
        if failing := [each.name for each in fixtures if checker.check(control, each).verdict == "fail"]:
            raise BcSuiteError(
                f"{failing[0]} fails with no regression planted in {schema.full_name}, so nothing can be concluded"
            )
        before = list(_outcomes(control, probes))
    fates = []
    for mutant in mutants:
        with mutant.worker(torch) as planted:
            checker = Checker()
            if catcher := next((each for each in fixtures if checker.check(planted, each).verdict == "fail"), None):
                fates.append((mutant, "caught", catcher.name))
            elif probe := _first_change(probes, before, _outcomes(planted, probes)):
                fates.append((mutant, "missed", probe.code.removeprefix("return ")))
            else:
                fates.append((mutant, "harmless", f"none of {len(probes)} probes shows a change"))
    return fates


@click.command(help=__doc__)
@common.torch_options
@click.option("-k", "keyword", metavar="EXPR", help="Only mutants whose operator or mutation matches.")
@common.verbose_option
@common.guarded
@common.with_settings
def main(keyword: str | None, verbose: bool, settings: RunSettings) -> int:
    with terminal.progress() as progress, open_torch(settings, progress) as torch:
        with Worker(torch) as worker:
            schemas = take(worker, with_yaml=False).options()
        matches, accelerator = matcher(keyword), torch.build.accelerator is not None
        chosen = {s: found for s in schemas if (found := [m for m in _mutants(s, accelerator) if matches(str(m))])}
        if not chosen:
            raise BcSuiteError(f"-k {keyword!r} matches no mutant")
        graphs = [(each, store.graph_path(each.path).read_text()) for each in select([]) if isinstance(each, Fixture)]

        def work(worker: Worker, schema: Schema) -> list[tuple[Mutant, str, str]]:
            fixtures = [each for each, graph in graphs if f"{schema.operator}(" in graph]
            # An overload's own cases are the likeliest to catch it, so they are tried first.
            fixtures.sort(key=lambda each: not f"{each.case}-".startswith(f"{overloads.case_name(schema)}-"))
            return _try_operator(worker, schema, chosen[schema], fixtures)

        results = spread(
            torch, work, list(chosen), on_done=lambda done, _: progress(Step("operators", done, len(chosen)))
        )
    fates = [fate for result in results for fate in result]
    terminal.show(f"{fate.upper():9}{mutant}: {proof}" for mutant, fate, proof in fates if verbose or fate == "missed")
    tally = Counter(fate for _, fate, _ in fates)
    terminal.show([
        f"torch {torch.build.version}: {len(fates)} regressions planted in {len(chosen)} operators: "
        f"{tally['caught']} caught, "
        f"{tally['missed']} missed, {tally['harmless']} with no effect on behaviour"
    ])  # fmt: skip
    return EXIT_INCOMPATIBLE if tally["missed"] else EXIT_OK


if __name__ == "__main__":
    main()
