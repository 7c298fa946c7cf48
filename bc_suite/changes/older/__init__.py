"""A file that is newer than its reader: saying what the reader lacks, and doing without it."""

from bc_suite.changes.older.downgrade import downgrade, is_needed
from bc_suite.changes.older.needs import loaders, too_old

__all__ = ["downgrade", "is_needed", "loaders", "too_old"]
