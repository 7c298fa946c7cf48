"""Plants one regression in one operator of a running torch."""

from __future__ import annotations

from functools import partial
from typing import Any, Callable

import torch
from bc_worker import build

# A dispatch key that torch leaves unused, above autograd and the backends: a kernel there sees every call as made.
_KEY = "TESTING_ONLY_GenericMode"
_libraries: list[Any] = []  # A library's kernels go when it is collected.


def _is_plain(result: Any) -> bool:
    return bool(result.layout == torch.strided and not result.is_nested and not result.is_quantized)


def _other_values(result: Any) -> Any:
    if result.is_nested or result.layout != torch.strided:
        return result * 2
    if result.is_quantized:
        return result.clone(memory_format=torch.contiguous_format).copy_((result.dequantize() + 1).contiguous())
    return result.clone().copy_(result + 1)


def _other_strides(result: Any) -> Any:
    if not _is_plain(result):
        return result
    return torch.empty_strided(
        result.shape, [2 * step for step in result.stride()], dtype=result.dtype, device=result.device
    ).copy_(result)


def _can_pin() -> bool:
    """A mutant pins only where that works: an error on a plain machine would give it away too easily."""
    return bool(build.accelerator())


def _mutated(mutation: str, original: Any, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
    # A kernel is not passed the arguments that are at their default.
    defaults = {argument.name: argument.default_value for argument in original._schema.arguments}
    given = {**dict(zip(defaults, args)), **kwargs}
    kind, _, field = mutation.partition(":")
    if kind == "ignore":
        given.pop(field, None)
    elif kind == "always" or (kind == "false-as-true" and given.get(field, defaults[field]) is False):
        given[field] = _can_pin()
    try:
        result = original(**given)
    except (RuntimeError, ValueError, TypeError):
        if kind != "drop-errors":
            raise
        return torch.zeros(1)
    if kind == "default-dtype" and given.get("dtype") is None and not result.is_quantized:
        return result.to(torch.float32 if result.dtype == torch.float64 else torch.float64)
    if kind == "values":
        return _other_values(result)
    return _other_strides(result) if kind == "strides" else result


def _overload(full_name: str) -> Any:
    namespace, _, rest = full_name.partition("::")
    name, _, overload = rest.partition(".")
    return getattr(getattr(getattr(torch.ops, namespace), name), overload or "default")


def _reroute(full_name: str, replacement: Callable[..., Any]) -> None:
    """Sends each call of the overload to `replacement(original, args, kwargs)`."""
    original, key = _overload(full_name), torch._C._parse_dispatch_key(_KEY)

    def kernel(*args: Any, **kwargs: Any) -> Any:
        with torch._C._ExcludeDispatchKeyGuard(torch._C.DispatchKeySet(key)):
            return replacement(original, args, kwargs)

    if not _libraries:
        _libraries.append(torch.library.Library("_", "IMPL"))
        _libraries[0].fallback(torch.library.fallthrough_kernel, _KEY)
    namespace, _, name = full_name.partition("::")
    _libraries.append(torch.library.Library(namespace, "IMPL"))
    _libraries[-1].impl(name, kernel, _KEY)
    torch._C._dispatch_tls_set_dispatch_key_included(key, True)


def plant(operator: str, mutation: str) -> None:
    """`operator` is like `zeros` or `arange.start`. The mutation `none` only reroutes the call."""
    _reroute(f"aten::{operator}", partial(_mutated, mutation))


def _slightly_off(tensor: Any) -> Any:
    if tensor.dtype == torch.bool:
        return ~tensor
    is_inexact = tensor.is_floating_point() or tensor.is_complex()
    share = 0.1 if tensor.dtype in (torch.float16, torch.bfloat16) else 0.01  # A step of bfloat16 is nearly 1%.
    return tensor * (1 + share) + share if is_inexact else tensor + 1


def _wrong(tensor: Any, mutation: str, in_place: bool) -> Any:
    if mutation == "gradient":
        if tensor.requires_grad:
            tensor.register_hook(lambda gradient: None if gradient is None else gradient * 1.01)
        return tensor
    if not _is_plain(tensor):
        return tensor.copy_(_other_values(tensor)) if in_place else _other_values(tensor)
    changed = _slightly_off(tensor)
    if mutation == "last-value":
        is_last = torch.arange(tensor.numel()).reshape(tensor.shape) == tensor.numel() - 1
        changed = torch.where(is_last, changed, tensor)
    return (tensor if in_place else tensor.clone()).copy_(changed)


def _with_wrong_result(mutation: str, original: Any, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
    """Of several results only the first is changed, as the others may be scratch space."""
    result = original(*args, **kwargs)
    if mutation == "none":
        return result
    alias = original._schema.returns[0].alias_info
    in_place = alias is not None and alias.is_write
    if isinstance(result, torch.Tensor):
        return _wrong(result, mutation, in_place)
    return type(result)([_wrong(result[0], mutation, in_place), *result[1:]]) if result else result


def plant_in_results(overloads: list[str], mutation: str) -> None:
    """`values` and `last-value` are off by 1% plus 0.01, or by 1 for integers; a `gradient` is off by 1%."""
    for full_name in overloads:
        _reroute(full_name, partial(_with_wrong_result, mutation))


def _tensors(value: Any) -> list[Any]:
    if isinstance(value, (list, tuple)):
        return [tensor for item in value for tensor in _tensors(item)]
    return [value] if isinstance(value, torch.Tensor) and _is_plain(value) else []


def _is_set_off(kind: str, trigger: str, given: dict[str, Any]) -> bool:
    operands = _tensors(list(given.values()))
    if not operands:
        return False
    first, longest = operands[0], max(operand.numel() for operand in operands)
    if kind == "dtype":
        return bool(first.dtype == getattr(torch, trigger))
    if trigger == "empty":
        return any(not operand.numel() for name, value in given.items() if name != "out" for operand in _tensors(value))
    if kind == "size":
        return bool(longest > 16 and longest % 16 if trigger == "tail" else longest > int(trigger))
    if trigger == "channels-last":
        is_image = first.dim() == 4 and first.is_contiguous(memory_format=torch.channels_last)
        return bool(is_image and not first.is_contiguous())
    if kind == "layout":
        return int(trigger) < len(operands) and not operands[int(trigger)].is_contiguous()
    if trigger == "no_grad":
        return not torch.is_grad_enabled()
    if trigger == "threads":
        return bool(torch.get_num_threads() > 1 and longest > 32768)
    if kind == "mode":
        name, _, value = trigger.partition("=")
        return str(given.get(name)) == value
    return kind != "none"


def _with_narrow_fault(fault: str, original: Any, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
    # A kernel is not passed the arguments that are at their default.
    given = {argument.name: argument.default_value for argument in original._schema.arguments}
    given.update(zip(given, args), **kwargs)
    kind, _, trigger = fault.partition(":")
    if not _is_set_off(kind, trigger, given):
        return original(*args, **kwargs)
    if trigger == "empty":
        raise RuntimeError("a planted fault for an empty operand")
    if kind not in ("identity", "constant"):
        return _with_wrong_result("last-value", original, args, kwargs)
    before = _tensors(list(given.values()))[0].detach().clone()
    returned = original(*args, **kwargs)
    for result in _tensors(returned)[:1]:
        if kind == "constant":
            result.data.fill_(int(trigger))
        elif (result.dtype, result.shape) == (before.dtype, before.shape):
            result.data.copy_(before)
    return returned


def plant_narrowly(operator: str, fault: str) -> None:
    """A fault of `census.py` in every overload. Where it is set off, the last value is wrong, as for `last-value`."""
    for full_name in mutable_overloads().get(operator, []):
        _reroute(full_name, partial(_with_narrow_fault, fault))


def mutable_overloads() -> dict[str, list[str]]:
    """By operator, the overloads that go through the dispatcher and whose first result is a tensor, or a list."""
    overloads: dict[str, list[str]] = {}
    dispatched = set(torch._C._dispatch_get_all_op_names())
    for schema in torch._C._jit_get_all_schemas():
        full_name = f"{schema.name}.{schema.overload_name}".rstrip(".")
        if full_name in dispatched and schema.returns and str(schema.returns[0].type) in ("Tensor", "List[Tensor]"):
            overloads.setdefault(schema.name, []).append(full_name)
    return {operator: sorted(set(names)) for operator, names in overloads.items()}
