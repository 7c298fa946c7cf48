"""Operators that only a construct of the language reaches, or whose arguments no schema describes."""

from dataclasses import replace

from generators.cases import Case, ramp
from generators.operators.planning import WRITERS

_X = {"x": ramp(2, 2)}
_ENUM = """
    import enum

    class Colour(enum.Enum):
        RED = 1
        BLUE = 2

    class Model(Module):
        def forward(self, x):
            colour = Colour.RED if bool(x.sum() > 0) else Colour.BLUE
            return colour.name, colour.value, colour == Colour.RED
    """
_LAYER_BY_INDEX = """
    @interface
    class Layer(nn.Module):
        def forward(self, input: Tensor) -> Tensor:
            pass

    class Model(Module):
        def __init__(self):
            super().__init__()
            self.layers = nn.ModuleList([nn.Tanh(), nn.Sigmoid()])

        def forward(self, x, index: int):
            layer: Layer = self.layers[index]
            return layer.forward(x)
    """
_FORK = """
    def double(x):
        return x * 2

    class Model(Module):
        def forward(self, x):
            return torch.ops.aten.wait(torch.jit._fork(double, x))
    """
_AWAIT = """
    def double(x):
        return x * 2

    class Model(Module):
        def forward(self, x):
            later, ready = torch.jit._awaitable(double, x), torch.jit._awaitable_nowait(-x)
            return torch.jit._awaitable_wait(later), torch.jit._awaitable_wait(ready)
    """
_UNWRAP = """
    maybe: Optional[Tensor] = x if n > 0 else None
    return torch.ops.prim.unchecked_unwrap_optional(maybe)
    """
_EARLY_EXIT = """
    for row in range(x.size(0)):
        if bool(x[row].sum() > 0):
            return x[row]
    if x.size(0) > 5:
        raise ValueError("too many rows")
    return -x[0]
    """
_AUTOGRAD = """
    x = x.detach().requires_grad_()
    hidden = x * x
    hidden.retain_grad()
    first = torch.autograd.grad([hidden.sum()], [x], retain_graph=True)[0]
    hidden.sum().backward()
    return first, x.grad, hidden.grad
    """

CASES = [
    replace(case, name=f"language-{case.name}", writers=WRITERS)
    for case in (
        Case("enum", _ENUM, _X),
        Case("layer-by-index", _LAYER_BY_INDEX, {**_X, "index": 1}),
        Case("fork", _FORK, _X),
        Case("await", _AWAIT, _X),
        Case("unwrap", _UNWRAP, {**_X, "n": 1}),
        Case("tensor-name", "return x.name", _X),
        Case("early-exit", _EARLY_EXIT, _X),
        Case("autograd", _AUTOGRAD, _X),
        Case("format", 'return "{} of {}".format(n, "two")', {"n": 1}),
        Case("percent-format", 'return "%d of %s" % (n, "two")', {"n": 1}),
        Case("tuple-index", "return (x, -x, x * 2)[n]", {**_X, "n": 1}),
        Case("to-list", "rows: List[List[float]] = x.tolist()\nreturn rows", _X),
    )
]
