"""`check --replacement`: does a new file, in any of three formats, compute what an old model's golden holds?"""

from bc_suite.jobs.check.replacement.job import check_replacement

__all__ = ["check_replacement"]
