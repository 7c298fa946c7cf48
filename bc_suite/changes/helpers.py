"""The TorchScript functions that repairs add to an archive."""

import re
from collections.abc import Iterable
from textwrap import dedent

# `H.name` in a repair stands for a function of this package.
HELPERS = "__torch__.bc_suite_helpers"

_SHARED = """
def into1(result: Tensor, out: Tensor) -> Tensor:
  return (out if out.size() == result.size() else out.resize_(result.size())).copy_(result)
def into2(results: Tuple[Tensor, Tensor], first: Tensor, second: Tensor) -> Tuple[Tensor, Tensor]:
  return (H.into1(results[0], first), H.into1(results[1], second))
def is_whole(x: Tensor) -> bool:
  return not (x.is_floating_point() or x.is_complex() or x.is_quantized)
def is_whole_number(x: number) -> bool:
  return not isinstance(x, float)
def given_or(given: Optional[int], otherwise: int) -> int:
  return otherwise if given is None else given
def reduced(losses: Tensor, reduction: int) -> Tensor:
  return losses if reduction == 0 else (losses.mean() if reduction == 1 else losses.sum())
def is_channels_last(x: Tensor) -> bool:
  return x.layout == 0 and x.dim() in [4, 5] and x.movedim(1, -1).is_contiguous()
def by_columns(x: Tensor) -> Tensor:
  return x.transpose(-2, -1).contiguous().transpose(-2, -1)
"""
_STRING_OR_SHORT_NAME = re.compile(r'(?P<string>"(?:[^"\\\n]|\\.)*")|(?<![\w.])H\.(?=\w+\()')
_USE = re.compile(rf"{re.escape(HELPERS)}\.(\w+)\(")


def file_of(package: str) -> str:
    return f"code/{package.replace('.', '/')}.py"


def definitions(text: str) -> dict[str, str]:
    """The text of each function, by name."""
    functions = {}
    for part in re.split(r"^(?=def )", dedent(text), flags=re.MULTILINE):
        definition = part.strip()
        if definition:
            name = definition.removeprefix("def ").partition("(")[0]
            functions[name] = f"{definition}\n"
    return functions


def qualified(text: str) -> str:
    """With each `H.` spelled out, except inside strings."""
    return _STRING_OR_SHORT_NAME.sub(lambda match: match["string"] or f"{HELPERS}.", text)


def source_for(code: str, present: str, offered: Iterable[str]) -> str:
    """Those of the offered helpers that `code` needs, after the ones that an earlier upgrade left."""
    library = definitions(_SHARED)
    for source in offered:
        library |= definitions(source)
    included = definitions(present)
    wanted = list(dict.fromkeys(_USE.findall(code)))
    while wanted:
        name = wanted.pop()
        if name not in included and name in library:
            included[name] = qualified(library[name])
            wanted += _USE.findall(included[name])
    return "".join(included.values())
