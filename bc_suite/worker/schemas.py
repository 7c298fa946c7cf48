"""Operator schemas: listing this torch's own, and registering trial ones in a scratch namespace."""

from __future__ import annotations

import os
import re
from typing import Any, Callable

import torch

_libraries: list[Any] = []  # A library's operators go when it is collected.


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
    for argument in schema.arguments if "<default>" in text else ():
        text = text.replace(f" {argument.name}=<default>", f" {argument.name}={_default(argument.default_value)}")
    text = re.sub(r"(Dict|Future)\[([^][]+)\]", r"\1(\2)", re.sub(r"(?<=[( ])string(?=[ \[]|$)", "str", text))
    return text + "()" if text.endswith("-> ") else text


def dump(names: list[str]) -> list[str]:
    """Every aten schema. Before 1.3 they can only be asked for by name, so `names` adds to what Python exposes."""
    if hasattr(torch._C, "_jit_get_all_schemas"):
        return [str(schema) for schema in torch._C._jit_get_all_schemas() if schema.name.startswith("aten::")]
    wanted = set(names)
    for owner in (torch, torch.Tensor, torch._C._nn, torch._C._VariableFunctions):
        wanted.update("aten::" + name for name in dir(owner))
    found = []
    for name in sorted(wanted):
        schemas = torch._C._jit_get_schemas_for_operator(name)
        texts = _texts_in_1_0(name) if schemas and str(schemas[0]).startswith("<") else map(str, schemas)
        found += [_completed(text, schema) for text, schema in zip(texts, schemas)]
    return found


def declared() -> str | None:
    """Where this torch keeps the native_functions.yaml that it was built from, if it ships it."""
    path = os.path.join(os.path.dirname(torch.__path__[0]), "torchgen/packaged/ATen/native/native_functions.yaml")
    return path if os.path.isfile(path) else None


def _refusals(attempt: Callable[[str], object], texts: list[str]) -> list[str | None]:
    found: list[str | None] = []
    for text in texts:
        try:
            attempt(text)
            found.append(None)
        except Exception as error:
            found.append(str(error).strip())
    return found


def parse(schemas: list[str]) -> list[str | None]:
    """Per schema, why this torch can't parse it, or None."""
    return _refusals(torch._C.parse_schema, schemas)


def register(namespace: str, schemas: list[str]) -> list[str | None]:
    """Defines each schema in `namespace`; per schema, why it was refused, or None."""
    _libraries.append(torch.library.Library(namespace, "DEF"))
    return _refusals(_libraries[-1].define, schemas)
