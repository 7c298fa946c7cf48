"""What a new worker does before its first archive."""

from __future__ import annotations

import importlib
import os
import resource
import sys
from typing import Any

import torch

from . import build
from .jobs import run


def setup(
    libraries: list[str], imports: list[str], jobs: list[dict[str, Any]], threads: int, memory_cap: int
) -> dict[str, Any]:
    torch.set_num_threads(threads)
    if memory_cap:
        with open("/proc/self/statm") as status:
            limit = int(status.read().split()[0]) * resource.getpagesize() + memory_cap
        resource.setrlimit(resource.RLIMIT_AS, (limit, limit))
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
    return build.describe()
