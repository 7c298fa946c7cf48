"""Recorded values, canonical graphs and the corpus index: their types and file formats."""
