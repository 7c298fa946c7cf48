"""Unified diffs in near-linear time. difflib alone is quadratic on long code whose lines look alike."""

from bisect import bisect_left
from collections import Counter, defaultdict, deque
from collections.abc import Iterator, Sequence
from difflib import SequenceMatcher
from typing import NamedTuple

# difflib gives the most natural result, and is used where both sides are at most this long.
_SHORT = 100
# Each level reads every line once. Below the last, what remains is shown as replaced.
_LEVELS = 6


class _Edit(NamedTuple):
    """The old lines that give way to the new ones, by index."""

    old: range
    new: range


def _longest_rising(pairs: list[tuple[int, int]]) -> list[tuple[int, int]]:
    """Of pairs in order of their first index, the longest run that is also in order of the second."""
    ends: list[int] = []
    lengths = []
    for _, second in pairs:
        length = bisect_left(ends, second)
        ends[length : length + 1] = [second]
        lengths.append(length)
    run: list[tuple[int, int]] = []
    for pair, length in zip(reversed(pairs), reversed(lengths), strict=True):
        if length == len(ends) - len(run) - 1:
            run.append(pair)
    return run[::-1]


def _anchors(old: Sequence[str], new: Sequence[str]) -> list[tuple[int, int]]:
    """Indices of equal lines, rising on both sides."""
    if max(len(old), len(new)) <= _SHORT:
        blocks = SequenceMatcher(None, old, new).get_matching_blocks()
        return [(block.a + step, block.b + step) for block in blocks for step in range(block.size)]
    places: dict[str, deque[int]] = defaultdict(deque)
    for index, line in enumerate(new):
        places[line].append(index)
    unique = {line for line, number in Counter(old).items() if number == 1 and len(places[line]) == 1}
    # A line that each side has once is the surest match. Without any, repeats are paired in order.
    pairs = []
    for index, line in enumerate(old):
        if places[line] and (line in unique or not unique):
            pairs.append((index, places[line].popleft()))
    return _longest_rising(pairs)


def _edits(old: Sequence[str], new: Sequence[str], left: range, right: range, levels: int) -> Iterator[_Edit]:
    while left and right and old[left[0]] == new[right[0]]:
        left, right = left[1:], right[1:]
    while left and right and old[left[-1]] == new[right[-1]]:
        left, right = left[:-1], right[:-1]
    if not left and not right:
        return
    anchors = _anchors(old[left.start : left.stop], new[right.start : right.stop]) if levels else []
    if not anchors:
        yield _Edit(left, right)
        return
    old_done = new_done = 0
    for old_at, new_at in [*anchors, (len(left), len(right))]:
        yield from _edits(old, new, left[old_done:old_at], right[new_done:new_at], levels - 1)
        old_done, new_done = old_at + 1, new_at + 1


def _span(start: int, stop: int) -> str:
    if stop - start == 1:
        return str(stop)
    return f"{start + 1},{stop - start}" if stop > start else f"{start},0"


def _hunk(old: Sequence[str], new: Sequence[str], edits: list[_Edit], context: int) -> Iterator[str]:
    first, last = edits[0], edits[-1]
    before, after = min(context, first.old.start), min(context, len(old) - last.old.stop)
    done = first.old.start - before
    yield f"@@ -{_span(done, last.old.stop + after)} +{_span(first.new.start - before, last.new.stop + after)} @@"
    for edit in edits:
        yield from (f" {line}" for line in old[done : edit.old.start])
        yield from (f"-{old[index]}" for index in edit.old)
        yield from (f"+{new[index]}" for index in edit.new)
        done = edit.old.stop
    yield from (f" {line}" for line in old[done : done + after])


def unified(
    old: Sequence[str], new: Sequence[str], labels: tuple[str, str] | None = None, *, context: int = 3
) -> list[str]:
    """The lines of a unified diff, without line ends; none if the two are equal. `labels` adds the two headers."""
    hunks: list[list[_Edit]] = []
    for edit in _edits(old, new, range(len(old)), range(len(new)), _LEVELS):
        if hunks and edit.old.start - hunks[-1][-1].old.stop <= 2 * context:
            hunks[-1].append(edit)
        else:
            hunks.append([edit])
    headers = [f"--- {labels[0]}", f"+++ {labels[1]}"] if labels and hunks else []
    return headers + [line for edits in hunks for line in _hunk(old, new, edits, context)]
