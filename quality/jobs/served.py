"""Small models with the inputs and outputs of served ones, so that their own arithmetic hides no other cost."""

from __future__ import annotations

import torch
from torch import nn


def write(path: str, kind: str) -> None:
    torch.manual_seed(0)
    if kind == "images":
        layers = [nn.Conv2d(3, 16, 8, stride=8), nn.ReLU(), nn.AdaptiveAvgPool2d(2), nn.Flatten(), nn.Linear(64, 1000)]
        example = torch.zeros(1, 3, 224, 224)
    else:
        layers = [nn.Embedding(1000, 32), nn.Linear(32, 384), nn.LayerNorm(384)]
        example = torch.zeros(1, 128, dtype=torch.int64)
    torch.jit.trace(nn.Sequential(*layers).eval(), example).save(path)
