"""The case catalogue, and `make archives`, which freezes it into the corpus."""
