"""Plants regressions in a real torch, one at a time, and lists those that the corpus misses.

Every TensorOptions overload gets each mutation of its fields. One seeded sample of all operators gets narrow faults,
such as for one dtype or size, and another gets wrong values or a wrong gradient in every call.
"""

from collections import Counter

import click

from bc_suite.cli import common
from bc_suite.findings import EXIT_INCOMPATIBLE, EXIT_OK, BcSuiteError, Progress, Step
from bc_suite.jobs.check import Fixture, select
from bc_suite.keywords import Matcher, matcher
from bc_suite.readers.pool import spread
from bc_suite.readers.reader import open_torch
from bc_suite.readers.settings import RunSettings
from bc_suite.readers.workers import Torch, Worker
from bc_suite.report import terminal
from bc_suite.schemas.live import take
from bc_suite.schemas.schema import Schema
from generators.operators.planning import Planner
from quality.mutants import narrow, operators, options
from quality.mutants.fates import Fate, fixtures_by_operator


def _of_options(torch: Torch, matches: Matcher, progress: Progress) -> list[Fate]:
    with Worker(torch) as worker:
        schemas = take(worker, with_yaml=False).options()
    mutants = {
        schema: [mutant for mutant in options.mutants(schema) if matches(str(mutant), ["options"])]
        for schema in schemas
    }
    chosen = [schema for schema in schemas if mutants[schema]]
    callers = fixtures_by_operator() if chosen else {}

    def work(worker: Worker, schema: Schema) -> list[Fate]:
        return options.try_mutants(torch, schema, mutants[schema], callers.get(schema.operator, []))

    results = spread(torch, work, chosen, on_done=lambda done, _: progress(Step("TensorOptions", done, len(chosen))))
    return [fate for fates in results for fate in fates]


def _of_operators(worker: Worker, mutants: list[operators.OperatorMutant], progress: Progress) -> list[Fate]:
    planner, callers = Planner(worker), fixtures_by_operator() if mutants else {}
    fates = []
    for done, mutant in enumerate(mutants, 1):
        fates.append(operators.try_mutant(planner, mutant, callers.get(mutant.operator, [])))
        progress(Step("operators", done, len(mutants)))
    return fates


def _of_narrow(worker: Worker, mutants: list[narrow.NarrowMutant], progress: Progress) -> list[Fate]:
    planner, fixtures = Planner(worker), [subject for subject in select([]) if isinstance(subject, Fixture)]
    fates = []
    for done, mutant in enumerate(mutants, 1):
        fates.append(narrow.try_mutant(planner, mutant, fixtures))
        progress(Step("narrow", done, len(mutants)))
    return fates


def _summary(title: str, fates: list[Fate]) -> list[str]:
    tally = Counter(fate.kind for fate in fates)
    changing = tally["caught"] + tally["missed"]
    share = f" ({tally['caught'] / changing:.1%})" if changing else ""
    lines = [
        f"{title}: {len(fates) - tally['skipped']} regressions planted; {changing} change behaviour, "
        f"of which {tally['caught']} were caught{share} and {tally['missed']} missed"
    ]
    reasons = Counter((fate.kind, fate.proof) for fate in fates if fate.kind in ("harmless", "skipped"))
    return lines + [f"  {times} {kind}: {reason}" for (kind, reason), times in reasons.most_common()]


@click.command(help=__doc__)
@common.torch_options
@click.option("-k", "keyword", metavar="EXPR", help="Only mutants that match: a name, a mutation or a group.")
@click.option("--sample", type=click.IntRange(0), default=500, show_default=True, help="How many mutants to draw.")
@click.option("--seed", type=int, default=0, show_default=True, help="The seed of that draw.")
@click.option("--one-overload", is_flag=True, help="Change one overload of each drawn operator, and not all.")
@common.verbose_option
@common.guarded
@common.with_settings
def main(keyword: str | None, sample: int, seed: int, one_overload: bool, verbose: bool, settings: RunSettings) -> int:
    matches = matcher(keyword)
    with terminal.progress() as progress, open_torch(settings, progress) as torch, Worker(torch) as worker:
        drawn = operators.draw(worker, sample, seed, one_overload=one_overload)
        chosen = [mutant for mutant in drawn if matches(str(mutant), ["sampled"])]
        narrowly = narrow.draw(narrow.census(torch), sample, seed) if sample else []
        narrowly = [mutant for mutant in narrowly if matches(str(mutant), ["narrow"])]
        groups = {
            f"narrow, seed {seed}": _of_narrow(worker, narrowly, progress),
            "TensorOptions": _of_options(torch, matches, progress),
            f"all operators, seed {seed}": _of_operators(worker, chosen, progress),
        }
    fates = [fate for group in groups.values() for fate in group]
    if not fates:
        raise BcSuiteError(f"-k {keyword!r} matches no mutant")
    shown = [fate for fate in fates if verbose or fate.kind == "missed"]
    terminal.show(f"{fate.kind.upper():9}{fate.mutant}: {fate.proof}" for fate in shown)
    for title, group in groups.items():
        terminal.show(_summary(f"torch {torch.build.version}, {title}", group) if group else [])
    return EXIT_INCOMPATIBLE if any(fate.kind == "missed" for fate in fates) else EXIT_OK


if __name__ == "__main__":
    main()
