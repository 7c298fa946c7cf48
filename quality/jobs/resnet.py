"""ResNet-18 with untrained weights, and the cost of running an archive with nothing around it."""

from __future__ import annotations

import time
from typing import Any

import torch
from bc_worker import build, values
from torch import nn


def _convolution(inputs: int, outputs: int, size: int, stride: int) -> Any:
    return nn.Sequential(nn.Conv2d(inputs, outputs, size, stride, size // 2, bias=False), nn.BatchNorm2d(outputs))


class Block(nn.Module):  # type: ignore[misc]
    __module__ = "resnet"  # It is saved in the archive, and a job's own is no identifier.

    def __init__(self, inputs: int, outputs: int) -> None:
        super().__init__()
        stride = outputs // inputs
        self.first = _convolution(inputs, outputs, 3, stride)
        self.second = _convolution(outputs, outputs, 3, 1)
        self.shortcut = nn.Identity() if stride == 1 else _convolution(inputs, outputs, 1, stride)

    def forward(self, x: Any) -> Any:
        return self.second(self.first(x).relu_()).add_(self.shortcut(x)).relu_()


def write(path: str) -> None:
    torch.manual_seed(0)
    widths = [64, 64, 64, 128, 128, 256, 256, 512, 512]
    stem = [_convolution(3, 64, 7, 2), nn.ReLU(inplace=True), nn.MaxPool2d(3, 2, 1)]
    blocks = [Block(inputs, outputs) for inputs, outputs in zip(widths, widths[1:])]
    head = [nn.AdaptiveAvgPool2d(1), nn.Flatten(), nn.Linear(512, 1000)]
    network = nn.Sequential(*stem, *blocks, *head)
    image = torch.randn(1, 3, 224, 224)
    for _ in range(5):
        network(image)  # Gives the batch norms statistics.
    torch.jit.trace(network.eval(), image, check_trace=False).save(path)


def plain_run(path: str, inputs: list[Any]) -> tuple[float, float]:
    """CPU seconds to load it and call it once, and to call it once more."""
    arguments = values.decode(inputs)
    start = time.process_time()
    module = build.load(path)
    module(*arguments)
    first = time.process_time() - start
    module(*arguments)  # The optimiser's turn.
    start = time.process_time()
    module(*arguments)
    return first, time.process_time() - start
