"""`inspect`: what an archive holds, read without torch."""

from bc_suite.jobs.inspect.description import describe
from bc_suite.jobs.inspect.inspection import BytecodeInfo, FolderInspection, Inspection, ReleaseRange, Unreadable
from bc_suite.jobs.inspect.job import code, inspect, inspect_folder

__all__ = [
    "BytecodeInfo",
    "FolderInspection",
    "Inspection",
    "ReleaseRange",
    "Unreadable",
    "code",
    "describe",
    "inspect",
    "inspect_folder",
]
