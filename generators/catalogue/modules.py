"""What an archive holds beyond one call: state, containers, control flow, classes, and small networks."""

from bc_suite.golden import values
from bc_suite.golden.record import Tolerance
from generators.cases import Case, ints, ramp, tensor


def wrapping(layer: str, call: str = "self.layer(x)") -> str:
    """The source of a module around one layer."""
    return f"""
        class Model(Module):
            def __init__(self):
                super().__init__()
                self.layer = {layer}

            @method
            def forward(self, x):
                return {call}
        """


def quantizing(layer: str, call: str = "self.layer(x)") -> str:
    """As `wrapping`, with the layer's weights quantized before the module is compiled."""
    return f"""{wrapping(layer, call)}
        def prepare(model):
            return torch.quantization.quantize_dynamic(model, {{{layer.partition("(")[0]}}})
        """


_X = {"x": ramp(2, 2)}
_STATE = """
    class Model(Module):
        def __init__(self):
            super().__init__()
            self.weight = nn.Parameter(torch.zeros(2, 2))
            self.register_buffer("total", torch.zeros(2, 2))

        @method
        def forward(self, x):
            self.total.add_(x)
            return self.total * self.weight

        @method
        def peek(self):
            return self.total.clone()
    """
_SHARED = """
    class Model(Module):
        def __init__(self):
            super().__init__()
            whole = torch.zeros(2, 3)
            self.register_buffer("whole", whole)
            self.register_buffer("column", whole[:, 1])

        @method
        def forward(self, x):
            self.column.copy_(x[0])
            return self.whole.clone()
    """
# Results are detached because 1.2 to 1.6 wrongly took any tensor inside a container to require gradients.
_ATTRIBUTES = """
    class Model(Module):
        def __init__(self):
            super().__init__()
            self.sizes = torch.jit.Attribute([1, -2, 200, -300, 2 ** 40], List[int])
            self.table = torch.jit.Attribute({"one": torch.ones(1)}, Dict[str, Tensor])
            self.mixed = torch.jit.Attribute((1.5, "text", True), Tuple[float, str, bool])

        @method
        def forward(self, x):
            return self.sizes, (self.table["one"] + x).detach(), self.mixed
    """
_CLASS = """
    @script
    class Pair(object):
        def __init__(self, left, right):
            self.left = left
            self.right = right

        def gap(self):
            return self.left - self.right

    class Model(Module):
        @method
        def forward(self, x):
            return Pair(x, x.t()).gap()
    """
_GETSTATE = """
    class Model(Module):
        def __init__(self):
            super().__init__()
            self.scale = torch.jit.Attribute(3, int)

        @method
        def __getstate__(self):
            return (self.scale * 2, self.training)

        @method
        def __setstate__(self, state):
            # type: (Tuple[int, bool]) -> None
            self.scale = state[0] + 1
            self.training = state[1]

        @method
        def forward(self, x):
            return x * self.scale
    """
_CONTROL = """
    total = torch.zeros_like(x)
    for step in range(n):
        if bool(x.sum() < total.sum()):
            total = total - x
        else:
            total = total + 2 * x.abs()
    while n > 1:
        n = n - 2
    return total, n
    """
_TRACED_CONSTANT = """
    class Model(Module):
        def forward(self, x):
            return x * torch.tensor([2.0, -3.0])
    """
_CONV = "nn.Sequential(nn.Conv2d(1, 2, 2), nn.BatchNorm2d(2), nn.ReLU(), nn.MaxPool2d(2))"
_LIKE = "return torch.zeros_like(x), torch.ones_like(x), torch.full_like(x, 2), torch.empty_like(x).fill_(3)"
_NEW = "return x.new_zeros([2]), x.new_ones([2]), x.new_full([2], 2), x.new_empty([2]).fill_(3)"
_DTYPES = ("float64", "float16", "int64", "int32", "int16", "int8", "uint8")
_CHANNELS_LAST = {"x": ramp(1, 2, 2, 3, strides=[12, 1, 6, 2])}

CASES = [
    Case("module-state", _STATE, _X, then=(("forward", [ramp(2, 2)]), ("peek", []))),
    Case("module-shared-storage", _SHARED, _X),
    Case("module-attributes", _ATTRIBUTES, _X),
    Case("module-class", _CLASS, _X),
    Case("module-getstate", _GETSTATE, _X, changed_by_saving=True),
    Case("module-extra-files", "return x + 1", _X, extra_files={"labels.json": '["cat", "dog"]'}),
    Case("module-constant", _TRACED_CONSTANT, _X, how="trace"),
    Case("control-flow", _CONTROL, {**_X, "n": 3}),
    Case(
        "containers",
        'return {"sum": (pair[0] + table["k"]).detach()}, [size * 2 for size in sizes]',
        {
            "pair": values.Tuple([ramp(2), 1]),
            "table": values.Dict([("k", ramp(2))]),
            "sizes": ints(1, 2),
        },
    ),
    Case("mutated-input", "x.mul_(2)\nreturn x.sum()", _X),
    Case("net-conv", wrapping(_CONV), {"x": ramp(1, 1, 3, 3)}, how="trace"),
    Case("net-recurrent", wrapping("nn.LSTM(2, 2)", "self.layer(x)[0]"), {"x": ramp(3, 1, 2)}, how="trace"),
    Case("net-recurrent-scripted", wrapping("nn.GRUCell(2, 2)"), _X),
    Case(
        "net-attention",
        wrapping("nn.MultiheadAttention(4, 2)", "self.layer(x, x, x)[0]"),
        {"x": ramp(3, 1, 4)},
        how="trace",
    ),
    # Quantization engines round activations differently.
    Case(
        "net-quantized",
        quantizing("nn.Linear(2, 2)"),
        _X,
        tolerance=Tolerance(rtol=0, atol=0.03),
    ),
    Case("quantized-tensor", "return torch.quantize_per_tensor(x, 0.25, 8, torch.quint8)", _X),
    Case("options-dtypes", "return " + ", ".join(f"torch.ones([2], dtype=torch.{dtype})" for dtype in _DTYPES)),
    Case(
        "options-newer-dtypes",
        "return " + ", ".join(f"torch.ones([2], dtype=torch.{d})" for d in ("bool", "bfloat16", "complex64")),
    ),
    Case("options-sparse", "return torch.zeros([2, 3], layout=torch.sparse_coo)"),
    Case("options-channels-last", "return x.contiguous(memory_format=torch.channels_last)", {"x": ramp(1, 2, 2, 3)}),
    Case(
        "options-requires-grad",
        "return torch.tensor([1, 2], dtype=torch.float32, requires_grad=True), torch.zeros_like(x), x * 2",
        {
            "x": ramp(2, requires_grad=True),
        },
    ),
    Case("inherit-like-dtype", _LIKE, {"x": ramp(2, dtype="int16")}),
    Case("inherit-like-format", _LIKE, _CHANNELS_LAST),
    Case("inherit-like-layout", "return torch.zeros_like(x)", {"x": tensor([[0, 1]], layout="sparse_coo")}),
    Case("inherit-new-dtype", _NEW, {"x": ramp(2, dtype="float64")}),
]
