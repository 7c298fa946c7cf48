"""`locate`: naming the calls of an archive that changed since the release that recorded its golden."""

from bc_suite.jobs.locate.job import LocateOptions, LocateReport, locate, write_repros

__all__ = ["LocateOptions", "LocateReport", "locate", "write_repros"]
