"""The former home of `bc_suite.script.source`."""

from bc_suite.script.source import Operator, Source, dotted, is_custom, operator_name, unmangled

__all__ = ["Operator", "Source", "dotted", "is_custom", "operator_name", "unmangled"]
