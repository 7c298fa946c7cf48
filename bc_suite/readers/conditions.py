"""The conditions of a replay: a golden's own, as far as the settings and this machine allow."""

from msgspec.structs import replace

from bc_suite import releases
from bc_suite.findings import BcSuiteError
from bc_suite.golden.record import Conditions, Golden
from bc_suite.readers.build import Build
from bc_suite.readers.settings import RunSettings

# torch's default on x86-64 was fbgemm until then.
_X86_ENGINE_SINCE = (2, 0)


def _has_device(build: Build, device: str) -> bool:
    return device == "cpu" or int(device.partition(":")[2] or 0) < build.gpus


def require(settings: RunSettings, build: Build) -> None:
    """Raises if the settings ask for what this torch or this machine lacks."""
    if settings.device and not _has_device(build, settings.device):
        message = f"there is no device {settings.device}: torch {build.version} finds {build.gpus} GPUs here"
        raise BcSuiteError(message, id="missing-device", next_step="Use a machine and a torch with CUDA, or the CPU.")
    if settings.engine and settings.engine not in build.engines:
        offered = ", ".join(build.engines) or "none"
        raise BcSuiteError(f"torch {build.version} has no quantized engine {settings.engine}; it has {offered}")


def for_recording(settings: RunSettings, build: Build) -> Conditions:
    return Conditions(
        device=settings.device or (None if build.gpus else "cpu"),
        engine=settings.engine or build.engine,
        engine_chosen=settings.engine is not None,
        unoptimised=settings.no_optimiser,
    )


def for_checking(golden: Golden | None, settings: RunSettings, build: Build) -> Conditions:
    """An engine that nobody chose is left to this torch, as it would be in production."""
    recorded = (golden.conditions if golden else None) or Conditions()
    device = settings.device or recorded.device
    if device and not _has_device(build, device):
        device = "cuda" if build.gpus else "cpu"
    chosen = settings.engine or (recorded.engine if recorded.engine_chosen else None)
    if chosen not in build.engines:
        chosen = None
    return replace(
        recorded,
        device=device,
        engine=chosen or build.engine,
        engine_chosen=chosen is not None,
        unoptimised=settings.no_optimiser or recorded.unoptimised,
    )


def recorded_engine(golden: Golden) -> str | None:
    """A golden of format 1 does not say, but its release's default is known."""
    if golden.conditions:
        return golden.conditions.engine
    if "x86_64" not in golden.build:
        return None
    return "fbgemm" if releases.minor(golden.torch) < _X86_ENGINE_SINCE else "x86"


def crosses_devices(golden: Golden, conditions: Conditions) -> bool:
    """Whether one of the recording and the replay is on a GPU, and the other is not."""
    recorded = (golden.conditions or Conditions(device="cpu")).device
    if recorded is None or conditions.device is None:
        return False
    return (recorded == "cpu") != (conditions.device == "cpu")
