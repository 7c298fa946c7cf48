"""Operator schemas: listing this torch's own, and parsing, comparing and registering trial ones."""

from __future__ import annotations

import os
import re
from typing import Any, Callable

import torch

_libraries: dict[str, Any] = {}  # A library's operators go when it is collected.


def _default(value: Any) -> str:
    if isinstance(value, (str, torch.device)):
        return f'"{value}"'
    return repr(value)


def _texts_in_1_0(name: str) -> list[str]:
    """torch 1.0 prints schemas only when it lists the overloads that a wrong call failed to match."""
    try:
        torch.jit.CompilationUnit("def f(x):\n  return x.{}(no_such=1)\n".format(name.partition("::")[2]))
    except RuntimeError as error:
        return re.findall(r"for operator (.*):\n", str(error))
    return []


def _completed(text: str, schema: Any) -> str:
    """Until 1.2, torch printed no defaults, and some types in another way."""
    if "<default>" in text:
        for argument in schema.arguments:
            text = text.replace(f" {argument.name}=<default>", f" {argument.name}={_default(argument.default_value)}")
    text = re.sub(r"(?<=[( ])string(?=[ \[]|$)", "str", text)
    text = re.sub(r"(Dict|Future)\[([^][]+)\]", r"\1(\2)", text)
    return text + "()" if text.endswith("-> ") else text


def operators(names: list[str]) -> list[str]:
    """Every operator's schemas. Before 1.3 only aten's, by name: `names` adds to what Python exposes."""
    if hasattr(torch._C, "_jit_get_all_schemas"):
        return [str(schema) for schema in torch._C._jit_get_all_schemas()]
    wanted = set(names)
    for owner in (torch, torch.Tensor, torch._C._nn, torch._C._VariableFunctions):
        wanted.update("aten::" + name for name in dir(owner))
    listed = []
    for name in sorted(wanted):
        schemas = torch._C._jit_get_schemas_for_operator(name)
        texts = _texts_in_1_0(name) if schemas and str(schemas[0]).startswith("<") else map(str, schemas)
        listed += [_completed(text, schema) for text, schema in zip(texts, schemas)]
    return listed


def methods() -> list[str]:
    """The schemas of custom classes' methods, where this torch can list them."""
    if not hasattr(torch._C, "_jit_get_custom_class_schemas"):
        return []
    return [str(schema) for schema in torch._C._jit_get_custom_class_schemas()]


def yaml_path() -> str | None:
    """Where this torch keeps the native_functions.yaml that it was built from, if it ships it."""
    path = os.path.join(os.path.dirname(torch.__path__[0]), "torchgen/packaged/ATen/native/native_functions.yaml")
    return path if os.path.isfile(path) else None


def library(namespace: str) -> Any:
    if namespace not in _libraries:
        _libraries[namespace] = torch.library.Library(namespace, "DEF")
    return _libraries[namespace]


def _refusal(attempt: Callable[[str], object], text: str) -> str | None:
    try:
        attempt(text)
    except Exception as error:
        return str(error).strip()
    return None


def parse(schemas: list[str]) -> list[str | None]:
    """Per schema, why this torch can't parse it, or None."""
    return [_refusal(torch._C.parse_schema, text) for text in schemas]


def register(namespace: str, schemas: list[str]) -> list[str | None]:
    """Defines each schema in a scratch namespace; per schema, why it was refused, or None."""
    return [_refusal(library(namespace).define, text) for text in schemas]


def compatible(old: str, new: str) -> bool:
    """The verdict of torch's own rule. Where it can't parse a schema, or itself fails, that counts as no."""
    if any(parse([old, new])):
        return False
    try:
        return bool(torch._C.parse_schema(new).is_backward_compatible_with(torch._C.parse_schema(old)))
    except IndexError:
        return False
