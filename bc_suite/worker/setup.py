"""What a new worker does before its first archive."""

from __future__ import annotations

import importlib
import os
import resource
import sys
from typing import Any

import torch

from . import build
from . import gpu as gpus
from .jobs import run


def _cap_memory(allowance: int, with_gpu: bool) -> None:
    """CUDA reserves far more address space than it uses, so beside it only writable memory is counted."""
    kind, column = (resource.RLIMIT_DATA, 5) if with_gpu else (resource.RLIMIT_AS, 0)
    with open("/proc/self/statm") as status:
        limit = int(status.read().split()[column]) * resource.getpagesize() + allowance
    resource.setrlimit(kind, (limit, limit))


def setup(
    libraries: list[str],
    imports: list[str],
    jobs: list[dict[str, Any]],
    threads: int,
    memory_cap: int,
    counts_gpus: bool,
    gpu: dict[str, Any] | None,
) -> dict[str, Any]:
    torch.set_num_threads(threads)
    if gpu:
        gpus.start(gpu["name"], gpu["as_saved"], gpu["tf32"])
    elif counts_gpus:
        torch.cuda.is_available()  # The driver starts here, before any cap.
    else:
        gpus.hide()
    if memory_cap:
        _cap_memory(memory_cap, with_gpu=gpu is not None)
    for library in libraries:
        torch.ops.load_library(library)
    if imports:
        sys.path.insert(0, os.getcwd())
    for name in imports:
        if name.endswith(".py"):
            sys.path.insert(0, os.path.dirname(os.path.abspath(name)))
            name = os.path.basename(name)[:-3]
        importlib.import_module(name)
    for job in jobs:
        run(**job)
    if gpu:
        gpus.set_tf32(gpu["tf32"])  # Whatever the imports chose.
    return build.describe()
