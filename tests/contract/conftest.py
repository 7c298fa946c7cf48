import functools
import os
import shutil
import subprocess
import sys

import pytest

from tests.contract.surface import HERE


@pytest.fixture(scope="session")
def stored(tmp_path_factory):
    """A copy of the stored files, since some commands write."""
    folder = shutil.copytree(HERE / "stored", tmp_path_factory.mktemp("contract") / "stored")
    spare = folder / "8dcc579/spare"
    spare.mkdir()
    shutil.copy(folder / "8dcc579/models/counter.pt", spare)  # Without its golden, for `record`.
    return folder


@pytest.fixture(scope="session")
def run(stored):
    """Runs a command line among a release's stored files, once however many tests ask."""

    @functools.cache
    def run(release, line):
        command = [sys.executable, "-m", "bc_suite", *line.replace("PYTHON", sys.executable).split()]
        environment = os.environ | {"BC_SUITE_CACHE": str(stored / "cache")}
        return subprocess.run(
            command, cwd=stored / release, env=environment, capture_output=True, text=True, check=False
        )

    return run
