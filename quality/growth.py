"""How the time and memory of the commands that read code grow with its size, up to the documented limits."""

import resource
import subprocess
import sys
import zipfile
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path

from bc_suite.archive import problems
from bc_suite.archive.craft import Method, craft
from bc_suite.findings import EXIT_UNCHECKED, BcSuiteError
from bc_suite.script.parse import MAX_STATEMENT_LENGTH

_LINES = 2_000
_MOST_GROWTH = 12
_MOST_MEGABYTES_FOR_6_MB = 500
_MOST_MEGABYTES = 4_000
_MOST_SECONDS_TO_REFUSE = 10
# The process's own peak: getrusage would count the worker, which must hold the weights to load them.
_MEASURED = """
import atexit, runpy, sys
atexit.register(lambda: sys.stderr.write(open("/proc/self/status").read()))
runpy.run_module("bc_suite", run_name="__main__")
"""
# Each is the worst case of some analysis: a repair, a use of an index, a write to a piece, a call of a method.
_STATEMENTS = (
    "_{n} = torch.floor_divide(torch.add(_{before}, {constant}), 2)",
    "_{n}, i{n} = torch.max(_{before}, 0)",
    "_{n}, p{n}, = torch.chunk(_{before}, {constant})",
    "_{n} = torch.clamp(torch.relu_(torch.t(_{before})), 0., {constant}.)",
    "_{n} = (self).step(torch.view(_{before}, [-1, {constant}]), )",
)


@dataclass(frozen=True)
class Cost:
    """What one run of a command took. `seconds` is CPU time, so that a busy machine doesn't bend the ratios."""

    seconds: float
    megabytes: float

    def __str__(self) -> str:
        return f"{self.seconds:.1f} s, {self.megabytes:.0f} MB"


def _children_seconds() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def cost(*arguments: str | Path, refused: bool = False) -> Cost:
    """Runs a command, which must do its work or, if `refused`, decline it as over a limit."""
    before = _children_seconds()
    done = subprocess.run([sys.executable, "-c", _MEASURED, *arguments], capture_output=True, text=True)
    as_wanted = "over the limit" in done.stderr if refused else done.returncode < EXIT_UNCHECKED
    if not as_wanted or "Traceback" in done.stderr or "code-unparsed" in done.stdout:
        raise BcSuiteError(f"{arguments[0]} exited with status {done.returncode}:\n{done.stderr[:2000]}")
    return Cost(_children_seconds() - before, int(done.stderr.rpartition("VmHWM:")[2].split()[0]) * 1024 / 1e6)


def _code(path: Path, *, lines: int = sys.maxsize, size: int = sys.maxsize, constant: int = 2) -> Path:
    """An archive with one method of so many lines, or bytes."""
    body, used = ["_0 = x"], 1000
    while len(body) < lines:
        n = len(body)
        line = _STATEMENTS[n % len(_STATEMENTS)].format(n=n, before=n - 1, constant=constant)
        used += len(line) + len("    \n")
        if used > size:
            break
        body.append(line)
    forward = Method("\n".join([*body, f"return _{len(body) - 1}"]), [("x", "Tensor")])
    path.write_bytes(craft([forward, Method("return x", [("x", "Tensor")], name="step")]))
    return path


def _with_records(path: Path, records: dict[str, bytes]) -> Path:
    _code(path, lines=10)
    with zipfile.ZipFile(path) as small:
        whole = {name: small.read(name) for name in small.namelist()}
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as large:
        for name, data in (whole | {f"crafted/{name}": data for name, data in records.items()}).items():
            large.writestr(name, data)
    return path


def _statement(path: Path, size: int) -> Path:
    path.write_bytes(craft([Method(f"return [{'1,' * (size // 2 - 10)}]", returns="List[int]")]))
    return path


def _opcodes(path: Path, number: int) -> Path:
    # An empty dict is the largest object that one opcode makes.
    return _with_records(path, {"constants.pkl": b"\x80\x02(](" + b"}" * (number - 10) + b"et."})


def _pickle(path: Path, size: int) -> Path:
    text = b"X" + (size - 20).to_bytes(4, "little") + b"a" * (size - 20)
    return _with_records(path, {"constants.pkl": b"\x80\x02(" + text + b"t."})


def _entries(path: Path, number: int) -> Path:
    return _with_records(path, {f"extra/{index}": b"" for index in range(number - 10)})


_LIMITS: dict[str, tuple[Callable[[Path, int], Path], int]] = {
    "code": (lambda path, size: _code(path, size=size), problems.MAX_CODE_BYTES),
    "one statement": (_statement, MAX_STATEMENT_LENGTH),
    "pickle opcodes": (_opcodes, problems.MAX_PICKLE_STEPS),
    "pickle bytes": (_pickle, problems.MAX_PICKLE_BYTES),
    "zip entries": (_entries, problems.MAX_ENTRIES),
}


def _commands(path: Path, other: Path) -> dict[str, Cost]:
    return {
        "inspect": cost("inspect", path),
        "upgrade": cost("upgrade", path, "--dry-run", "--written-by", "1.4"),
        "diff": cost("diff", path, other),
    }


def growth(folder: Path) -> Iterator[tuple[str, bool]]:
    """Each measurement in words, and whether it is within its bound."""
    small, large = (
        _commands(_code(folder / "a.pt", lines=lines), _code(folder / "b.pt", lines=lines, constant=3))
        for lines in (_LINES, 10 * _LINES)
    )
    for command in small:
        ratio = large[command].seconds / small[command].seconds
        text = f"{command} of {_LINES:,} lines: {small[command]}; of ten times as many: {large[command]}"
        yield f"{text}; {ratio:.1f} times the time", ratio <= _MOST_GROWTH
    six = cost("inspect", _code(folder / "a.pt", size=6_000_000))
    yield f"inspect of 6 MB of code: {six}", six.megabytes < _MOST_MEGABYTES_FOR_6_MB


def limits(folder: Path) -> Iterator[tuple[str, bool]]:
    """The same for an archive at each limit, and one a little above it."""
    for what, (write, limit) in _LIMITS.items():
        path = write(folder / "a.pt", limit)
        for command, spent in _commands(path, path).items():
            yield f"{command} at the limit on {what}: {spent}", spent.megabytes < _MOST_MEGABYTES
        refusal = cost("inspect", write(path, limit + limit // 100), refused=True)
        is_cheap = refusal.megabytes < _MOST_MEGABYTES and refusal.seconds < _MOST_SECONDS_TO_REFUSE
        yield f"refusal above the limit on {what}: {refusal}", is_cheap
