"""A worker's loop: one JSON request a line in, one JSON answer a line out."""

from __future__ import annotations

import gc
import importlib
import json
import socket

from . import deprecations, gpu, replay, setup, stage  # noqa: F401  Every worker needs `setup`, so it is imported before the fork.


def _answer(line: bytes) -> bytes:
    request = json.loads(line)
    module, function = request["handler"].split(".")
    stage.enter(function)
    try:
        handler = getattr(importlib.import_module("." + module, __package__), function)
        answer = {"result": handler(**request["arguments"])}
    except Exception as error:
        answer = {"failure": f"{type(error).__name__}: {replay.message(error)}"}
    answer.update(gpu.health())
    return json.dumps(answer, check_circular=False).encode() + b"\n"


def serve(channel_descriptor: int, stage_descriptor: int) -> None:
    deprecations.install()
    # Cycles, which can hold a model's weights, are collected between requests, while the host is busy.
    gc.set_threshold(1_000_000)
    gc.enable()
    stage.report_to(stage_descriptor)
    channel = socket.socket(fileno=channel_descriptor)
    for line in channel.makefile("rb"):
        channel.sendall(_answer(line))
        gc.collect(1)
