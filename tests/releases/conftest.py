"""Tests that need other torch releases. BC_SUITE_RELEASES lists those that may be installed, or says `all`."""

import os
from contextlib import ExitStack

import pytest

from bc_suite import releases
from bc_suite.readers.reader import open_torch
from bc_suite.readers.settings import RunSettings

ALLOWED = os.environ.get("BC_SUITE_RELEASES", "").replace(",", " ").split()


@pytest.fixture(scope="session")
def allowed():
    """Skips the test unless these releases may be used."""

    def require(*wanted):
        if ALLOWED != ["all"] and (missing := set(map(releases.resolve, wanted)) - set(map(releases.resolve, ALLOWED))):
            pytest.skip(f"BC_SUITE_RELEASES does not list torch {', '.join(sorted(missing))}")

    return require


@pytest.fixture(scope="session")
def package_index():
    """Skips a test that downloads packages, unless releases may be installed too: `make test` works offline."""
    if not ALLOWED:
        pytest.skip("it downloads packages: run make test-releases")


@pytest.fixture(scope="session")
def release(allowed):
    """A release's torch. Only the last few stay open, as each holds its own memory."""
    opened = {}

    def get(name):
        allowed(name)
        if name not in opened:
            if len(opened) > 8:
                opened.pop(next(iter(opened)))[0].close()
            stack = ExitStack()
            opened[name] = stack, stack.enter_context(open_torch(RunSettings(torch=name, timeout=30)))
        return opened[name][1]

    yield get
    for stack, _ in opened.values():
        stack.close()
