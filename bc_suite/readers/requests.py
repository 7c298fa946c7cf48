"""What a worker can be asked. A new request is a class like these, and the function in `worker/` that it names."""

from typing import Any, ClassVar, Generic, TypeVar

import msgspec

from bc_suite.readers.build import Build
from bc_suite.readers.gpus import Gpu

T = TypeVar("T")


class Request(msgspec.Struct, Generic[T], frozen=True):
    """Its fields are the arguments of `handler`, a `module.function` in `worker/`, which returns an `answer`."""

    handler: ClassVar[str]
    answer: ClassVar[Any]

    @property
    def size(self) -> int:
        """How many requests it counts as, in the life of a worker."""
        return 1

    @property
    def needed_gpu(self) -> Gpu | None:
        return None


class Job(Request[Any], frozen=True):
    """A function in any Python file, to be called inside a worker."""

    handler = "jobs.run"
    answer = object

    file: str
    function: str
    arguments: dict[str, Any] = {}


class Setup(Request[Build], frozen=True):
    """What every worker does before its first archive. `memory_cap` is bytes beyond what torch itself maps.

    A worker sees no GPU unless it starts a `gpu`, or only `counts_gpus`.
    """

    handler = "setup.setup"
    answer = Build

    libraries: tuple[str, ...] = ()
    imports: tuple[str, ...] = ()
    jobs: tuple[Job, ...] = ()
    threads: int = 1
    memory_cap: int = 0
    counts_gpus: bool = False
    gpu: Gpu | None = None
