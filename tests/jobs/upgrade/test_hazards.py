"""A file that matches its golden is not written while other inputs can meet a change that has no repair."""

import sys

import pytest
from msgspec import structs

from bc_suite.golden import store
from tests.helpers import crafted, ids


@pytest.fixture
def recorded_by_1_6(cli, tmp_path, monkeypatch):
    """The input has no ties, so torch 1.6 gives the same. That release is not at hand."""
    monkeypatch.setenv("BC_SUITE_CACHE", str(tmp_path / "cache"))

    def make(body):
        path = crafted(tmp_path / "old.pt", body, [("x", "Tensor")])
        assert cli("record", path, "-i", "[1.0, 3.0, 2.0]", "--python", sys.executable).code == 0
        store.save(path, structs.replace(store.load(path), torch="1.6.0"))
        return path

    return make


def test_it_is_written_only_once_the_change_is_accepted(recorded_by_1_6, cli, tmp_path):
    old, new = recorded_by_1_6("return torch.argmax(x, 0, False)"), tmp_path / "new.pt"
    refused = cli("upgrade", old, "-o", new)
    assert refused.code == 1 and not new.exists()
    assert "torch.argmax(x, 0, False)" in refused.out and "--accept tie-order" in " ".join(refused.out.split())
    assert cli("upgrade", old, "-o", new, "--accept", "random-stream").code == 1
    accepted = cli("upgrade", old, "-o", new, "--accept", "tie-order", "--format", "json")
    assert accepted.code == 0 and new.exists() and "tie-order" in ids(accepted.json["findings"], "note")


def test_a_call_that_is_never_made_is_no_hazard(recorded_by_1_6, cli, tmp_path):
    old = recorded_by_1_6("if False:\n  x = torch.argmax(x, 0, False)\nreturn x")
    done = cli("upgrade", old, "-o", tmp_path / "new.pt", "--format", "json")
    assert done.code == 0 and ids(done.json["findings"], "note") == {"calls-not-tried"}
