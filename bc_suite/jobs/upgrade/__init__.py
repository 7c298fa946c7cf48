"""`upgrade`: rewrite an archive so that plain torch, of another release, computes what its writer computed."""

from bc_suite.jobs.upgrade.job import dry_run, upgrade, write_on_cpu
from bc_suite.jobs.upgrade.report import UpgradeOptions, UpgradeReport

__all__ = ["UpgradeOptions", "UpgradeReport", "dry_run", "upgrade", "write_on_cpu"]
