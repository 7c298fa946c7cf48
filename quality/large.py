"""`make bench-large`: the memory that inspect and upgrade need for a 2 GB archive. Linux only; uses 4 GB of disk."""

import signal
import subprocess
import sys
import tempfile
import time
import zipfile
from pathlib import Path

import click

from bc_suite.cli import common
from bc_suite.commands.torches import open_torch
from bc_suite.findings import EXIT_INCOMPATIBLE, EXIT_OK, BcSuiteError
from bc_suite.report import terminal
from bc_suite.runtime.workers import Job, Worker

_JOB = str(Path(__file__).parent / "jobs" / "large.py")
_BYTES = 2 << 30
# The process's own peak: getrusage would count the worker, which must hold the weights to load them.
_MEASURED = """
import atexit, runpy, sys
atexit.register(lambda: sys.stderr.write(open("/proc/self/status").read()))
runpy.run_module("bc_suite", run_name="__main__")
"""


def _peak(*arguments: str | Path) -> float:
    done = subprocess.run([sys.executable, "-c", _MEASURED, *arguments], capture_output=True, text=True)
    if done.returncode:
        raise BcSuiteError(f"{arguments[0]} exited with status {done.returncode}:\n{done.stdout}")
    return int(done.stderr.rpartition("VmHWM:")[2].split()[0]) * 1024 / 1e6


def _weights(path: Path) -> tuple[int, int]:
    with zipfile.ZipFile(path) as archive:
        return max((entry.file_size, entry.CRC) for entry in archive.infolist())


def _kill_midway(old: Path, new: Path) -> None:
    with subprocess.Popen([sys.executable, "-m", "bc_suite", "upgrade", old, "-o", new]) as process:
        while not any(path.stat().st_size > _BYTES // 4 for path in new.parent.glob(f".{new.name}.*")):
            if process.poll() is not None:
                raise BcSuiteError("upgrade ended before it could be killed")
            time.sleep(0.01)
        process.send_signal(signal.SIGKILL)


@click.command(help=__doc__)
@common.guarded
def main() -> int:
    with tempfile.TemporaryDirectory() as folder:
        old, new, killed = (Path(folder, name) for name in ("old.pt", "new.pt", "killed.pt"))
        with open_torch() as torch, Worker(torch) as worker:
            worker.run(Job(_JOB, "write", {"path": str(old), "elements": _BYTES // 4}), type(None))
        terminal.show([f"inspect: {_peak('inspect', old):.0f} MB at its peak"])
        terminal.show([f"upgrade: {_peak('upgrade', old, '-o', new):.0f} MB at its peak, without the worker"])
        facts = {"the weights are unchanged": _weights(old) == _weights(new)}
        new.unlink()
        _kill_midway(old, killed)
        facts["a killed upgrade leaves nothing under the final name"] = not killed.exists()
    terminal.show(f"{fact}: {'yes' if holds else 'NO'}" for fact, holds in facts.items())
    return EXIT_OK if all(facts.values()) else EXIT_INCOMPATIBLE


if __name__ == "__main__":
    main()
