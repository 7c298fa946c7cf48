import pytest

from bc_suite import locate as locating
from bc_suite.archive.read import Archive
from bc_suite.golden import store
from bc_suite.readers.settings import RunSettings


@pytest.fixture
def located(torch):
    """What changed for a recorded file, from `old` to the reference torch with these modules imported."""

    def run(path, *imports, old=torch, new=torch):
        with Archive.open(path) as archive:
            changed = new.shared(RunSettings(imports=imports, timeout=30))
            return locating.locate(archive, path, store.load(path), old, changed)

    return run
