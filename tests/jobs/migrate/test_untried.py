"""A golden beside the file is not enough for a green: its release is needed too, to make each call alone."""

import pytest

from tests.helpers import as_users_file


@pytest.fixture(autouse=True)
def old_goldens_suffice():
    """Here they don't."""


@pytest.fixture
def frontend(models):
    as_users_file("1.6.0/break-stft-return-complex.pt", models, golden=True, name="m.pt")


def test_without_that_release_it_is_unverified_until_that_is_accepted(frontend, migrated, edit, out):
    row = migrated(production=None)["m.pt"]
    assert row.outcome == "unverified" and not (out / "m.pt").exists()
    assert row.next_step.startswith("bc-suite envs add 1.6.0. Or: ")

    edit("m.pt", row.next_step.rpartition(" set ")[2])
    row = migrated(production=None)["m.pt"]
    assert (row.outcome, row.conditions) == ("repaired", ["calls-not-tried accepted"])


def test_a_release_that_cannot_be_installed_is_the_cause(frontend, cli, models, out, monkeypatch):
    monkeypatch.setenv("BC_SUITE_INSTALLER", "none")
    done = cli("migrate", models, "-o", out, "--format", "json")
    (row,) = done.json["results"]
    assert (done.code, row["outcome"]) == (2, "unverified") and "unknown installer" in row["cause"]
