"""Reading files, and writing them so that a crash loses nothing and nothing private is exposed."""

import codecs
import glob
import hashlib
import json
import os
import secrets
import shutil
from collections.abc import Iterable, Iterator, Mapping
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import TypeVar

import filelock
import msgspec

from bc_suite.findings import BcSuiteError

StrPath = str | os.PathLike[str]
# What a file is to hold: text, bytes, or a copy of another file.
Content = str | bytes | Path

T = TypeVar("T")

PUBLIC = 0o666
PRIVATE = 0o600
EXECUTABLE = 0o111
_GROUP, _OTHERS = 0o060, 0o006


def read_bytes(path: Path, *, id: str = "unreadable-file") -> bytes:
    try:
        with open(path, "rb", buffering=0) as file:
            return file.readall()
    except OSError as error:
        raise BcSuiteError(f"cannot read {path}: {error.strerror}", id=id) from None


def read_text(path: Path, *, id: str = "usage") -> str:
    """Without a byte-order mark, and with a newline for each kind of line end."""
    try:
        text = read_bytes(path, id=id).removeprefix(codecs.BOM_UTF8).decode()
    except UnicodeDecodeError as error:
        line = error.object[: error.start].count(b"\n") + 1
        raise BcSuiteError(f"{path}:{line}: not UTF-8 text", id=id, next_step="Save it as UTF-8.") from None
    return text.replace("\r\n", "\n").replace("\r", "\n")


def _encoded(content: str | bytes) -> bytes:
    return content.encode(errors="backslashreplace") if isinstance(content, str) else content


def sha256(content: Content) -> str:
    if not isinstance(content, Path):
        return hashlib.sha256(_encoded(content)).hexdigest()
    try:
        with content.open("rb") as file:
            return hashlib.file_digest(file, "sha256").hexdigest()
    except OSError as error:
        raise BcSuiteError(f"cannot read {content}: {error.strerror}", id="unreadable-file") from None


def mode_for(sources: Iterable[StrPath]) -> int:
    """The permissions of a file made from `sources`: nobody may read it who can't read them all, folders too."""
    mode = PUBLIC
    for source in filter(os.path.exists, sources):
        status = os.stat(source)
        if status.st_mode & 0o004:
            continue
        mode &= ~_OTHERS
        # A new file gets this process's group, which may not be the one that the source was shared with.
        if not status.st_mode & 0o040 or status.st_gid != os.getegid():
            mode &= ~_GROUP
    return mode


def _is_same(one: Path, other: Path) -> bool:
    # realpath also settles `new/../name`, where `new` does not exist yet.
    one, other = Path(os.path.realpath(one)), Path(os.path.realpath(other))
    return one == other or (os.path.exists(one) and os.path.exists(other) and one.samefile(other))


def refuse_overwrite(outputs: Iterable[Path], inputs: Iterable[StrPath]) -> None:
    """Raises if an output is one of the inputs, however either path is spelled."""
    kept = list(map(Path, inputs))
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


def clear_partials(path: Path) -> None:
    """Removes what a killed run had staged for `path`. Only for one who has the claim."""
    pattern = glob.escape(_hidden(path, "").name) + "[0-9a-f]" * 8 + ".partial"
    for partial in path.parent.glob(pattern):
        partial.unlink()


@contextmanager
def claimed(path: Path) -> Iterator[None]:
    """The sole right to write `path`. A second claim is refused, and a killed process loses its own."""
    lock_file = _hidden(path, "lock")
    lock = filelock.FileLock(lock_file, blocking=False)
    with _writing(path):
        try:
            lock.acquire()
        except filelock.Timeout:
            raise BcSuiteError(f"another bc-suite is writing {path}", next_step="Wait for it to end.") from None
    try:
        clear_partials(path)
        yield
    finally:
        lock_file.unlink(missing_ok=True)
        lock.release()


@contextmanager
def _staged(path: Path, mode: int) -> Iterator[Path]:
    """A hidden file beside `path` to write to. It replaces `path` if the block ends well, and is removed if not."""
    partial = _hidden(path, f"{secrets.token_hex(4)}.partial")
    with _writing(path):
        path.parent.mkdir(parents=True, exist_ok=True)
        try:
            # A file that its owner has made private stays so.
            partial.touch(mode & (mode_for([path]) | EXECUTABLE), exist_ok=False)
            yield partial
            os.replace(partial, path)
        finally:
            partial.unlink(missing_ok=True)


def _fill(path: Path, content: Content) -> None:
    with path.open("r+b") as file:
        if isinstance(content, Path):
            with content.open("rb") as original:
                shutil.copyfileobj(original, file)
            file.flush()
            os.fsync(file.fileno())
        else:
            file.write(_encoded(content))


def write_files(contents: Mapping[Path, Content], mode: int = PUBLIC) -> None:
    """The files appear in the order given, and only once all are written: a full disk changes none."""
    with ExitStack() as stack:
        for path, content in reversed(list(contents.items())):
            _fill(stack.enter_context(_staged(path, mode)), content)


def write_file(path: Path, content: Content, mode: int = PUBLIC) -> None:
    write_files({path: content}, mode)


def write_record(path: Path, record: object, mode: int) -> None:
    """One of bc-suite's own notes to itself. Unlike msgspec, json can hold the stray bytes of a file's name."""
    write_file(path, json.dumps(msgspec.to_builtins(record, enc_hook=str)), mode)


def read_record(path: Path, kind: type[T]) -> T | None:
    """None if it is missing, or is no such record."""
    try:
        return msgspec.convert(json.loads(path.read_bytes()), kind)
    except (OSError, ValueError, msgspec.DecodeError):
        return None
