"""Which releases are trusted, and in which order."""

from dataclasses import replace

import pytest

from bc_suite.jobs.migrate.trusted import Age, choose

PLAIN = Age((1, 6), (1, 12), {})
DIVIDES = Age((1, 9), (2, 0), {"floor-divide": (1, 13)})
LEGACY = Age((1, 0), (1, 0), {}, legacy=True)


@pytest.mark.parametrize(
    ("age", "installed", "install", "turns"),
    [
        (PLAIN, [], True, ["1.6.0", "1.12.1"]),
        (PLAIN, ["1.4.0", "1.8.1", "1.12.1", "2.5.1"], True, ["1.8.1", "1.12.1", "2.5.1"]),
        (DIVIDES, ["2.0.1"], True, ["1.9.1", "2.0.1"]),
        (DIVIDES, ["2.5.1"], False, []),
        (LEGACY, ["1.6.0", "1.12.1"], True, ["1.0.1", "1.6.0"]),
        (LEGACY, ["1.6.0", "1.12.1"], False, ["1.6.0"]),
        (replace(LEGACY, changes={"type-promotion": (1, 3)}), ["1.6.0"], False, []),
        (replace(LEGACY, changes={"type-promotion": (1, 3)}, remote=["type-promotion"]), ["1.6.0"], False, ["1.6.0"]),
        (PLAIN, [], False, []),
        (Age((2, 16), (99, 0), {}), [], True, ["2.16.0"]),
    ],
)
def test_the_releases_tried_for_one_file(age, installed, install, turns):
    assert choose({"m": age}, installed, "2.16.0", install=install) == {"m": turns}


def test_one_download_serves_every_file_that_it_can():
    ages = {"a": PLAIN, "b": DIVIDES, "c": Age((1, 12), (2, 0), {}), "d": Age((1, 3), (1, 4), {})}
    firsts = {name: turns[0] for name, turns in choose(ages, [], "2.16.0", install=True).items()}
    assert firsts == {"a": "1.12.1", "b": "1.12.1", "c": "1.12.1", "d": "1.3.1"}
