"""One model's entry in the manifest, and its text."""

import hashlib
import json
import re
from typing import Annotated

import msgspec

from bc_suite.golden.record import Tolerance

_Margin = Annotated[float, msgspec.Meta(ge=0, le=1e30)]


class PlannedCall(msgspec.Struct, forbid_unknown_fields=True, omit_defaults=True):
    method: str = "forward"
    inputs: list[object] = []
    raises: str | None = None


class ModelEntry(msgspec.Struct, forbid_unknown_fields=True, omit_defaults=True, kw_only=True):
    """One model's settings. What is left out is worked out."""

    skip: bool = False
    release: str | None = None
    eval: bool | None = None
    grad: bool = False
    engine: Annotated[str, msgspec.Meta(pattern=r"^\w+$")] | None = None
    device: Annotated[str, msgspec.Meta(pattern=r"^(cpu|cuda(:\d{1,3})?)$")] | None = None
    to_cpu: bool = False
    rtol: _Margin | None = None
    atol: _Margin | None = None
    min_cosine: Annotated[float, msgspec.Meta(gt=0, le=1)] | None = None
    load_libraries: list[str] = []
    trusted_libraries: list[str] | None = None
    imports: list[str] = []
    inputs: list[object] | None = None
    examples: list[PlannedCall | Annotated[list[PlannedCall], msgspec.Meta(min_length=1)]] = []

    @property
    def sequences(self) -> list[list[PlannedCall]]:
        """Every example, as the calls that share one load."""
        single = [] if self.inputs is None else [[PlannedCall(inputs=self.inputs)]]
        return single + [example if isinstance(example, list) else [example] for example in self.examples]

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

    def text(self, name: str) -> str:
        lines = [heading(name)]
        for key, value in msgspec.to_builtins(self).items():
            if key == "examples":
                lines += ["examples = [", *(f"  {as_toml(example)}," for example in value), "]"]
            else:
                lines.append(f"{key} = {as_toml(value)}")
        return "\n".join([*lines, f'checksum = "{self.checksum}"\n'])


def heading(name: str) -> str:
    return f"[models.{as_toml(name)}]"


def as_toml(value: object) -> str:
    if isinstance(value, list):
        return f"[{', '.join(map(as_toml, value))}]"
    if isinstance(value, dict):
        keys = [key if re.fullmatch(r"[A-Za-z_]+", key) else as_toml(key) for key in value]
        pairs = ", ".join(f"{key} = {as_toml(item)}" for key, item in zip(keys, value.values(), strict=True))
        return f"{{ {pairs} }}"
    return json.dumps(value, ensure_ascii=False).replace("\x7f", "\\u007f")
