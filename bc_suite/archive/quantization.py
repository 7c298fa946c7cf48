"""Telling from its weights and zero points that a model was quantized for qnnpack, which no archive says.

qnnpack's settings give activations all 8 bits and weights one scale. fbgemm's and x86's keep activations to 7 bits,
because those engines overflow with more on a processor that lacks VNNI.
"""

import re
from collections.abc import Iterator

from bc_suite.archive.objects import StoredTensor
from bc_suite.archive.read import Archive
from bc_suite.script.constants import literal

QNNPACK = "qnnpack"
_STATIC_LAYER = re.compile(r"quantized::(linear|conv(_transpose)?\dd)(_relu)?")
# Values on both sides of zero have their zero point near 128 in 8 bits, and near 64 in 7.
_LEAST_FULL_RANGE = 96


def suits_qnnpack(archive: Archive) -> bool:
    if not any(_STATIC_LAYER.fullmatch(call.name) for call in archive.operators):
        return False
    schemes = [str(tensor.quantizer[0]) for tensor in archive.tensors if isinstance(tensor.quantizer, tuple)]
    if any("per_channel" in scheme for scheme in schemes):
        return False
    return any(isinstance(point, int) and point >= _LEAST_FULL_RANGE for point in _zero_points(archive))


def _zero_points(archive: Archive) -> Iterator[object]:
    """Those of activations: in the code of a traced model, and in the attributes of a scripted one."""
    for call in archive.operators:
        if _STATIC_LAYER.fullmatch(call.name):
            yield from map(literal, call.node.args[-1:])
        elif call.name == "aten::quantize_per_tensor":
            yield from map(literal, call.node.args[2:3])
    for path, value in archive.leaves():
        if "zero_point" in path.rpartition(".")[2]:
            yield _first_integer(archive, value) if isinstance(value, StoredTensor) else value


def _first_integer(archive: Archive, tensor: StoredTensor) -> int | None:
    if tensor.storage.dtype.name != "int64" or tensor.shape not in ((), (1,)):
        return None
    start = tensor.offset * 8
    return int.from_bytes(archive.container.read(tensor.storage.record)[start : start + 8], "little", signed=True)
