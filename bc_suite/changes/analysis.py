"""The inputs that `diagnose` can be told of."""

from bc_suite.model.analysis import KnownInput

__all__ = ["KnownInput"]
