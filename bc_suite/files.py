"""Reading files that people type, and writing files so that a crash loses nothing."""

import codecs
import os
import secrets
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from bc_suite.findings import BcSuiteError


def read_text(path: Path, *, id: str = "usage") -> str:
    """The file's text with `\\n` line ends, whichever editor saved it."""
    try:
        data = path.read_bytes()
        wide = data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
        text = data.decode("utf-16" if wide else "utf-8-sig")
    except OSError as error:
        raise BcSuiteError(f"cannot read {path}: {error.strerror}", id=id) from None
    except UnicodeDecodeError as error:
        line = error.object[: error.start].count(b"\n") + 1
        raise BcSuiteError(f"{path}:{line}: not UTF-8 text", id=id, next_step="Save it as UTF-8.") from None
    return text.replace("\r\n", "\n").replace("\r", "\n")


@contextmanager
def staged(path: Path) -> Iterator[Path]:
    """A hidden name beside `path` to write to. It replaces `path` if the block ends well, and is removed if not."""
    partial = path.with_name(f".{path.name[:100]}.{secrets.token_hex(4)}.partial")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        try:
            yield partial
            os.replace(partial, path)
        finally:
            partial.unlink(missing_ok=True)
    except OSError as error:
        raise BcSuiteError(f"cannot write {path}: {error.strerror}") from None


def write_file(path: Path, content: str | bytes) -> None:
    with staged(path) as partial:
        partial.write_bytes(content.encode(errors="backslashreplace") if isinstance(content, str) else content)
