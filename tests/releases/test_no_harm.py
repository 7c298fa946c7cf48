"""A seeded part of `make sweep`: no call that is right before `upgrade` is wrong after it."""

import random
import re

import pytest

from bc_suite.readers.workers import Worker
from quality import sweep

# Calls that some repair rewrites, whatever their operands turn out to be.
REWRITTEN = re.compile(r"clamp|remainder|fmod|pow|div|shift|mask|\.to\(|clone|interpolate|cosine|kl_div|where|[/%]")


@pytest.mark.parametrize("writer", ["1.0.1", "1.6.0", "1.10.2"])
def test_upgrade_spoils_no_call_that_was_right(writer, release, torch):
    chosen = random.Random(writer).sample([each for each in sweep.all_trials() if REWRITTEN.search(each.code)], 50)
    tally = sweep.Tally(only_rewritten=True)
    with Worker(release(writer)) as old, Worker(torch) as reader:
        tally.run(chosen, old, reader)
    assert tally.harmed == {}
    assert tally.rewritten >= 10 and tally.calls_kept >= 50
