"""Checks of the suite itself, too slow for `make test`: the sweep, parity, mutants and the benchmark."""
