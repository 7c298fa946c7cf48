"""What the settings and a golden say of the conditions of a replay. `steps.placement` decides on them."""

from bc_suite import releases
from bc_suite.findings import BcSuiteError
from bc_suite.golden.record import Golden
from bc_suite.readers.build import Build
from bc_suite.readers.settings import RunSettings

# torch's default on x86-64 was fbgemm until then.
_X86_ENGINE_SINCE = (2, 0)


def require(settings: RunSettings, build: Build) -> None:
    """Raises if the settings ask for what this torch or this machine lacks."""
    if settings.device and not build.has(settings.device):
        message = f"there is no device {settings.device}: torch {build.version} finds {build.gpus} GPUs here"
        raise BcSuiteError(message, id="missing-device", next_step="Use a machine and a torch with CUDA, or the CPU.")
    if settings.engine and settings.engine not in build.engines:
        offered = ", ".join(build.engines) or "none"
        raise BcSuiteError(f"torch {build.version} has no quantized engine {settings.engine}; it has {offered}")


def recorded_engine(golden: Golden) -> str | None:
    """A golden of format 1 does not say, but its release's default is known."""
    if golden.conditions:
        return golden.conditions.engine
    if "x86_64" not in golden.build:
        return None
    return "fbgemm" if releases.minor(golden.torch) < _X86_ENGINE_SINCE else "x86"
