"""The GPU that a worker is given, and the faults of one."""

import msgspec

from bc_suite.findings import BcSuiteError
from bc_suite.findings.catalogue import KINDS
from bc_suite.golden.record import NO_TF32, Conditions, Tf32


class Gpu(msgspec.Struct, frozen=True):
    """These hold for the whole of a process. They mean what they do in `Conditions`."""

    name: str = "cuda"
    as_saved: bool = False
    tf32: Tf32 | None = NO_TF32

    @classmethod
    def under(cls, conditions: Conditions) -> "Gpu | None":
        """None if they need none."""
        if not conditions.uses_gpu:
            return None
        name = conditions.device if conditions.device and conditions.device != "cpu" else "cuda"
        return cls(name, conditions.as_saved, conditions.tf32)


class DeviceFault(BcSuiteError):
    """The GPU, its driver or torch's build for it failed. That says nothing of the archive, and is never kept."""

    def __init__(self, gpu: Gpu, cause: str) -> None:
        message = f"{gpu.name} fails on this machine: {cause}"
        super().__init__(message, id="device-fault", next_step=KINDS["device-fault"].next_step)
