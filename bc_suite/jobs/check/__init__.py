"""`check`: do archives still load, and give the same graphs and outputs?"""

from bc_suite.jobs.check.checker import Checker
from bc_suite.jobs.check.coverage import Gap
from bc_suite.jobs.check.job import check, check_subjects, check_verified, compare_builds
from bc_suite.jobs.check.known import Acceptance
from bc_suite.jobs.check.locating import OldTorches, can_locate, locate_command, located_causes, torch_flags
from bc_suite.jobs.check.options import CheckOptions
from bc_suite.jobs.check.results import CheckReport, Result
from bc_suite.jobs.check.subjects import Fixture, Subject, UserFile, matching, select

__all__ = [
    "Acceptance", "CheckOptions", "CheckReport", "Checker", "Fixture", "Gap", "OldTorches", "Result", "Subject",
    "UserFile", "can_locate", "check", "check_subjects", "check_verified", "compare_builds", "locate_command",
    "located_causes", "matching", "select", "torch_flags",
]  # fmt: skip
