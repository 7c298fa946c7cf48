"""Unified diffs in near-linear time.

This is no call of `difflib.unified_diff`, which is quadratic on long code whose lines look alike, as a traced
model's do. difflib still matches the short stretches.
"""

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


class _Match(NamedTuple):
    """A line that both sides have, by its index in each."""

    old: int
    new: int


def _longest_rising(matches: list[_Match]) -> list[_Match]:
    """Of matches in the old side's order, the longest run that is also in the new side's."""
    # For each length of run so far, the least new index that can end it.
    ends: list[int] = []
    predecessor_counts = []
    for match in matches:
        predecessors = bisect_left(ends, match.new)
        if predecessors == len(ends):
            ends.append(match.new)
        else:
            ends[predecessors] = match.new
        predecessor_counts.append(predecessors)

    run = []
    wanted = len(ends) - 1
    for match, predecessors in zip(reversed(matches), reversed(predecessor_counts), strict=True):
        if predecessors == wanted:
            run.append(match)
            wanted -= 1
    return run[::-1]


def _difflib_anchors(old: Sequence[str], new: Sequence[str]) -> list[_Match]:
    matches = []
    for block in SequenceMatcher(None, old, new).get_matching_blocks():
        for step in range(block.size):
            matches.append(_Match(block.a + step, block.b + step))
    return matches


def _anchors(old: Sequence[str], new: Sequence[str]) -> list[_Match]:
    """Equal lines, in an order that both sides share."""
    if max(len(old), len(new)) <= _SHORT:
        return _difflib_anchors(old, new)
    places: dict[str, deque[int]] = defaultdict(deque)
    for index, line in enumerate(new):
        places[line].append(index)
    # A line that each side has once is the surest match. Without any, repeats are paired in order.
    unique = {line for line, number in Counter(old).items() if number == 1 and len(places[line]) == 1}
    matches = []
    for index, line in enumerate(old):
        if places[line] and (line in unique or not unique):
            matches.append(_Match(index, places[line].popleft()))
    return _longest_rising(matches)


def _edits(old: Sequence[str], new: Sequence[str], left: range, right: range, levels: int) -> Iterator[_Edit]:
    while left and right and old[left[0]] == new[right[0]]:
        left, right = left[1:], right[1:]
    while left and right and old[left[-1]] == new[right[-1]]:
        left, right = left[:-1], right[:-1]
    if not left and not right:
        return
    anchors = []
    if levels:
        anchors = _anchors(old[left.start : left.stop], new[right.start : right.stop])
    if not anchors:
        yield _Edit(left, right)
        return
    old_done = new_done = 0
    for anchor in [*anchors, _Match(len(left), len(right))]:
        yield from _edits(old, new, left[old_done : anchor.old], right[new_done : anchor.new], levels - 1)
        old_done, new_done = anchor.old + 1, anchor.new + 1


def _span(start: int, stop: int) -> str:
    """As a hunk's header spells it."""
    length = stop - start
    if length == 0:
        return f"{start},0"
    if length == 1:
        return str(start + 1)
    return f"{start + 1},{length}"


def _marked(mark: str, lines: Sequence[str]) -> list[str]:
    return [mark + line for line in lines]


def _hunk(old: Sequence[str], new: Sequence[str], edits: list[_Edit], context: int) -> Iterator[str]:
    first, last = edits[0], edits[-1]
    before = min(context, first.old.start)
    after = min(context, len(old) - last.old.stop)
    old_span = _span(first.old.start - before, last.old.stop + after)
    new_span = _span(first.new.start - before, last.new.stop + after)
    yield f"@@ -{old_span} +{new_span} @@"

    done = first.old.start - before
    for edit in edits:
        yield from _marked(" ", old[done : edit.old.start])
        yield from _marked("-", old[edit.old.start : edit.old.stop])
        yield from _marked("+", new[edit.new.start : edit.new.stop])
        done = edit.old.stop
    yield from _marked(" ", old[done : done + after])


def unified(
    old: Sequence[str], new: Sequence[str], labels: tuple[str, str] | None = None, *, context: int = 3
) -> list[str]:
    """The lines of a unified diff, without line ends; none if the two are equal. `labels` adds the two headers."""
    hunks: list[list[_Edit]] = []
    previous = None
    for edit in _edits(old, new, range(len(old)), range(len(new)), _LEVELS):
        if previous is None or edit.old.start - previous.old.stop > 2 * context:
            hunks.append([])
        hunks[-1].append(edit)
        previous = edit

    lines = []
    if labels and hunks:
        lines += [f"--- {labels[0]}", f"+++ {labels[1]}"]
    for edits in hunks:
        lines += _hunk(old, new, edits, context)
    return lines
