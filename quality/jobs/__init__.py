"""Functions that run inside a worker, on Python 3.7+ and any torch."""
