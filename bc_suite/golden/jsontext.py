"""JSON laid out for a diff: what fits on a line stays on one, and long runs of numbers are wrapped."""

import json
from textwrap import fill

WIDTH = 120
_DENSE_WIDTH = 3000


def _is_word(item: object) -> bool:
    """Whether its JSON has no space at which wrapping could break it."""
    if isinstance(item, str):
        return " " not in item
    return isinstance(item, int | float)


def _wrapped(words: str, indent: str) -> str:
    return fill(
        words, WIDTH, initial_indent=indent, subsequent_indent=indent, break_long_words=False, break_on_hyphens=False
    )


def dumps(value: object, indent: str = "", lead: int = 0, *, dense: bool = False) -> str:
    """`lead` is the width of what stands between the indent and the value. `dense` lines are long and unspaced."""
    flat = json.dumps(value, allow_nan=False, separators=(",", ":") if dense else None)
    fits = len(indent) + lead + len(flat) < (_DENSE_WIDTH if dense else WIDTH)
    if fits or not isinstance(value, dict | list | tuple):
        return flat

    inner = indent + " "
    if isinstance(value, dict):
        members = []
        for key, item in value.items():
            label = f"{json.dumps(str(key))}: "
            members.append(inner + label + dumps(item, inner, len(label), dense=dense))
        return "{\n" + ",\n".join(members) + f"\n{indent}}}"
    if all(map(_is_word, value)):
        body = _wrapped(json.dumps(value)[1:-1], inner)
    else:
        body = ",\n".join(inner + dumps(item, inner, dense=dense) for item in value)
    return f"[\n{body}\n{indent}]"
