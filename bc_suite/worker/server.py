"""A worker's loop: one JSON request a line in, one JSON answer a line out."""

from __future__ import annotations

import gc
import importlib
import json
import os
import resource
import runpy
import socket
import sys
import warnings
from typing import Any, Callable

import torch

from . import build, replay, schemas, stage

_jobs: dict[str, dict[str, Any]] = {}


def setup(request: dict[str, Any]) -> dict[str, Any]:
    torch.set_num_threads(request["threads"])
    if request["memory_cap"]:
        with open("/proc/self/statm") as status:
            limit = int(status.read().split()[0]) * resource.getpagesize() + request["memory_cap"]
        resource.setrlimit(resource.RLIMIT_AS, (limit, limit))
    for library in request["libraries"]:
        torch.ops.load_library(library)
    if request["imports"]:
        sys.path.insert(0, os.getcwd())
    for name in request["imports"]:
        if name.endswith(".py"):
            sys.path.insert(0, os.path.dirname(os.path.abspath(name)))
            name = os.path.basename(name)[:-3]
        importlib.import_module(name)
    for job in request["jobs"]:
        run_job(job)
    return build.describe()


def run_job(request: dict[str, Any]) -> Any:
    """Calls a function in a file of the generators or the quality checks, which need torch for more than replay."""
    if request["file"] not in _jobs:
        _jobs[request["file"]] = runpy.run_path(request["file"])
    stage.enter(request["function"])
    return _jobs[request["file"]][request["function"]](**request["arguments"])


_HANDLERS: dict[str, Callable[[dict[str, Any]], Any]] = {
    "setup": setup,
    "replay": replay.replay,
    "schemas": schemas.dump,
    "yaml": schemas.declared,
    "register": schemas.register,
    "parse": schemas.parse,
    "job": run_job,
}


def serve(channel_descriptor: int, stage_descriptor: int) -> None:
    warnings.simplefilter("ignore")
    # Cycles, which can hold a model's weights, are collected between requests, while the host is busy.
    gc.set_threshold(100_000)
    gc.enable()
    stage.report_to(stage_descriptor)
    channel = socket.socket(fileno=channel_descriptor)
    for line in channel.makefile("rb"):
        request = json.loads(line)
        stage.enter(request["op"])
        try:
            answer = {"result": _HANDLERS[request["op"]](request)}
        except Exception as error:
            answer = {"failure": f"{type(error).__name__}: {replay.message(error)}"}
        channel.sendall(json.dumps(answer).encode() + b"\n")
        gc.collect(1)
