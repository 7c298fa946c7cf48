"""Archived code: parsing it, working out what its values can be, and editing it. It is never run."""
