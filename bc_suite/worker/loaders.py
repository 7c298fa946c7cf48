"""The ways in which an archive becomes something to call. A new one is a function here, and its name in `LOADERS`."""

from __future__ import annotations

from typing import Any, Callable

import torch

from . import after_loading, build, exports, float64


def resaved(path: str, device: str | None) -> Any:
    """Loaded, saved by this torch, and loaded again."""
    return after_loading.resaved(build.load(path, device), device)


class _Lite:
    """The lite interpreter's module, with its methods as attributes."""

    def __init__(self, module: Any) -> None:
        self._module = module

    def __call__(self, *inputs: Any) -> Any:
        return self._module.forward(inputs)

    def __getattr__(self, name: str) -> Callable[..., Any]:
        return lambda *inputs: self._module.run_method(name, inputs)


def bytecode(path: str, device: str | None) -> Any:
    return _Lite(torch._C._load_for_lite_interpreter(path, build.map_location(device)))


def widened(path: str, device: str | None) -> Any:
    """Raises under the first few releases, which can't edit a method's graph."""
    torch.set_default_dtype(torch.float64)
    try:
        return float64.Widened(build.load(path, device))
    finally:
        build.reset()


LOADERS: dict[str, Callable[[str, str | None], Any]] = {
    "source": build.load,
    "resaved": resaved,
    "bytecode": bytecode,
    "float64": widened,
    "export": exports.opened,
}
