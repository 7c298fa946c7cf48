"""Building a call's inputs. One that recurs, in the next round or in another call, is copied from its first bytes."""

from __future__ import annotations

import contextlib
from typing import Any, Iterator

import torch

from . import values

_MOST_KEPT_BYTES = 64 << 20
# Most inputs above this size never recur, and keeping them all would make the heap grow and shrink for each request.
_LARGE_BYTES = 16 << 10


class _Image:
    """A plain tensor as it was built. Each copy is laid out as that was, and is a view if that was."""

    def __init__(self, tensor: Any, fingerprint: values.Plain, is_strided: bool) -> None:
        self.fingerprint = fingerprint
        self._shape = tuple(tensor.shape)
        self._strides = tensor.stride() if is_strided else None
        self._room = len(fingerprint.memory) // tensor.element_size()
        self._is_view = tensor._base is not None

    def copy(self) -> Any:
        dtype, _, _, requires_grad, memory = self.fingerprint
        tensor = torch.empty(self._room if self._is_view else self._shape, dtype=dtype)
        room = values.memory_of(tensor)
        room[: len(memory)] = memory[: len(room)]  # Its size is torch's own word, which a broken build may not keep.
        if self._strides:
            tensor = tensor.as_strided(self._shape, self._strides)
        elif self._is_view:
            tensor = tensor.view(self._shape)
        return tensor.requires_grad_() if requires_grad else tensor


class _Album:
    """The images of one request."""

    def __init__(self) -> None:
        self._images: dict[int, _Image] = {}
        self._bytes = 0
        self._met: set[int] = set()

    def built(self, spec: dict[str, Any]) -> tuple[Any, Any]:
        # The request outlives its album, so no other spec takes this one's id.
        image = self._images.get(id(spec))
        if image:
            return image.copy(), image.fingerprint
        tensor, fingerprint = _afresh(spec)
        if isinstance(fingerprint, values.Plain) and self._is_worth_keeping(spec, len(fingerprint.memory)):
            is_strided = "strides" in spec
            if not is_strided or (tensor._base is not None and fingerprint.memory):
                self._images[id(spec)] = _Image(tensor, fingerprint, is_strided)
                self._bytes += len(fingerprint.memory)
        self._met.add(id(spec))
        return tensor, fingerprint

    def _is_worth_keeping(self, spec: dict[str, Any], size: int) -> bool:
        return self._bytes < _MOST_KEPT_BYTES and (size <= _LARGE_BYTES or id(spec) in self._met)


_albums: list[_Album] = []


@contextlib.contextmanager
def remembered() -> Iterator[None]:
    """For the span of one request."""
    _albums.append(_Album())
    try:
        yield
    finally:
        _albums.pop()


def _afresh(spec: Any) -> tuple[Any, Any]:
    value = values.decode(spec)
    return value, values.fingerprint(value)


def built(spec: Any) -> tuple[Any, Any]:
    """A new value, and its fingerprint."""
    is_tensor = isinstance(spec, dict) and spec["type"] == "tensor"
    if _albums and is_tensor and "device" not in spec:
        return _albums[-1].built(spec)
    return _afresh(spec)
