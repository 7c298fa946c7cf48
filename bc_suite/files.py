"""Reading files that people type, and writing files so that a crash loses nothing."""

import codecs
import fcntl
import glob
import os
import secrets
from collections.abc import Iterable, Iterator, Mapping
from contextlib import ExitStack, contextmanager
from pathlib import Path

from bc_suite.findings import BcSuiteError

StrPath = str | os.PathLike[str]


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


def _is_same(one: Path, other: Path) -> bool:
    # realpath also settles `new/../name`, where `new` does not exist yet.
    one, other = Path(os.path.realpath(one)), Path(os.path.realpath(other))
    return one == other or (os.path.exists(one) and os.path.exists(other) and one.samefile(other))


def refuse_overwrite(outputs: Iterable[Path], inputs: Iterable[StrPath]) -> None:
    """Raises if an output is one of the inputs, however either path is spelled."""
    kept = [Path(each) for each in inputs]
    for output in outputs:
        for path in kept:
            if _is_same(output, path):
                message = f"writing {output} would replace {path}, and an input is never changed"
                raise BcSuiteError(message, next_step="Choose another name.")


def settled(path: Path) -> Path:
    """The same file, named without a detour through a folder that may not exist."""
    if ".." not in path.parts or path.parent.is_dir():
        return path
    return Path(os.path.normpath(Path(os.path.realpath(path.parent), path.name)))


def _hidden(path: Path, ending: str) -> Path:
    return path.with_name(f".{os.fsdecode(os.fsencode(path.name)[:200])}.{ending}")


@contextmanager
def _writing(path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise BcSuiteError(f"cannot write {path}: {error.strerror}") from None


@contextmanager
def claimed(path: Path) -> Iterator[None]:
    """The sole right to write `path`. A second claim is refused, and a killed process loses its own."""
    lock = _hidden(path, "lock")
    with _writing(path):
        path.parent.mkdir(parents=True, exist_ok=True)
        file = lock.open("ab")
    with file:
        try:
            fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
            is_ours = os.path.samestat(os.fstat(file.fileno()), lock.stat())
        except (BlockingIOError, FileNotFoundError):
            is_ours = False
        if not is_ours:
            raise BcSuiteError(f"another bc-suite is writing {path}", next_step="Wait for it to end.")
        try:
            for left_by_a_kill in path.parent.glob(glob.escape(_hidden(path, "").name) + "????????.partial"):
                left_by_a_kill.unlink()
            yield
        finally:
            lock.unlink(missing_ok=True)


@contextmanager
def staged(path: Path) -> Iterator[Path]:
    """A hidden name beside `path` to write to. It replaces `path` if the block ends well, and is removed if not."""
    partial = _hidden(path, f"{secrets.token_hex(4)}.partial")
    with _writing(path):
        path.parent.mkdir(parents=True, exist_ok=True)
        try:
            yield partial
            os.replace(partial, path)
        finally:
            partial.unlink(missing_ok=True)


def write_files(contents: Mapping[Path, str | bytes]) -> None:
    """The files appear in the order given, and only once all are written: a full disk changes none."""
    with ExitStack() as stack:
        for path, content in reversed(list(contents.items())):
            data = content.encode(errors="backslashreplace") if isinstance(content, str) else content
            stack.enter_context(staged(path)).write_bytes(data)


def write_file(path: Path, content: str | bytes) -> None:
    write_files({path: content})
