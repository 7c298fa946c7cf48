"""The TorchScript functions that repairs add to an archive."""

import re
from functools import cache
from textwrap import dedent

from bc_suite.changes import devices, known
from bc_suite.changes.site import HELPERS

_SHARED = """
def into1(result: Tensor, out: Tensor) -> Tensor:
  return (out if out.size() == result.size() else out.resize_(result.size())).copy_(result)
def into2(results: Tuple[Tensor, Tensor], first: Tensor, second: Tensor) -> Tuple[Tensor, Tensor]:
  return (H.into1(results[0], first), H.into1(results[1], second))
def whole(x: Tensor) -> bool:
  return not (x.is_floating_point() or x.is_complex())
def by_columns(x: Tensor) -> Tensor:
  return x.transpose(-2, -1).contiguous().transpose(-2, -1)
"""
_USE = re.compile(rf"(?:\bH|{re.escape(HELPERS)})\.(\w+)\(")


def definitions(text: str) -> dict[str, str]:
    parts = (part.strip() + "\n" for part in re.split(r"^(?=def )", dedent(text), flags=re.MULTILINE) if part.strip())
    return {part[4:].partition("(")[0]: part for part in parts}


@cache
def _library() -> dict[str, str]:
    return {
        name: text
        for source in (_SHARED, *(change.helpers for change in (*known.changes(), devices.TO_CPU)))
        for name, text in definitions(source).items()
    }


def qualified(text: str) -> str:
    """With each `H.` spelled out, except inside strings."""
    return re.sub(r'("(?:[^"\\\n]|\\.)*")|\bH\.(?=\w+\()', lambda match: match[1] or f"{HELPERS}.", text)


def source_for(users: str, present: str) -> str:
    """The helpers that the code in `users` needs, after those that an earlier upgrade left."""
    found = definitions(present)
    wanted = re.findall(rf"{re.escape(HELPERS)}\.(\w+)\(", users)
    while wanted:
        if (name := wanted.pop()) not in found and name in _library():
            found[name] = qualified(_library()[name])
            wanted += _USE.findall(found[name])
    return "".join(found.values())
