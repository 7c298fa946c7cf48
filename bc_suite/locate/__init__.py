"""Finding what changed between two releases, one operator call at a time. No list of known changes is consulted."""

from bc_suite.locate.location import Location
from bc_suite.locate.search import locate, obstacle
from bc_suite.locate.wording import findings

__all__ = ["Location", "findings", "locate", "obstacle"]
