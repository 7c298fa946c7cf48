"""Every case. To add one, add an entry to the module where it belongs and run `make archives`."""

from collections import Counter

from bc_suite.findings import BcSuiteError
from bc_suite.schemas.schema import Schema
from generators.cases import Case
from generators.catalogue import breaks, constructors, errors, modules, overloads, upgraders


def cases(schemas: list[Schema]) -> list[Case]:
    """`schemas` are the TensorOptions operators to make twins for."""
    found = [
        *constructors.cases(),
        *overloads.cases(schemas),
        *upgraders.CASES,
        *modules.CASES,
        *errors.CASES,
        *breaks.CASES,
    ]
    if twice := [name for name, uses in Counter(case.name.lower() for case in found).items() if uses > 1]:
        raise BcSuiteError(f"the catalogue has two cases called {twice[0]}")
    return found
