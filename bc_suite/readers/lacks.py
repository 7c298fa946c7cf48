"""When an error of torch's is the machine's fault and not the archive's: a device or a custom operator is missing."""

import re
from dataclasses import dataclass
from typing import Literal

from bc_suite.findings import Finding, make
from bc_suite.readers import messages
from bc_suite.readers.observation import Observation
from bc_suite.script.source import is_custom

_NO_DEVICE = re.compile(
    r"Cannot initialize CUDA|not compiled with (CUDA|XPU|MPS)|NVIDIA driver|No CUDA GPUs|CUDA driver version"
    r"|invalid device ordinal|no CUDA-capable device|not linked with support for|Cannot access accelerator"
    r"|arguments from the '(Sparse|Quantized)?(MPS|XPU|XLA|HPU|HIP|Vulkan|Metal)' backend"
    r"|[Pp]inned memory requires|pin_memory allocator|pin memory without|Cannot get \w+ generator without",
)
# On a GPU, this says instead that torch lacks the kernel.
_NO_CUDA_BACKEND = re.compile(r"arguments from the '(Sparse|Quantized)?CUDA' backend")


@dataclass(frozen=True)
class Lack:
    """Something that an archive needs and this machine does not have. `message` starts with "needs".

    `namespace` is that of a missing operator or class.
    """

    id: Literal["missing-device", "missing-operator"]
    message: str
    place: str | None = None
    namespace: str | None = None

    def finding(self, device_step: str) -> Finding:
        """`device_step` says how the command at hand can do without the device."""
        step = device_step if self.id == "missing-device" else None
        return make(self.id, self.message, place=self.place, next_step=step)


OTHER_GENERATOR = Lack(
    "missing-device", "needs the kind of device that recorded it: its outputs are random, and each kind draws its own"
)


def in_call(error: str, *, on_gpu: bool = False) -> Lack | None:
    reason = messages.reason(error)
    if _NO_DEVICE.search(reason) or (not on_gpu and _NO_CUDA_BACKEND.search(reason)):
        return Lack("missing-device", f"needs a device that this machine lacks: {reason}", messages.place(error))
    return None


def in_load(error: str, *, on_gpu: bool = False) -> Lack | None:
    operator = re.search(r"Unknown builtin op: ((\w+)::\w+)", error)
    custom_class = re.search(r"__torch__\.torch\.classes\.((\w+)\.\w+)", messages.reason(error))
    for missing in filter(None, (operator, custom_class)):
        name, namespace = missing.groups()
        if is_custom(namespace):
            return Lack("missing-operator", f"needs {name}, which is not part of torch", namespace=namespace)
    return in_call(error, on_gpu=on_gpu)


def in_replay(seen: Observation) -> Lack | None:
    if seen.load_error is not None:
        return in_load(seen.load_error, on_gpu=seen.on_gpu)
    for error in seen.errors():
        lack = in_call(error, on_gpu=seen.on_gpu)
        if lack:
            return lack
    return None
