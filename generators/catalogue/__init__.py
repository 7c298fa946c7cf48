"""Every case but the operators'. To add one, add an entry to the module where it belongs and run `make archives`."""

from collections import Counter

from bc_suite.findings import BcSuiteError
from bc_suite.schemas.schema import Schema
from generators.cases import Case
from generators.catalogue import breaks, constructors, errors, language, mobile, modules, overloads, upgraders


def groups(schemas: list[Schema]) -> dict[str, list[Case]]:
    """The cases by the name that `-k` knows their group by. `schemas` are the TensorOptions operators."""
    cases = {
        "constructors": list(constructors.cases()),
        "overloads": list(overloads.cases(schemas)),
        "upgraders": upgraders.CASES,
        "modules": modules.CASES,
        "language": language.CASES,
        "errors": errors.CASES,
        "mobile": list(mobile.cases()),
        "breaks": breaks.CASES,
    }
    uses = Counter(case.name.lower() for group in cases.values() for case in group)
    if twice := [name for name, count in uses.items() if count > 1]:
        raise BcSuiteError(f"the catalogue has two cases called {twice[0]}")
    return cases
