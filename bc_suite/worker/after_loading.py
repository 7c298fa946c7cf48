"""What an example may do with a loaded module before it calls it. The host's `golden.record.Action` names these."""

from __future__ import annotations

import importlib
import io
import os
import tempfile
import zipfile
from typing import Any

import torch

from . import build


def jit_function(name: str, home: str) -> Any:
    """torch 2.16 keeps these only in private modules."""
    return getattr(torch.jit, name, None) or getattr(importlib.import_module("torch.jit." + home), name)


def resaved(module: Any, device: str | None) -> Any:
    copy = io.BytesIO()
    jit_function("save", "_serialization")(module, copy)
    copy.seek(0)
    return build.load(copy, device)


class _ExtraFiles:
    """Stands in a module's place. Each method gives the extra files that it loaded or saved, by name."""

    def __init__(self, module: Any, path: str) -> None:
        self._module = module
        self._path = path

    def __call__(self, *inputs: Any) -> Any:
        return self._module(*inputs)

    def load_from_path(self, names: list[str]) -> dict[str, str]:
        return self._loaded(self._path, names)

    def load_from_buffer(self, names: list[str]) -> dict[str, str]:
        with open(self._path, "rb") as file:
            return self._loaded(io.BytesIO(file.read()), names)

    def save_to_path(self, files: dict[str, Any]) -> dict[str, str]:
        with tempfile.TemporaryDirectory() as folder:
            path = os.path.join(folder, "model.pt")
            jit_function("save", "_serialization")(self._module, path, _extra_files=self._contents(files))
            return self._zipped(path)

    def save_to_buffer(self, files: dict[str, Any]) -> dict[str, str]:
        copy = io.BytesIO()
        jit_function("save", "_serialization")(self._module, copy, _extra_files=self._contents(files))
        return self._zipped(copy)

    def save_for_mobile(self, files: dict[str, Any]) -> dict[str, str]:
        saved = self._module._save_to_buffer_for_lite_interpreter(_extra_files=self._contents(files))
        return self._zipped(io.BytesIO(saved))

    def _loaded(self, source: Any, names: list[str]) -> dict[str, str]:
        files = dict.fromkeys(names, "")
        jit_function("load", "_serialization")(source, _extra_files=files)
        return {name: repr(data) for name, data in files.items()}

    def _contents(self, files: dict[str, Any]) -> dict[str, Any]:
        """A golden has no bytes, so a list of numbers stands for them."""
        return {name: bytes(data) if isinstance(data, list) else data for name, data in files.items()}

    def _zipped(self, source: Any) -> dict[str, str]:
        with zipfile.ZipFile(source) as saved:
            records = [name for name in saved.namelist() if "/extra/" in name]
            return {name.partition("/extra/")[2]: repr(saved.read(name)) for name in records}


def apply(action: dict[str, Any], module: Any, path: str, device: str | None) -> Any:
    """What to call in place of the module, which was loaded from `path`."""
    name, preserved = action["name"], action.get("preserved", [])
    if name == "freeze":
        return jit_function(name, "_freeze")(module, preserved, action.get("optimize_numerics", True))
    if name == "optimize_for_inference":
        return jit_function(name, "_freeze")(module, preserved)
    if name == "save":
        return resaved(module, device)
    return _ExtraFiles(module, path)
