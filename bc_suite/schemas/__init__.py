"""Operator schemas, their differences, and the calls that witness them."""
