"""Finding what changed between two releases, one operator call at a time. No list of known changes is consulted."""

from bc_suite.locate.location import Location
from bc_suite.locate.search import locate, obstacle
from bc_suite.locate.wording import CallFinding, findings

__all__ = ["CallFinding", "Location", "findings", "locate", "obstacle"]
