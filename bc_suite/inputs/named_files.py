"""The files that inputs name: finding and reading them, within limits."""

import ast
import json
import math
import re
import zipfile
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from bc_suite.files import read_text
from bc_suite.findings import BcSuiteError

# Of a NumPy file once expanded, and of all the tensors that one recording is given.
MOST_INPUT_BYTES = 2 << 30
# Python's values take some tens of times the memory of their text.
MOST_JSON_BYTES = 64 << 20

_FILE = re.compile(r".*\.(npy|npz|json)", re.IGNORECASE)
# Not JSON that merely holds such a name.
_KEYED_FILE = re.compile(r"(?![\[{(])(.*?\.npz):(.+)", re.IGNORECASE)


class InputFile(NamedTuple):
    """A file that an input names. `key` chooses one array of an .npz."""

    path: Path
    key: str | None = None

    @classmethod
    def named_by(cls, given: object, folder: Path) -> "InputFile | None":
        if not isinstance(given, str | Path) or "\0" in str(given):
            return None
        name = given.removeprefix("@") if isinstance(given, str) else str(given)
        keyed = _KEYED_FILE.fullmatch(name)
        if keyed:
            return cls(folder / keyed[1], keyed[2])
        if isinstance(given, Path) or _FILE.fullmatch(name):
            return cls(folder / name)
        return None

    def has_suffix(self, suffix: str) -> bool:
        return self.path.name.lower().endswith(suffix)

    def read(self) -> object:
        """JSON's value, an array, or arrays by name."""
        if self.has_suffix(".json"):
            return read_json(self.path)
        arrays = read_arrays(self.path)
        if self.key is None:
            return arrays
        if not isinstance(arrays, dict):
            raise BcSuiteError(f"{self.path} holds one unnamed array", next_step=f"Leave out :{self.key}.")
        if self.key not in arrays:
            raise BcSuiteError(f"{self.path} has no array {self.key!r}; it has: {', '.join(arrays) or 'none'}")
        return arrays[self.key]


def named_in(inputs: list[object], folder: Path) -> list[Path]:
    """Every file that these inputs may name, at any depth and through JSON files, whether or not it exists."""
    paths: dict[Path, None] = {}
    pending = inputs[::-1]
    while pending:
        given = pending.pop()
        file = InputFile.named_by(given, folder)
        if file is None:
            pending += reversed(_parts(given))
        elif file.path not in paths:
            paths[file.path] = None
            if file.has_suffix(".json"):
                # One that can't be read names nothing, and recording says why.
                with suppress(BcSuiteError):
                    pending.append(file.read())
    return list(paths)


def _parts(given: object) -> list[object]:
    if isinstance(given, Mapping):
        return [*given.keys(), *given.values()]
    if isinstance(given, list | tuple):
        return list(given)
    if isinstance(given, str):
        with suppress(ValueError):
            return [literal(given)]
    return []


def literal(text: str) -> object:
    """The value that the text spells, as JSON or as Python. Raises ValueError if it spells none."""
    for parse in (json.loads, ast.literal_eval, float):
        with suppress(ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
            return parse(text)
    raise ValueError(text)


def over_limit(what: str, size: int, limit: int, next_step: str) -> BcSuiteError:
    message = f"{what} would fill {math.ceil(size / 2**20):,} MiB; the limit is {limit >> 20:,} MiB"
    return BcSuiteError(message, id="limit-exceeded", next_step=next_step)


def read_json(path: Path) -> object:
    with _reading(path):
        size = path.stat().st_size
    if size > MOST_JSON_BYTES:
        raise over_limit(str(path), size, MOST_JSON_BYTES, "Save its tensors as .npy files, and name those in it.")
    try:
        return json.loads(read_text(path))
    except json.JSONDecodeError as error:
        raise BcSuiteError(f"{path}:{error.lineno}: not JSON: {error.msg}") from None
    except RecursionError:
        raise BcSuiteError(f"{path} is nested too deeply") from None


def read_arrays(path: Path) -> NDArray[Any] | dict[str, NDArray[Any]]:
    """The array in a .npy file, or those in a .npz file by name."""
    with _reading(path):
        size = _expanded_size(path)
    if size > MOST_INPUT_BYTES:
        raise over_limit(str(path), size, MOST_INPUT_BYTES, "Record a smaller input, such as a batch of one.")
    with _reading(path), path.open("rb") as file:
        loaded = np.load(file, allow_pickle=False)
        if isinstance(loaded, np.ndarray):
            return loaded
        arrays = dict(loaded)
    if not all(isinstance(array, np.ndarray) for array in arrays.values()):
        raise _not_arrays(path)
    return arrays


def _expanded_size(path: Path) -> int:
    with path.open("rb") as file:
        if file.read(2) != b"PK":
            return path.stat().st_size
        return sum(entry.file_size for entry in zipfile.ZipFile(file).infolist())


@contextmanager
def _reading(path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise BcSuiteError(f"cannot read {path}: {error.strerror or error}") from None
    except MemoryError:
        raise BcSuiteError(f"{path} declares more data than there is memory for") from None
    except Exception:  # NumPy passes on whatever its zip reader, decompressor or header parser raises.
        raise _not_arrays(path) from None


def _not_arrays(path: Path) -> BcSuiteError:
    return BcSuiteError(
        f"{path} is damaged, or is not a NumPy file of plain arrays (pickled objects are never loaded)",
        next_step="Write it again with numpy.save or numpy.savez.",
    )
