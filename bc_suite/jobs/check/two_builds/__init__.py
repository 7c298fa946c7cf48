"""`check --from`: holding one build of torch to what another gives, in place of the goldens' results."""

from bc_suite.jobs.check.two_builds.checker import BuildChecker, run_findings

__all__ = ["BuildChecker", "run_findings"]
