"""`gate`: which stored calls does a schema change break? The real loader and lite interpreter are asked."""

from bc_suite.jobs.gate.job import gate
from bc_suite.jobs.gate.options import GateOptions, GateReport

__all__ = ["GateOptions", "GateReport", "gate"]
