"""What a torch says of itself."""

import msgspec

from bc_suite import releases


class Upgrader(msgspec.Struct, frozen=True):
    operator: str
    name: str
    version: int
    old_schema: str


class Build(msgspec.Struct, frozen=True):
    version: str
    build: str
    accelerator: str | None
    private_loader: str | None
    upgraders: list[Upgrader]
    gpus: int = 0
    engine: str | None = None
    engines: list[str] = []
    has_lite_interpreter: bool = False

    def has(self, device: str) -> bool:
        """Whether torch finds it, which is not to say that it works."""
        return device == "cpu" or int(device.partition(":")[2] or 0) < self.gpus

    @property
    def release(self) -> str:
        return releases.release_of(self.version)

    @property
    def operator_version(self) -> int:
        return max((upgrader.version for upgrader in self.upgraders), default=0)
