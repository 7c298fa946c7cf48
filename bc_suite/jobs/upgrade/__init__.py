"""`upgrade`: rewrite an archive so that plain torch, of another release, computes what its writer computed."""

from bc_suite.jobs.upgrade.attempt import Upgrade, attempt_upgrade, moved_to_cpu
from bc_suite.jobs.upgrade.job import dry_run, upgrade
from bc_suite.jobs.upgrade.plan import plan
from bc_suite.jobs.upgrade.report import UpgradeOptions, UpgradeReport

__all__ = [
    "Upgrade", "UpgradeOptions", "UpgradeReport", "attempt_upgrade", "dry_run", "moved_to_cpu", "plan", "upgrade",
]  # fmt: skip
