"""This worker's GPU. A worker is given one as it starts, or else sees none: a context costs seconds and much memory."""

from __future__ import annotations

import os
import re
from typing import Any

import torch

from . import stage

# What the card, its driver or another user of it is to blame for.
_OF_THE_MACHINE = re.compile(
    r"CUDA out of memory|no kernel image|invalid device function|unsupported toolchain|busy or unavailable"
    r"|(CUDA error|cuda runtime error \(\d+\) ?): (out of memory|initialization error|unknown error)"
    r"|launch timed out|uncorrectable ECC|invalid value for --gpu-architecture"
    r"|CU(BLAS|DNN|SOLVER|SPARSE|FFT)_(STATUS_)?(ALLOC_FAILED|NOT_INITIALIZED|ARCH_MISMATCH)"
)


class _State:
    def __init__(self) -> None:
        self.is_hidden = False
        self.keeps_saved_devices = False
        # A tensor on the GPU, once that has been started.
        self.beacon: Any = None
        self.fault: str | None = None


state = _State()


def hide() -> None:
    """CUDA reads the variable when it is first used."""
    os.environ["CUDA_VISIBLE_DEVICES"] = ""
    state.is_hidden = True


def set_tf32(flags: dict[str, bool] | None) -> None:
    """Without flags, torch's own stand. Releases before 1.7 have none."""
    if flags and hasattr(torch.backends.cudnn, "allow_tf32"):
        torch.backends.cuda.matmul.allow_tf32 = flags["matmul"]
        torch.backends.cudnn.allow_tf32 = flags["cudnn"]


def start(name: str, as_saved: bool, tf32: dict[str, bool] | None) -> None:
    """With real kernels, since torch calls a card available that it has none for.

    Python must be the first to use it, too: until then, `manual_seed` only queues the GPU's seed.
    """
    state.keeps_saved_devices = as_saved
    if tf32 and not any(tf32.values()):
        # Tracing writes `allow_tf32=True` into each convolution, and only this overrules that.
        os.environ["NVIDIA_TF32_OVERRIDE"] = "0"
    stage.enter("gpu")
    try:
        ones = torch.ones(2, 2, device=name)
        total = (ones.mm(ones) + ones).sum().item()
    except Exception as error:
        state.fault = _first_line(str(error) or type(error).__name__)
    else:
        state.fault = None if total == 12 else f"a sum that should be 12 is {total}"
        state.beacon = ones
    stage.enter("setup")


def _first_line(error: str) -> str:
    """The rest is advice on debugging."""
    return error.strip().partition("\n")[0]


def synchronise() -> None:
    """Waits for the kernels and copies so far, and raises their errors."""
    if state.beacon is not None:
        state.beacon.cpu()


def is_spoiled() -> bool:
    """Whether every use of it raises from now on, as after a device assert."""
    try:
        synchronise()
    except RuntimeError:
        return True
    return False


def reason(error: str) -> str:
    """Without the archive's code, which torch quotes before it."""
    return error.rpartition("RuntimeError: ")[2]


def heed(error: str) -> None:
    """Notes an error of torch's if it is the machine's fault."""
    if state.beacon is None or state.fault:
        return
    for line in reason(error).splitlines():
        if _OF_THE_MACHINE.search(line):
            state.fault = line


def health() -> dict[str, Any]:
    """What the host is told with each answer."""
    return {"fault": state.fault, "is_spoiled": is_spoiled()}


def generator_state() -> Any:
    """A tensor that changes when a random number is drawn, on the CPU or on the GPU."""
    if state.beacon is None:
        return torch.get_rng_state()
    return torch.cat([torch.get_rng_state(), *(generator.get_state() for generator in torch.cuda.default_generators)])
