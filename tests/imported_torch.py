"""Importing torch takes seconds, so the commands that tests run in this process take turns with the same imports.

Each still gets workers of its own, forked from a process that never computes. Two that are open at once never share.
"""

import os
import sys

from bc_suite.readers.launcher import Launcher


def _surroundings():
    """What a launcher keeps from the moment that it starts."""
    return os.getcwd(), {name: value for name, value in os.environ.items() if name.startswith("PYTHON")}


class Loan:
    def __init__(self, launcher, idle):
        self._launcher, self._idle = launcher, idle
        self.fork, self.end = launcher.fork, launcher.end

    def close(self):
        if self._launcher:
            self._idle.append(self._launcher)
        self._launcher = None


class Lender:
    def __init__(self, python=sys.executable):
        self._python = python
        self._idle = []
        self._surroundings = _surroundings()

    def launcher(self, python, environment):
        if python != self._python or environment or _surroundings() != self._surroundings:
            return Launcher(python, environment)
        return Loan(self._idle.pop() if self._idle else Launcher(python, environment), self._idle)

    def close(self):
        for launcher in self._idle:
            launcher.close()
