"""`make mutants`: plants regressions in a real torch, one at a time, and lists those that the corpus misses."""
