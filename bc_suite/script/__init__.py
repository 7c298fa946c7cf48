"""Archived code: its types, and editing it."""
