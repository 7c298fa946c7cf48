"""What this torch is, and how each release spells the few things that a worker needs."""

from __future__ import annotations

import contextlib
import platform
from functools import lru_cache
from typing import Any, Callable, Iterator

import torch

from . import classes, gpu, stand_in

IS_1_0 = torch.__version__.startswith("1.0.")


@lru_cache(maxsize=None)
def accelerator() -> str | None:
    if not gpu.state.is_hidden and torch.cuda.is_available():
        return "cuda"
    other = getattr(torch, "accelerator", None)
    name = str(other.current_accelerator().type) if other and other.is_available() else None
    return None if name == "cuda" else name


@lru_cache(maxsize=None)
def loader() -> tuple[Callable[..., Any], str | None]:
    """The load function, and its name if it is not a public one."""
    if hasattr(torch.jit, "load"):
        return torch.jit.load, None
    from torch.jit._serialization import load

    return load, "torch.jit._serialization.load"


def map_location(device: str | None) -> Any:
    return None if gpu.state.keeps_saved_devices else torch.device(device or "cpu")


def load(path: Any, device: str | None = None) -> Any:
    module = loader()[0](path, map_location=map_location(device))
    classes.define_returned(module, path)
    return module


def _quantized() -> Any:
    """None before 1.3, which had no choice of engine."""
    backend = getattr(torch.backends, "quantized", None)
    return backend if hasattr(backend, "engine") else None


@contextlib.contextmanager
def engine(name: str | None) -> Iterator[None]:
    """Weights are packed for an engine as they are loaded, so loading belongs inside too."""
    usual = _quantized().engine if name else None
    if name != usual:
        _quantized().engine = name
    try:
        yield
    finally:
        if name != usual:
            _quantized().engine = usual


@contextlib.contextmanager
def threads(count: int) -> Iterator[None]:
    """At least so many."""
    usual = torch.get_num_threads()
    if count > usual:
        torch.set_num_threads(count)
    try:
        yield
    finally:
        if count > usual:
            torch.set_num_threads(usual)


@contextlib.contextmanager
def optimiser(on: bool) -> Iterator[None]:
    """With it off, torch inlines nothing either. The oldest releases have no switch for it."""
    if hasattr(torch.jit, "optimized_execution"):
        with torch.jit.optimized_execution(on):
            yield
    else:
        yield


def inference_mode(on: bool) -> Any:
    """A context. Before 1.9 there was no such mode, and a server only turned grad off."""
    return torch.inference_mode() if on and hasattr(torch, "inference_mode") else contextlib.nullcontext()


def seed(value: int) -> None:
    # torch.manual_seed queues work, with a stack trace, for every device that it hasn't started.
    has_only_the_cpu = accelerator() in (None, stand_in.NAME)
    (torch.default_generator if has_only_the_cpu else torch).manual_seed(value)


def reset() -> None:
    """Undoes what an archive can leave behind."""
    torch.set_grad_enabled(True)
    if torch.get_default_dtype() != _DEFAULT_DTYPE[0]:
        torch.set_default_dtype(_DEFAULT_DTYPE[0])


_DEFAULT_DTYPE = [torch.get_default_dtype()]


def describe() -> dict[str, Any]:
    # The user's imports have run by now, and what they chose stands.
    _DEFAULT_DTYPE[0] = torch.get_default_dtype()
    versions: dict[str, Any] = getattr(torch._C, "_get_operator_version_map", dict)()
    cuda = getattr(torch.version, "cuda", None)
    return {
        "version": str(torch.__version__),
        "build": "{}, Python {}, {} {}".format(
            f"CUDA {cuda}" if cuda else "CPU",
            ".".join(platform.python_version_tuple()[:2]),
            platform.system(),
            platform.machine(),
        ),
        "accelerator": accelerator(),
        "gpus": torch.cuda.device_count() if accelerator() == "cuda" else 0,
        "engine": _quantized() and _quantized().engine,
        "engines": [name for name in _quantized().supported_engines if name != "none"] if _quantized() else [],
        "has_lite_interpreter": hasattr(torch._C, "_load_for_lite_interpreter"),
        "private_loader": loader()[1],
        "upgraders": [
            {
                "operator": name,
                "name": entry.upgrader_name,
                "version": entry.bumped_at_version,
                "old_schema": entry.old_schema,
            }
            for name, entries in sorted(versions.items())
            for entry in entries
        ],
    }
