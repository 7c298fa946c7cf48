"""Tiny models, and the ways to save them. Only a worker imports this."""

import warnings

import torch
from torch import Tensor, nn


class Net(nn.Module):
    def __init__(self, nudge=0.0):
        super().__init__()
        self.layers = nn.Sequential(nn.Conv1d(4, 8, 3), nn.BatchNorm1d(8), nn.ReLU(), nn.Flatten(), nn.Linear(32, 10))
        self.layers[1].running_var.uniform_(0.5, 2)
        self.layers[0].weight.data[0, 0, 0] += nudge

    def forward(self, x):
        return self.layers(x)


class Score(nn.Module):
    def __init__(self, nudge=0.0):
        super().__init__()
        self.embedding = nn.Embedding(10, 16)
        self.weights = nn.Parameter(torch.rand(16))
        self.weights.data[0] += nudge

    def forward(self, tokens):
        return self.embedding(tokens).mean(1).sigmoid() @ self.weights


class Rare(nn.Module):
    """Its outputs lie at the foot of the sigmoid, where onnxruntime errs a hundred times as much as torch."""

    def __init__(self, bias=-7.0):
        super().__init__()
        self.linear = nn.Linear(4, 16)
        self.bias = bias

    def forward(self, x):
        return torch.sigmoid(self.linear(x) + self.bias)


class Pooled(nn.Module):
    def forward(self, x):
        return nn.functional.adaptive_avg_pool2d(x, 1)


class Minus(nn.Module):
    def forward(self, a, b):
        return a - b


class SwappedInside(nn.Module):
    def forward(self, a, b):
        return b - a


class SwappedSignature(nn.Module):
    def forward(self, b, a):
        return a - b


class SwappedNames(nn.Module):
    def forward(self, b, a):
        return b - a


class Masked(nn.Module):
    def forward(self, x, mask):
        return x * mask


class Unmasked(nn.Module):
    def forward(self, x, mask):
        return x.clone()


class Idle(nn.Module):
    def forward(self, x, unused, y, scale: float = 2.0):
        return (x - y) * scale


class Scaled(nn.Module):
    def forward(self, x, scale: float = 2.0):
        return x * scale


class OtherDefault(nn.Module):
    def forward(self, x, scale: float = 3.0):
        return x * scale


class Doubled(nn.Module):
    def forward(self, x):
        return x * 2.0


class DeafToScale(nn.Module):
    def forward(self, x, scale: float = 2.0):
        return x * 2.0


class Branching(nn.Module):
    def forward(self, x):
        if bool(x.max() > 10):
            return x / 10
        return x + 1


class FirstBranch(nn.Module):
    def forward(self, x):
        return x + 1


class Rowwise(nn.Module):
    def forward(self, x):
        return x / x.shape[0]


class ByTwo(nn.Module):
    def forward(self, x):
        return x / 2


class Nested(nn.Module):
    def forward(self, features: dict[str, Tensor]):
        p, q = features["p"], features["q"]
        return {"sum": p + q, "gap": p - q}, p.shape[0]


class Pair(nn.Module):
    def forward(self, x):
        return x.sin(), x.cos()


class Picked(nn.Module):
    def __init__(self, *places):
        super().__init__()
        self.places = places

    def forward(self, x):
        return tuple((x.sin(), x.cos())[place] for place in self.places)


class Counter(nn.Module):
    def __init__(self, as_buffer=True):
        super().__init__()
        if as_buffer:
            self.register_buffer("total", torch.zeros(4))
        else:
            self.total = torch.zeros(4)

    def forward(self, x):
        self.total = self.total + x.sum(0)
        return x + self.total


class Delayed(nn.Module):
    def __init__(self):
        super().__init__()
        self.register_buffer("line", torch.zeros(8))

    def forward(self, x):
        self.line.copy_(torch.cat([self.line[1:], x.sum().reshape(1)]))
        return x + 1 + self.line[0]


class Coder(nn.Module):
    def forward(self, x):
        return x + 1

    @torch.jit.export
    def decode(self, x):
        return x - 1


class InPlace(nn.Module):
    def forward(self, a, b):
        return a + b.mul_(2)


class OutOfPlace(nn.Module):
    def forward(self, a, b):
        return a + b * 2


class Wrapped(nn.Module):
    def __init__(self, model):
        super().__init__()
        self.model = model

    def forward(self, x):
        return self.model(x)


class Detached(Wrapped):
    def forward(self, x):
        return self.model(x.detach()) + 0 * x.sum()


class Best(nn.Module):
    def forward(self, x):
        return x.topk(8).indices


class Dropping(nn.Module):
    def forward(self, x):
        return nn.functional.dropout(x, 0.5, self.training) + 1


class Dead(nn.Module):
    def forward(self, x):
        return x * 0


class Dividing(nn.Module):
    def forward(self, x):
        return x + 7 % int(x.dim() - 2)


def _open_batch(inputs):
    return [{0: torch.export.Dim.AUTO} if torch.is_tensor(each) and each.dim() else None for each in inputs]


def save(path, form, model, inputs, options):
    """`model` and `inputs` are expressions. Unless `static` is among the options, an export takes any batch size."""
    torch.manual_seed(0)
    module = eval(model).train(options.pop("training", False))
    example = eval(f"({inputs},)", {"rand": torch.rand, "torch": torch}) if inputs else ()
    is_static = options.pop("static", False)
    keywords = options.pop("keywords", None)
    with warnings.catch_warnings(action="ignore"):
        if form == "script":
            torch.jit.script(module).save(path)
        elif form == "trace":
            torch.jit.trace(module, example).save(path)
        elif form == "freeze":
            torch.jit.freeze(torch.jit.script(module)).save(path)
        elif form == "pt2" and keywords:
            torch.export.save(torch.export.export(module, (), dict(zip(keywords, example, strict=True))), path)
        elif form == "pt2":
            shapes = None if is_static else _open_batch(example)
            torch.export.save(torch.export.export(module, example, dynamic_shapes=shapes), path)
        elif form == "dynamo":
            torch.onnx.export(module, example, path, dynamic_shapes=_open_batch(example), verbose=False, **options)
        else:
            if not is_static:
                options["dynamic_axes"] = {name: [0] for name in options.get("input_names", [])}
            source = torch.jit.script(module) if form == "legacy-script" else module
            torch.onnx.export(source, (*example, {}), path, dynamo=False, **options)
