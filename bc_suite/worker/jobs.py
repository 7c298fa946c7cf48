"""Calling a function in a file of the generators or the quality checks, which need torch for more than replay."""

from __future__ import annotations

import runpy
from typing import Any

from . import stage

_files: dict[str, dict[str, Any]] = {}


def run(file: str, function: str, arguments: dict[str, Any]) -> Any:
    if file not in _files:
        _files[file] = runpy.run_path(file)
    stage.enter(function)
    return _files[file][function](**arguments)
