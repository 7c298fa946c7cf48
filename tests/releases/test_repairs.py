"""Each repair against the release that it imitates, on varied calls, shapes and dtypes."""

import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st

from bc_suite.changes import known
from bc_suite.changes.change import CallChange
from bc_suite.findings import BcSuiteError
from bc_suite.golden.record import ROUNDS
from bc_suite.readers.workers import Worker
from quality import trials
from tests.helpers import saved
from tests.releases.programs import PROGRAMS
from tests.upgrading import UNREPAIRABLE

# Today's reference still has these, so only the newest release shows what the repair is for.
BROKEN_ONLY_LATER = {"qr", "cholesky", "arange-fraction", "bfloat16-complex"}


def test_every_repair_has_a_program():
    # Changes in gradients are tried in test_gradients.py.
    repairs = {
        change.id for change in known.changes() if isinstance(change, CallChange) and change.effect != "gradient"
    } - UNREPAIRABLE
    assert {name.split()[0] for name in PROGRAMS} >= repairs


@pytest.mark.parametrize("name", PROGRAMS)
def test_the_upgraded_archive_gives_what_its_writer_gave(name, release, torch, tmp_path):
    writer, calls, inputs = PROGRAMS[name]
    today = release("2.16.0") if name in BROKEN_ONLY_LATER else torch
    needed = []
    with Worker(release(writer)) as old, Worker(today) as reader:

        @settings(max_examples=40)
        @given(calls, inputs, st.sampled_from(["script", "trace"]))
        def agrees(call, values, how):
            try:
                path = saved(
                    old, tmp_path / "model.pt", call if "class Model" in call else f"return {call}", values, how=how
                )
            except BcSuiteError:
                assume(False)
            (example,) = trials.accepted(old, path, [list(values.values())])
            assume(example)
            with trials.upgraded(reader, path, meaning=writer) as new:
                assert trials.differences(reader, new or path, [example], rounds=ROUNDS) == [[]]
            needed.append(any(trials.differences(reader, path, [example])))

        agrees()
    assert len(needed) >= 10 and any(needed), "the programs must include some that are broken without the repair"
