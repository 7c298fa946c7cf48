"""Known breaks in `check`: holding an archive to its known result, freezing that, and saying how to accept a break."""

from bc_suite.jobs.check.known.accepting import Acceptance, Selection, acceptance, can_be_declared
from bc_suite.jobs.check.known.freezing import Freezer
from bc_suite.jobs.check.known.holding import Holding
from bc_suite.jobs.check.known.spelling import misspelt_files, refuse_misspelt_cases

__all__ = [
    "Acceptance", "Freezer", "Holding", "Selection", "acceptance", "can_be_declared", "misspelt_files",
    "refuse_misspelt_cases",
]  # fmt: skip
