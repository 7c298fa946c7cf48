"""What a maintainer needs of a fixture that fails: which calls do, and a script that shows it with only torch."""

from bc_suite.jobs.check.repro.failures import Failures, for_loader

__all__ = ["Failures", "for_loader"]
