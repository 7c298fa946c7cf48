"""Writes a large archive that needs a repair: torch 2.16 has no qr."""

from typing import Any

import torch


class Model(torch.nn.Module):  # type: ignore[misc]
    __module__ = "large"  # A job has no module name that archived code could spell.

    def __init__(self, elements: int) -> None:
        super().__init__()
        self.register_buffer("weight", torch.rand(elements))

    def forward(self, x: Any) -> Any:
        return torch.qr(x)[0] * self.weight[0]


def write(path: str, elements: int) -> None:
    torch.jit.trace(Model(elements), torch.eye(2), check_trace=False).save(path)
