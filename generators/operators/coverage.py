"""Which public operators the stored graphs call, and why each of the others is not among them."""

import re
from collections.abc import Iterable
from pathlib import Path

from bc_suite.golden import store
from bc_suite.golden.corpus import Corpus
from generators.operators import exemptions
from generators.operators.planning import case_name

_CALL = re.compile(r"^[^#\n]*?(\w+::\w+)[(\[]", re.MULTILINE)
ALIAS = "it has a case, whose call TorchScript compiles to another operator or to nothing"


def called_by(fixture: Path) -> set[str]:
    return set(_CALL.findall(store.graph_path(fixture).read_text()))


def uncalled(corpus: Corpus, operators: Iterable[str]) -> dict[str, str | None]:
    """Those of `operators` that no stored graph calls, each with its reason if it has one."""
    fixtures = [corpus.folder / name for entry in corpus.index.cases.values() for name in entry.fixtures]
    called = set().union(*map(called_by, fixtures))
    reasons = {}
    for operator in sorted(set(operators) - called):
        own = corpus.index.cases.get(case_name(operator))
        reasons[operator] = ALIAS if own and own.fixtures else exemptions.reason(operator)
    return reasons
