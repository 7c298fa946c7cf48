"""Findings as text, JSON, JUnit, GitHub annotations and HTML. Nothing else prints."""
