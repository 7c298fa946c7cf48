"""Finding the requests in a folder: each file or subfolder is one."""

import os
import re
import unicodedata
from dataclasses import dataclass, field
from pathlib import Path

from bc_suite.findings import BcSuiteError

SUFFIXES = (".npy", ".npz", ".json", ".pt", ".pth")
FORMS = "A request is a .npy, .npz, .json or .pt file, or a folder with such a file for each parameter."
_LITTER = ("__MACOSX", "__pycache__", "Thumbs.db", "desktop.ini")


@dataclass(frozen=True)
class SavedRequest:
    """A file, or a folder with the `parts` of one call."""

    path: Path
    parts: list[Path] = field(default_factory=list)

    @property
    def name(self) -> str:
        """The same on every file system, and fit for JSON."""
        return unicodedata.normalize("NFC", os.fsencode(self.path.name).decode(errors="backslashreplace"))


@dataclass(frozen=True)
class RequestFolder:
    """`requests` are in the order of their names, with 2 before 10. Hidden files are not even `passed_over`."""

    path: Path
    requests: list[SavedRequest]
    passed_over: list[Path]

    @classmethod
    def read(cls, folder: Path) -> "RequestFolder":
        """Raises BcSuiteError if it can't be listed."""
        requests, passed_over = [], []
        for path in _entries(folder):
            inner = _entries(path) if path.is_dir() else []
            _refuse_nesting(inner)
            parts = list(filter(_holds_inputs, inner))
            if parts or _holds_inputs(path):
                requests.append(SavedRequest(path, parts))
                passed_over += [other for other in inner if other not in parts]
            else:
                passed_over.append(path)
        return cls(folder, requests, passed_over)

    @property
    def files(self) -> list[Path]:
        return [file for request in self.requests for file in request.parts or [request.path]]

    def guards(self, output: Path) -> list[Path]:
        """All whose permissions keep others from the requests, and would not keep them from `output`."""
        real = Path(os.path.realpath(self.path))
        above_both = Path(os.path.realpath(output)).parents
        above = [folder for folder in (real, *real.parents) if folder not in above_both]
        return [*above, *(request.path for request in self.requests if request.parts), *self.files]


def _entries(folder: Path) -> list[Path]:
    try:
        paths = list(folder.iterdir())
    except OSError as error:
        raise BcSuiteError(f"cannot read the folder of requests {folder}: {error.strerror}") from None
    return sorted((path for path in paths if not path.name.startswith(".") and path.name not in _LITTER), key=_order)


def _order(path: Path) -> tuple[list[str | int], str]:
    name = SavedRequest(path).name
    stem = name if path.is_dir() else os.path.splitext(name)[0]
    # Text and numbers alternate, so that like is compared with like.
    pieces = re.split(r"([0-9]+)", stem.casefold())
    return [int(piece) if place % 2 else piece for place, piece in enumerate(pieces)], name


def _holds_inputs(path: Path) -> bool:
    return path.suffix.lower() in SUFFIXES and not path.is_dir()


def _refuse_nesting(inner: list[Path]) -> None:
    for path in inner:
        if path.is_dir() and any(map(_holds_inputs, _entries(path))):
            step = f"Name the folder that holds the requests themselves. {FORMS}"
            raise BcSuiteError(f"{path} is a folder within a request's folder", next_step=step)
