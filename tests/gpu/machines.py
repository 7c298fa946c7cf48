"""Interpreters whose torch has a GPU: this machine's own, or the device in `simulated/`."""

import shlex
import sys
from pathlib import Path

import pytest

SIMULATED = Path(__file__).parent / "simulated"


class RealGpu:
    python = sys.executable

    def switch(self, *names):
        """A real card may well have TF32, but can't be made to fail."""
        if set(names) - {"tf32"}:
            pytest.skip("only the simulated device has these faults")

    def contexts(self):
        pytest.skip("only the simulated device counts its contexts")

    def reset(self):
        pass


class SimulatedGpu:
    """It lives in `folder`, and has switches of its own."""

    def __init__(self, folder, library):
        self._switches = folder / "switches"
        self._switches.mkdir()
        self._contexts = folder / "contexts"
        (folder / "device.so").symlink_to(library)
        variables = [f"SIMULATED_CUDA={folder}", f"PYTHONPATH={SIMULATED}"]
        script = folder / "python"
        script.write_text(f'#!/bin/sh\nexec env {shlex.join([*variables, sys.executable])} "$@"\n')
        script.chmod(0o755)
        self.python = str(script)
        self.reset()

    def switch(self, *names):
        """Only these are on, for each process that starts the device from now on. device.cpp has the names."""
        for path in self._switches.iterdir():
            path.unlink()
        for name in names:
            (self._switches / name).touch()

    def contexts(self):
        """How many processes have started the device in this test."""
        return len(self._contexts.read_text().split())

    def reset(self):
        self.switch()
        self._contexts.write_text("")
