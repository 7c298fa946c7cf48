import json
import os
import shutil
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path

import pytest
from click.testing import CliRunner
from hypothesis import HealthCheck, settings

from bc_suite.cli import main
from bc_suite.golden import store
from bc_suite.golden.corpus import Corpus, Index, bundled
from bc_suite.keywords import matcher
from bc_suite.readers import workers
from bc_suite.readers.reader import open_torch
from bc_suite.readers.workers import Worker
from tests.imported_torch import Lender

settings.register_profile(
    "seeded", derandomize=True, database=None, deadline=None, max_examples=100, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")


@dataclass
class Run:
    code: int
    out: str
    err: str

    @property
    def json(self):
        return json.loads(self.out)

    @property
    def results(self):
        return {result["archive"]: result for result in self.json["results"]}


@pytest.fixture
def cli():
    """Runs the command line in this process. A traceback fails the test."""

    def run(*arguments):
        result = CliRunner().invoke(main, list(map(str, arguments)), catch_exceptions=False)
        return Run(result.exit_code, result.stdout, result.stderr)

    return run


@pytest.fixture(scope="session")
def lender():
    with closing(Lender()) as opened:
        yield opened


@pytest.fixture(autouse=True)
def imported_torch(request, lender, monkeypatch):
    if not request.node.get_closest_marker("own_torch"):
        monkeypatch.setattr(workers, "Launcher", lender.launcher)


@pytest.fixture(scope="session")
def torch():
    with open_torch() as opened:
        yield opened


@pytest.fixture
def worker(torch):
    with Worker(torch) as fresh:
        yield fresh


@pytest.fixture(scope="session")
def corpus():
    return Corpus.open()


@pytest.fixture(scope="session")
def samples():
    if not os.environ.get("BC_SUITE_SAMPLES"):
        pytest.skip("BC_SUITE_SAMPLES does not name a folder of real archives")
    return Path(os.environ["BC_SUITE_SAMPLES"])


@pytest.fixture
def small_corpus(tmp_path, corpus):
    """A copy of the cases whose names match a -k expression."""

    def copy(keyword):
        folder, matches = tmp_path / "corpus", matcher(keyword)
        cases = {name: entry for name, entry in corpus.index.cases.items() if matches(f"<{name}>")}
        for name in (name for entry in cases.values() for name in entry.fixtures):
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            for path in (bundled() / name, store.golden_path(bundled() / name), store.graph_path(bundled() / name)):
                shutil.copy(path, (folder / name).parent)
        for path in bundled().glob("known-breaks.*"):
            shutil.copy(path, folder)
        Corpus(folder, Index(1, cases=cases)).save()
        return folder

    return copy
