"""Running without the optimiser, which takes over from a method's second call."""

from bc_suite import releases
from bc_suite.readers.requests import Request
from bc_suite.readers.workers import Torch, Worker

_HAS_SWITCH = (1, 3)


class _StopOptimising(Request[None], frozen=True):
    handler = "tap.stop_optimising"
    answer = type(None)


def worker_without(torch: Torch) -> Worker:
    """A new one. The oldest releases can't turn their optimiser off."""
    worker = Worker(torch)
    if releases.minor(torch.build.version) >= _HAS_SWITCH:
        worker.on_restart.append(_StopOptimising())
    return worker
