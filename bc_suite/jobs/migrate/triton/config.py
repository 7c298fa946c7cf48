"""What a model's config.pbtxt says about calling it."""

from dataclasses import dataclass
from math import prod
from pathlib import Path
from typing import Literal

from bc_suite.findings import BcSuiteError

NAME = "config.pbtxt"
VARIABLE = -1
TEXT = "str"


@dataclass(frozen=True)
class Port:
    """An input or an output. `dims` are what the model sees after any `reshape`, without the batch.

    `place` is its file and line. A control input of a sequence has one value in its first call and one in a later:
    its `signals`.
    """

    name: str
    dtype: str
    dims: tuple[int, ...]
    place: str
    optional: bool = False
    signals: tuple[float, float] | None = None

    def shape(self, batch: int | None) -> tuple[int, ...]:
        return self.dims if batch is None else (batch, *self.dims)

    def allows(self, shape: list[int], batch: int | None) -> bool:
        declared = self.shape(batch)
        if self.dtype == TEXT:  # Strings come in one flat list.
            return VARIABLE in declared or prod(shape) == prod(declared)
        if len(shape) != len(declared):
            return False
        return all(wanted in (VARIABLE, size) for wanted, size in zip(declared, shape, strict=True))

    @property
    def index(self) -> int | None:
        """The N of `NAME__N`."""
        number = self.name.partition("__")[2]
        return int(number) if number.isascii() and number.isdigit() else None


@dataclass(frozen=True)
class ModelConfig:
    """That of a TorchScript model. `batch_limit` is 0 if the model takes no batch, and is stated at `limit_place`.

    `runs_on` is the kind of its instances. `unread` says why its inputs can't be made from the config, if they can't.
    """

    path: Path
    file_names: tuple[str, ...]
    batch_limit: int
    limit_place: str
    inputs: tuple[Port, ...]
    outputs: tuple[Port, ...]
    inference_mode: bool
    optimised: bool
    runs_on: Literal["auto", "cpu", "gpu", "model"]
    unread: str | None

    def device(self, *, has_gpu: bool) -> str | None:
        """What Triton maps the model to, as nearly as this machine allows."""
        if self.runs_on == "model":
            return None
        return "cuda" if has_gpu and self.runs_on != "cpu" else "cpu"


@dataclass(frozen=True)
class OtherBackEnd:
    """An ensemble, or a model that is not served as TorchScript."""

    name: str


def mistake(place: str, message: str, next_step: str = "Correct the config in the input folder.") -> BcSuiteError:
    return BcSuiteError(f"{place}: {message}", id="bad-config", next_step=next_step)
