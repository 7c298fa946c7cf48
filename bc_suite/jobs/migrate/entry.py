"""One model's entry in the manifest, and its text."""

import hashlib
from typing import Annotated

import msgspec
import tomlkit
from tomlkit.items import Item, KeyType, SingleKey

from bc_suite.golden.record import Tolerance

_Margin = Annotated[float, msgspec.Meta(ge=0, le=1e30)]


class PlannedCall(msgspec.Struct, forbid_unknown_fields=True, omit_defaults=True):
    method: str = "forward"
    inputs: list[object] = []
    raises: str | None = None


# One call, or several on one load.
PlannedExample = PlannedCall | Annotated[list[PlannedCall], msgspec.Meta(min_length=1)]


class ModelEntry(msgspec.Struct, forbid_unknown_fields=True, omit_defaults=True, kw_only=True):
    """One model's settings. What is left out is worked out."""

    skip: bool = False
    copy: bool = False
    release: str | None = None
    eval: bool | None = None
    grad: bool = False
    engine: Annotated[str, msgspec.Meta(pattern=r"^\w+$")] | None = None
    device: Annotated[str, msgspec.Meta(pattern=r"^(cpu|cuda(:\d{1,3})?)$")] | None = None
    to_cpu: bool = False
    no_optimiser: bool = False
    max_batch: Annotated[int, msgspec.Meta(ge=1)] | None = None
    rtol: _Margin | None = None
    atol: _Margin | None = None
    min_cosine: Annotated[float, msgspec.Meta(gt=0, le=1)] | None = None
    accept: list[str] = []
    load_libraries: list[str] = []
    trusted_libraries: list[str] | None = None
    imports: list[str] = []
    requests: Annotated[str, msgspec.Meta(pattern=r"^[^\x00]+$")] | None = None
    whole_outputs: bool = False
    inputs: list[object] | None = None
    examples: list[PlannedExample] = []

    @property
    def sequences(self) -> list[list[PlannedCall]]:
        """Every example, as the calls that share one load."""
        sequences = []
        if self.inputs is not None:
            sequences.append([PlannedCall(inputs=self.inputs)])
        for example in self.examples:
            sequences.append(example if isinstance(example, list) else [example])
        return sequences

    @property
    def tolerance(self) -> Tolerance | None:
        return Tolerance.given(self.rtol, self.atol, self.min_cosine)

    @property
    def sums(self) -> dict[str, str]:
        """Short digests of its release, its calls and the whole, by which an edit of each is told."""
        parts = {"release": self.release, "calls": self.sequences, "whole": self}
        return {name: hashlib.sha256(msgspec.json.encode(part)).hexdigest()[:6] for name, part in parts.items()}

    @property
    def checksum(self) -> str:
        return "-".join(self.sums.values())

    def kept(self, checksum: object) -> set[str]:
        """Which of its `sums` are as they were when `checksum` was written."""
        written = dict(zip(self.sums, str(checksum).split("-"), strict=False))
        return {name for name, digest in self.sums.items() if written.get(name) == digest}


def quoted_key(name: str) -> SingleKey:
    return SingleKey(name, KeyType.Basic)


def heading(name: str) -> str:
    return f"[models.{quoted_key(name).as_string()}]"


def as_item(value: object) -> Item:
    """With any tables in it written inline."""
    holder = tomlkit.array()
    holder.append(value)
    return holder.item(0)


def as_toml(value: object) -> str:
    return as_item(value).as_string()
