"""One folder for each job that a user asks for. A job's `__init__` is its face, and the rest is its own."""
