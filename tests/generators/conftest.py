import sys
from collections import defaultdict

import pytest

from bc_suite.readers import workers
from bc_suite.readers.launcher import Launcher
from tests.imported_torch import Loan


@pytest.fixture(scope="session")
def idle_by_environment():
    idle = defaultdict(list)
    yield idle
    for launchers in idle.values():
        for launcher in launchers:
            launcher.close()


@pytest.fixture(autouse=True)
def imported_generators_torch(imported_torch, idle_by_environment, monkeypatch):
    """The generators start torch twice, in environments of their own. Tests take turns with those starts too."""
    usual = workers.Launcher

    def launcher(python, environment):
        if python != sys.executable or not environment:
            return usual(python, environment)
        idle = idle_by_environment[frozenset(environment.items())]
        return Loan(idle.pop() if idle else Launcher(python, environment), idle)

    monkeypatch.setattr(workers, "Launcher", launcher)
