import difflib
import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from bc_suite import linediff


def patched(old, lines):
    new, done = [], 0
    for line in lines:
        if header := re.fullmatch(r"@@ -(\d+)(,\d+)? \+(\d+)(,\d+)? @@", line):
            start = int(header[1]) - (header[2] != ",0")
            new += old[done:start]
            done = start
            assert len(new) == int(header[3]) - (header[4] != ",0")
            continue
        if line[0] in " -":
            assert old[done] == line[1:]
            done += 1
        if line[0] in " +":
            new.append(line[1:])
    return new + old[done:]


texts = st.lists(st.integers(0, 40).map(str), max_size=30).flatmap(lambda lines: st.sampled_from([lines, lines * 9]))


@given(texts, texts, st.integers(0, 3))
def test_the_diff_turns_the_old_lines_into_the_new(old, new, context):
    assert patched(old, linediff.unified(old, new, context=context)) == new


def test_it_is_spelled_as_difflib_spells_it():
    old, new = list("abcdefghijklm"), list("bcdXfghijklmn")
    expected = list(difflib.unified_diff(old, new, "was", "is", lineterm="", n=1))
    assert linediff.unified(old, new, ("was", "is"), context=1) == expected
    assert linediff.unified(old, old, ("was", "is")) == []


@pytest.mark.parametrize("kinds", [7, 20_000], ids=["repeated", "unique"])
def test_long_texts_show_only_the_lines_that_changed(kinds):
    old = [str(number % kinds) for number in range(20_000)]
    new = [f"{line}!" if number % 7 == 3 else line for number, line in enumerate(old)]
    removed = [line[1:] for line in linediff.unified(old, new) if line.startswith("-")]
    assert removed == old[3::7]
