"""Python counterparts for the script classes and enums that an archive returns. torch raises without them."""

from __future__ import annotations

import ast
import enum
import importlib.util
import os
import re
import sys
import tempfile
import zipfile
from typing import Any, Iterator

import torch

_CLASS = re.compile(r"^class (\w+)(\(Enum\))?:\n((?:  .*\n)*)", re.MULTILINE)
_DECLARED = re.compile(r"^  (\w+) : ", re.MULTILINE)
_STORED = re.compile(r"^ +self\.(\w+) = ", re.MULTILINE)
_MEMBER = re.compile(r"^  (\w+) = (.+)", re.MULTILINE)
_OWN_TYPE = re.compile(r"__torch__\.(?!torch\.classes\.)")

# The fields of each class that has been defined here.
_defined: dict[str, list[str]] = {}


def define_returned(module: Any, file: Any) -> None:
    """For a module that was loaded from `file`."""
    if not _returns_own_type(module):
        return
    for name, is_enum, body in _classes(file):
        if is_enum:
            _define_enum(name, body)
        else:
            _define_class(name, _DECLARED.findall(body) or list(dict.fromkeys(_STORED.findall(body))))


def _returns_own_type(module: Any) -> bool:
    compiled = getattr(module, "_c", None)
    if compiled is None:  # torch 1.0 had no classes.
        return False
    for name in compiled._method_names():
        _, _, result = str(compiled._get_method(name).schema).rpartition(" -> ")
        if not name.startswith("__") and _OWN_TYPE.search(result):
            return True
    return False


def _classes(file: Any) -> Iterator[tuple[str, bool, str]]:
    """Each with its qualified name, whether it is an enum, and its body."""
    with zipfile.ZipFile(file) as archive:
        for record in archive.namelist():
            path = record.partition("/code/")[2]
            if path.endswith(".py"):
                package = path[: -len(".py")].replace("/", ".")
                for name, base, body in _CLASS.findall(archive.read(record).decode(errors="replace") + "\n"):
                    yield f"{package}.{name}", bool(base), body


def _define_enum(qualified: str, body: str) -> None:
    members = {name: ast.literal_eval(value) for name, value in _MEMBER.findall(body)}
    state = torch.jit._state
    by_name = getattr(state, "_name_to_pyclass", state._script_classes)
    by_name[qualified] = enum.Enum(qualified.rpartition(".")[2], members)


def _define_class(qualified: str, fields: list[str]) -> None:
    """torch fills an instance field by field, in order, and never looks at their types."""
    if qualified in _defined:
        if _defined[qualified] != fields:
            raise RuntimeError(f"an earlier archive in this process had another class {qualified}")
        return
    _defined[qualified] = fields
    name = qualified.rpartition(".")[2]
    stores = "".join(f"        self.{field} = 0\n" for field in fields)
    source = f"class {name}(object):\n    def __init__(self):\n{stores}        pass\n"
    compiler: Any = getattr(torch.jit, "_script", torch.jit)
    usual_naming = compiler._qualified_name
    # The compiler reads a class's source from its file, and would name it after its module.
    with tempfile.TemporaryDirectory() as folder:
        module = _imported(os.path.join(folder, f"bc_suite_class_{len(_defined)}.py"), source)
        compiler._qualified_name = lambda *_: qualified
        try:
            compiler.script(getattr(module, name))
        except RuntimeError:
            return  # One of the user's imports has defined it.
        finally:
            compiler._qualified_name = usual_naming


def _imported(path: str, source: str) -> Any:
    with open(path, "w", encoding="utf-8") as file:
        file.write(source)
    spec: Any = importlib.util.spec_from_file_location(os.path.basename(path)[: -len(".py")], path)
    module = sys.modules[spec.name] = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module
