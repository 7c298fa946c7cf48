"""A seeded part of `make harm`."""

import random
from dataclasses import replace

from bc_suite.changes import known
from bc_suite.changes.known import floor_divide
from bc_suite.changes.site import Hit
from quality.harm import Harm, written_fixtures


def test_no_fixture_that_matches_is_spoiled(corpus, worker):
    harm = Harm()
    harm.run(random.Random(0).sample(written_fixtures(corpus), 200), worker)
    assert harm.harmed == [] and harm.kept >= 5


def test_a_harmful_repair_is_caught(corpus, worker, monkeypatch):
    doubling = replace(floor_divide.CHANGE, operators={"ones": "1.13"}, spot=lambda _: Hit(lambda call: f"{call} * 2"))
    monkeypatch.setattr(known, "changes", lambda: [doubling])
    harm = Harm()
    harm.run([corpus.folder / corpus.index.cases["ones"].fixture_of("1.6.0")], worker)
    assert len(harm.harmed) == 3
