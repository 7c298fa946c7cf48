"""Runs the samples of torch's OpInfo and ModuleInfo databases, and notes the aten calls that they make."""

from __future__ import annotations

import contextlib
import itertools
import math
import random
import sys
import types
import unittest
import zlib
from typing import Any, Callable, Iterator, NamedTuple

import torch
from bc_worker import values
from torch.utils._python_dispatch import TorchDispatchMode

_SAMPLES_PER_ENTRY = 120
_SAMPLES_PER_LAYER = 12
_CALLS_PER_OVERLOAD = 8
_VARIETY_PER_OVERLOAD = 40
_MOST_ELEMENTS = 1000
_IDEAL_ELEMENTS = 12
# Numbers that choose a behaviour, so that each value is worth a call.
_MODES = frozenset(("reduction", "mode", "interpolation_mode", "padding_mode", "p", "ord", "correction", "groups"))
_DTYPES = (torch.float32, torch.int64, torch.bool, torch.complex64)
_STORED_DTYPES = (*_DTYPES, torch.int32, torch.uint8, torch.float64)


class Captured(NamedTuple):
    """One call. `traits` say what sets it apart from others of its overload; a lower `cost` is a better fixture."""

    cost: float
    traits: frozenset[str]
    arguments: dict[str, Any]


def _tensors(arguments: dict[str, Any]) -> Iterator[Any]:
    for value in arguments.values():
        items = value if isinstance(value, (list, tuple)) else [value]
        yield from (item for item in items if isinstance(item, torch.Tensor))


def _trait(name: str, value: Any) -> str:
    if isinstance(value, torch.Tensor):
        return f"{name}: {value.dtype}"
    if isinstance(value, (bool, str)) or value is None or (name in _MODES and isinstance(value, (int, float))):
        return f"{name}={value}"
    return f"{name} given"


def _outline(value: Any) -> Any:
    """All of an argument but a tensor's elements and dtype."""
    if isinstance(value, (list, tuple)):
        return [_outline(item) for item in value]
    return value.shape if isinstance(value, torch.Tensor) else value


def _is_bland(value: Any) -> bool:
    """Whether it would hide a fault: a factor of one, equal elements, or a size at which results saturate or vanish."""
    if isinstance(value, float):
        return value == 1
    if not (isinstance(value, torch.Tensor) and value.is_floating_point()):
        return False
    is_uniform = value.numel() > 1 and value.min() == value.max()
    return bool(is_uniform or not 0.05 < value.abs().max() < 12)


def _cost(given: dict[str, Any], remoteness: int) -> float:
    """A sample meant for the operator is better than a call made for another. A small matrix is the best size."""
    tensors = list(_tensors(given))
    if not tensors:
        return remoteness
    misfit = abs(math.log(math.prod(min(size, 3) for size in tensors[0].shape) / _IDEAL_ELEMENTS))
    bland = sum(map(_is_bland, [*tensors, *(value for value in given.values() if isinstance(value, float))]))
    return 2 * remoteness + 3 * bland + misfit + sum(tensor.numel() for tensor in tensors) / 200


def _is_storable(tensor: Any) -> bool:
    is_plain = tensor.layout == torch.strided and not tensor.is_nested and tensor.device.type == "cpu"
    return bool(is_plain and tensor.dtype in _STORED_DTYPES and 0 < tensor.numel() <= _MOST_ELEMENTS)


def _copied(value: Any) -> Any:
    if isinstance(value, (list, tuple)):
        return [_copied(item) for item in value]
    if isinstance(value, torch.Tensor):
        return value.detach().resolve_conj().clone(memory_format=torch.contiguous_format)
    return value


class _Listener(TorchDispatchMode):  # type: ignore[misc]
    """In inference mode it hears composite operators whole. It then takes each apart, to hear those inside."""

    def __init__(self, private: list[str]) -> None:
        super().__init__()
        self.sampled = ""
        self._private = private
        self.calls: dict[str, dict[frozenset[str], Captured]] = {}
        self.variety: dict[str, dict[str, Captured]] = {}
        self._depth = 0

    def _note(self, operator: Any, args: tuple[Any, ...], kwargs: dict[str, Any]) -> None:
        schema = operator._schema
        given = {**dict(zip((argument.name for argument in schema.arguments), args)), **kwargs}
        tensors = list(_tensors(given))
        name = schema.name.partition("::")[2]
        if (name.startswith("_") and name not in self._private) or not all(map(_is_storable, tensors)):
            return
        if (given.get("eps") or 0) < 0:  # It only makes NaNs.
            return
        overload = f"{schema.name}.{schema.overload_name}".rstrip(".")
        traits = frozenset(_trait(name, value) for name, value in given.items())
        remoteness = min(self._depth, 2) + (not self.sampled.endswith(name))
        cost = _cost(given, remoteness)
        known = self.calls.setdefault(overload, {})
        is_better = traits not in known or cost < known[traits].cost
        outline = repr({name: _outline(value) for name, value in given.items()})
        outlined = self.variety.setdefault(overload, {})
        if (not is_better and outline in outlined) or not all(tensor.isfinite().all() for tensor in tensors):
            return
        arguments = {name: _copied(value) for name, value in given.items()}
        if is_better:
            known[traits] = Captured(cost, traits, arguments)
        # Among calls that are equally remote, any order will do but that of their making.
        outlined.setdefault(outline, Captured(remoteness + zlib.crc32(outline.encode()) / 2**32, traits, arguments))

    def __torch_dispatch__(self, operator: Any, classes: Any, args: Any = (), kwargs: Any = None) -> Any:
        kwargs = kwargs or {}
        self._note(operator, args, kwargs)
        self._depth += 1
        try:
            if operator.has_kernel_for_dispatch_key("CompositeImplicitAutograd"):
                with self:
                    return operator._op_dk(torch._C.DispatchKey.CompositeImplicitAutograd, *args, **kwargs)
            return operator(*args, **kwargs)
        finally:
            self._depth -= 1


def _listen(listener: _Listener, function: Callable[..., Any], args: Any, kwargs: dict[str, Any]) -> None:
    # A sample that needs a GPU or a missing package has nothing to tell.
    with contextlib.suppress(Exception), torch.inference_mode(), listener:
        function(*args, **kwargs)


def _seeded(make: Callable[[], Any], most: int) -> list[Any]:
    torch.manual_seed(0)
    random.seed(0)
    samples = []
    with contextlib.suppress(Exception):
        for sample in itertools.islice(make(), most):
            samples.append(sample)
    return samples


def _run_operator(listener: _Listener, info: Any) -> None:
    listener.sampled = info.name.replace(".", "_")
    supported = [dtype for dtype in _DTYPES if info.supports_dtype(dtype, "cpu")]
    for dtype in [dtype for dtype in supported if dtype in _DTYPES[:2]] or supported:
        most = _SAMPLES_PER_ENTRY if dtype == supported[0] else _SAMPLES_PER_ENTRY // 10
        for sample in _seeded(lambda: info.sample_inputs("cpu", dtype), most):  # noqa: B023
            for function in (info.op, *(alias.op for alias in info.aliases)):
                _listen(listener, function, (sample.input, *sample.args), sample.kwargs)


def _run_layer(listener: _Listener, info: Any) -> None:
    def make() -> Any:
        return info.module_inputs_func(info, device="cpu", dtype=torch.float32, requires_grad=False, training=False)

    listener.sampled = info.name
    for sample in _seeded(make, _SAMPLES_PER_LAYER):
        built, called = sample.constructor_input, sample.forward_input
        with contextlib.suppress(Exception):
            _listen(listener, info.module_cls(*built.args, **built.kwargs).eval(), called.args, called.kwargs)


def _varied(calls: list[Captured]) -> list[Captured]:
    """The best float call, then whichever adds the most traits that the earlier ones lack."""
    calls = sorted(calls, key=lambda call: (call.cost, sorted(call.traits)))
    chosen = [next((call for call in calls if any("float32" in trait for trait in call.traits)), calls[0])]
    seen = set(chosen[0].traits)
    while len(chosen) < _CALLS_PER_OVERLOAD:
        best = max(calls, key=lambda call: len(call.traits - seen))
        if best.traits <= seen:
            break
        chosen.append(best)
        seen |= best.traits
    return chosen


def _encoded(value: Any) -> Any:
    """Floats are rounded, which keeps a golden short and hides how this machine's LAPACK made a sample."""
    if isinstance(value, list):
        return {"type": "list", "items": [_encoded(item) for item in value]}
    if isinstance(value, (torch.dtype, torch.layout, torch.memory_format)):
        return {"type": "object", "name": str(value)}
    if isinstance(value, float) and abs(value) > 0.01:
        value = round(value, 3)
    encoded = values.encode(value)
    if isinstance(value, torch.Tensor) and (value.is_floating_point() or value.is_complex()):
        encoded["values"] = [round(number, 3) for number in encoded["values"]]
    return encoded


def _spelled(calls: list[Captured]) -> list[dict[str, Any]]:
    return [{name: _encoded(value) for name, value in call.arguments.items()} for call in calls]


def _nearest(calls: list[Captured]) -> list[Captured]:
    return sorted(calls, key=lambda call: call.cost)[:_VARIETY_PER_OVERLOAD]


def capture(private: list[str]) -> dict[str, dict[str, list[dict[str, Any]]]]:
    """Calls by overload, each as its arguments by name: the `best` few, which differ in their modes and dtypes, and a
    `variety` of shapes and numbers.

    Of the operators whose names start with an underscore, only those in `private` are noted.
    """
    # The databases import this test library only for a base class, and no release's wheel depends on it.
    sys.modules["expecttest"] = types.SimpleNamespace(TestCase=unittest.TestCase)  # type: ignore[assignment]
    from torch.testing._internal.common_methods_invocations import op_db
    from torch.testing._internal.common_modules import module_db

    listener = _Listener(private)
    for info in op_db:
        _run_operator(listener, info)
    for info in module_db:
        _run_layer(listener, info)
    best = {overload: _spelled(_varied(list(calls.values()))) for overload, calls in listener.calls.items() if calls}
    variety = {overload: _spelled(_nearest(list(calls.values()))) for overload, calls in listener.variety.items()}
    return {"best": best, "variety": variety}
