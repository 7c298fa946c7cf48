"""Plants one regression in one operator of a running torch."""

from __future__ import annotations

from typing import Any, Callable

import torch

# A dispatch key that torch leaves unused, above autograd and the backends: a kernel there sees every call as made.
_KEY = "TESTING_ONLY_GenericMode"
_libraries: list[Any] = []  # A library's kernels go when it is collected.


def _is_plain(result: Any) -> bool:
    return bool(result.layout == torch.strided and not result.is_nested and not result.is_quantized)


def _other_values(result: Any) -> Any:
    if result.is_nested or result.layout != torch.strided:
        return result * 2
    if result.is_quantized:
        return result.clone().copy_(result.dequantize() + 1)
    return result.clone().copy_(result + 1)


def _other_strides(result: Any) -> Any:
    if not _is_plain(result):
        return result
    return torch.empty_strided(
        result.shape, [2 * step for step in result.stride()], dtype=result.dtype, device=result.device
    ).copy_(result)


def _mutated(
    original: Callable[..., Any], names: list[str], mutation: str, args: tuple[Any, ...], kwargs: dict[str, Any]
) -> Any:
    given = {**dict(zip(names, args)), **kwargs}
    kind, _, field = mutation.partition(":")
    if kind == "ignore":
        given.pop(field, None)
    try:
        result = original(**given)
    except (RuntimeError, ValueError, TypeError):
        if kind != "drop-errors":
            raise
        return torch.zeros(1)
    if kind == "default-dtype" and given.get("dtype") is None and not result.is_quantized:
        return result.to(torch.float32 if result.dtype == torch.float64 else torch.float64)
    return _other_values(result) if kind == "values" else _other_strides(result) if kind == "strides" else result


def plant(operator: str, mutation: str) -> None:
    """`operator` is like `zeros` or `arange.start`. The mutation `none` only reroutes the call."""
    name, _, overload = operator.partition(".")
    original = getattr(getattr(torch.ops.aten, name), overload or "default")
    names = [argument.name for argument in original._schema.arguments]
    key = torch._C._parse_dispatch_key(_KEY)

    def kernel(*args: Any, **kwargs: Any) -> Any:
        with torch._C._ExcludeDispatchKeyGuard(torch._C.DispatchKeySet(key)):
            return _mutated(original, names, mutation, args, kwargs)

    others, aten = torch.library.Library("_", "IMPL"), torch.library.Library("aten", "IMPL")
    others.fallback(torch.library.fallthrough_kernel, _KEY)
    aten.impl(operator, kernel, _KEY)
    _libraries.extend([others, aten])
    torch._C._dispatch_tls_set_dispatch_key_included(key, True)
