"""`diff`: what differs between two archives in calls, code, structure and weights."""

from bc_suite.jobs.diff.job import diff

__all__ = ["diff"]
