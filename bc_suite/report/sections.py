"""A titled part of a text report."""

from collections.abc import Iterator

from bc_suite.report.terminal import Line

_MOST_ROWS = 20


def section(title: str, lines: list[Line], rest_shown_by: str | None = None) -> Iterator[Line]:
    """Nothing, if there are no lines. A long section is cut if there is an option that shows the rest."""
    if not lines:
        return
    yield ""
    yield [(title, "bold")]
    if rest_shown_by and len(lines) > _MOST_ROWS + 2:
        yield from lines[:_MOST_ROWS]
        yield f"  ... and {len(lines) - _MOST_ROWS:,} more ({rest_shown_by})"
    else:
        yield from lines
