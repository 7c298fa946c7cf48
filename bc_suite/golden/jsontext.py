"""JSON laid out for a diff: what fits on a line stays on one, and long runs of numbers are wrapped."""

import json
from textwrap import fill

WIDTH = 120


def dumps(value: object, indent: str = "", lead: int = 0) -> str:
    flat = json.dumps(value, allow_nan=False)
    if len(indent) + lead + len(flat) < WIDTH or not isinstance(value, dict | list | tuple):
        return flat
    inner = indent + " "
    if isinstance(value, dict):
        keys = [f"{json.dumps(str(key))}: " for key in value]
        lines = [inner + key + dumps(item, inner, len(key)) for key, item in zip(keys, value.values(), strict=True)]
        return "{\n" + ",\n".join(lines) + f"\n{indent}}}"
    if all(isinstance(item, int | float) or (isinstance(item, str) and " " not in item) for item in value):
        body = fill(
            flat[1:-1],
            WIDTH,
            initial_indent=inner,
            subsequent_indent=inner,
            break_long_words=False,
            break_on_hyphens=False,
        )
    else:
        body = ",\n".join(inner + dumps(item, inner) for item in value)
    return f"[\n{body}\n{indent}]"
