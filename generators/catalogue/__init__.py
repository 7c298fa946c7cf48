"""Every case but the operators'. To add one, add an entry to the module where it belongs and run `make archives`."""

from collections import Counter

from bc_suite.findings import BcSuiteError
from bc_suite.golden.corpus import Corpus
from bc_suite.schemas import snapshots
from generators.cases import Case
from generators.catalogue import (
    autodiff,
    breaks,
    builtins,
    constructors,
    errors,
    extra_files,
    freezing,
    language,
    mobile,
    modules,
    optimiser,
    overloads,
    pinning,
    promises,
    refusals,
    unset,
    upgraders,
)


def groups(corpus: Corpus) -> dict[str, list[Case]]:
    """The cases by the name that `-k` knows their group by. Some are made from the corpus's baseline and fields."""
    schemas = [schema for schema in snapshots.baseline(None, corpus).options() if schema.namespace == "aten"]
    cases: dict[str, list[Case]] = {
        "constructors": list(constructors.cases()),
        "overloads": [*overloads.cases(schemas, overloads.spellings_in(corpus)), *pinning.cases(schemas)],
        "upgraders": upgraders.CASES,
        "modules": modules.CASES,
        "language": language.CASES,
        "builtins": list(builtins.CASES),
        "promises": [*promises.CASES, *unset.CASES],
        "optimiser": [*optimiser.CASES, *autodiff.CASES],
        "freezing": freezing.CASES,
        "extra-files": extra_files.CASES,
        "errors": errors.CASES,
        "refusals": list(refusals.CASES),
        "mobile": list(mobile.cases()),
        "breaks": breaks.CASES,
    }
    uses = Counter(case.name.lower() for group in cases.values() for case in group)
    if twice := [name for name, count in uses.items() if count > 1]:
        raise BcSuiteError(f"the catalogue has two cases called {twice[0]}")
    return cases
