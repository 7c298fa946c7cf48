"""Drawn inputs: the rule is part of the golden's format."""

import random

import pytest

from bc_suite.findings import BcSuiteError
from bc_suite.golden import packing, store
from bc_suite.golden.drawing import Draw, shuffled
from bc_suite.golden.values import drawn
from tests.helpers import as_users_file


@pytest.mark.parametrize("count", [0, 1, 1000, 1024, 300_000])
def test_the_shuffle_is_the_one_that_the_standard_library_gives(count):
    draw = random.Random(3).random
    assert shuffled(count, 3).tolist() == sorted(range(count), key=lambda _: draw())


@pytest.mark.parametrize(
    ("draw", "dtype", "expected"),
    [
        (Draw(span=(0, 8)), "float32", [7, 5, 3, 1]),
        (Draw(span=(0, 4)), "int8", [3, 2, 1, 0]),
        (Draw(span=(0, 0.1)), "bfloat16", [0.0625, 0.0625, 0.03125, 0]),
        (Draw(among=(2**62 + 1, 5)), "int64", [5, 2**62 + 1, 5, 2**62 + 1]),
        (Draw(among=(0.5,)), "complex64", [0.5 + 0.5j] * 4),
    ],
)
def test_a_rule_gives_these_elements(draw, dtype, expected):
    assert drawn(draw, dtype, [4]).array().tolist() == expected


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ('"shape":[66001],"drawn"', '"shape":[66001000000],"drawn"', "the limit is"),
        ('"sums":[', '"sums":[0,', "sums in the digest"),
    ],
)
def test_a_golden_with_a_bad_rule_or_digest_is_refused(old, new, cause, corpus, tmp_path):
    path = as_users_file(corpus.folder / "2.13.0/op-sigmoid-paths.pt", tmp_path, golden=True)
    text = packing.unpacked(store.golden_path(path).read_text())
    store.golden_path(path).write_text(text.replace(old, new))
    with pytest.raises(BcSuiteError, match=cause):
        store.load(path)
