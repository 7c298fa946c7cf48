"""Judging an archive's calls without running it: each is made alone under two releases, on provoking operands.

It therefore doesn't matter whether any input reaches a call. No list of known changes is consulted.
"""

from bc_suite.locate.provoked.search import Provoked, Verdicts, provoke

__all__ = ["Provoked", "Verdicts", "provoke"]
