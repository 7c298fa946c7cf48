"""Builds a case's Python source under this torch: to script or trace and save, or to run as it is."""

from __future__ import annotations

import importlib
import linecache
import math
import sys
import types
import typing
from typing import Any, Callable

import torch
from bc_worker import after_loading, build, replay, values

_RELEASE = tuple(int(part) for part in torch.__version__.split(".")[:2])


def _unchanged(value: Any) -> Any:
    return value


def _export(function: Callable[..., Any]) -> Any:
    return function if function.__name__ == "forward" else torch._jit_internal.export(function)


def _namespace(traced: bool) -> dict[str, Any]:
    """What a case's source may use. Before 1.2 only a ScriptModule's marked methods could be scripted."""
    by_subclass = _RELEASE < (1, 2) and not traced
    return {
        **{name: getattr(typing, name) for name in ("Dict", "List", "NamedTuple", "Optional", "Tuple")},
        "math": math,
        "torch": torch,
        "nn": torch.nn,
        "F": torch.nn.functional,
        "Tensor": torch.Tensor,
        "Module": torch.jit.ScriptModule if by_subclass else torch.nn.Module,
        "method": torch.jit.script_method if by_subclass else _unchanged if traced else _export,
        "script": after_loading.jit_function("script", "_script"),
        "interface": lambda declared: after_loading.jit_function("interface", "_script")(declared),
        "RELEASE": _RELEASE,
    }


def _fill_weights(model: Any) -> None:
    """The same weights in every release, whatever its initialisers and random streams do."""
    for name, parameter in model.named_parameters():
        phase = sum(name.encode())
        numbers = [round(math.sin(phase + 1.7 * index), 2) / 2 for index in range(parameter.numel())]
        parameter.data.copy_(torch.tensor(numbers).reshape(parameter.shape))


def _extra_files(files: dict[str, str]) -> Any:
    if not hasattr(torch._C, "ExtraFilesMap"):
        return files
    files_map = torch._C.ExtraFilesMap()
    for name, text in files.items():
        files_map[name] = text
    return files_map


def _instantiate(source: str, traced: bool) -> tuple[Any, Any]:
    """The source as a Python module, and its model."""
    build.reset()
    # A made-up relative file name keeps this machine's paths out of the debug records.
    filename = "case.py"
    linecache.cache[filename] = (len(source), None, source.splitlines(True), filename)
    holder = sys.modules["case"] = types.ModuleType("case")
    holder.__dict__.update(_namespace(traced), __file__=filename)
    exec(compile(source, filename, "exec", dont_inherit=True), holder.__dict__)
    model = holder.Model()
    _fill_weights(model)
    return holder, getattr(holder, "prepare", _unchanged)(model.eval())


def run_eagerly(source: str, call: dict[str, Any], compiled: bool) -> dict[str, Any]:
    """The outcome of the call on the Python model itself, or on its `torch.compile`."""
    try:
        _, model = _instantiate(source, traced=True)
    except Exception as error:
        return {"error": replay.message(error)}
    if compiled:
        settings = importlib.import_module("torch._inductor.config")
        settings.fallback_random, settings.compile_threads = True, 1  # type: ignore[attr-defined]
        model = torch.compile(model)
    build.seed(0)
    outcome: dict[str, Any] = replay.call(model, call)
    return outcome


def _compiled(source: str, traced: bool, inputs: list[Any]) -> Any:
    """The source defines `Model`. It may add `prepare(model)` and `finish(compiled)`, which return a new one."""
    holder, model = _instantiate(source, traced)
    if traced:
        model = after_loading.jit_function("trace", "_trace")(model, tuple(values.decode(inputs)), check_trace=False)
    elif _RELEASE >= (1, 2):
        model = holder.script(model)
    finish: Any = getattr(holder, "finish", _unchanged)
    return finish(model)


def write(source: str, traced: bool, inputs: list[Any], extra_files: dict[str, str], path: str) -> None:
    module = _compiled(source, traced, inputs)
    save = module._save_for_lite_interpreter if path.endswith(".ptl") else module.save
    save(path, **({"_extra_files": _extra_files(extra_files)} if extra_files else {}))


def run_unsaved(
    source: str, traced: bool, inputs: list[Any], example: dict[str, Any], conditions: dict[str, Any]
) -> Any:
    """Plays the example on a module of its own, which no `save` has touched."""
    return replay.play(_compiled(source, traced, inputs), example, 1, conditions, example.get("modes", ["grad"])[0])
