"""`migrate`: from a folder of models to a verified one, by recording, checking and upgrading each."""

from bc_suite.jobs.migrate.job import migrate
from bc_suite.jobs.migrate.options import MigrateOptions
from bc_suite.jobs.migrate.results import Migrated, MigrationOutcome, MigrationReport

__all__ = ["MigrateOptions", "Migrated", "MigrationOutcome", "MigrationReport", "migrate"]
