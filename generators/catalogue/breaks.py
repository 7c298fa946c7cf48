"""Programs whose archives a later torch has broken. known-breaks.toml says where, and `bc_suite.changes` why."""

from typing import Any

from bc_suite.golden.record import Tolerance
from bc_suite.golden.values import Value
from generators.cases import Case, ramp, tensor
from generators.catalogue.modules import quantizing

_Inputs = dict[str, Value]
_X: _Inputs = {"x": ramp(2, 3)}
_SIGNAL: _Inputs = {"x": ramp(8)}
_WHOLE: _Inputs = {"x": tensor([7, -7, 9], "int64")}
_TRANSPOSED: _Inputs = {"x": ramp(2, 3, strides=[1, 2])}
_PAIRS: _Inputs = {"x": ramp(2, 3, 2)}
_TIES: _Inputs = {"x": tensor([[1, 3, 3, 0], [2, 2, 2, 2], [0, 1, 0, 1]])}
_INDEX: _Inputs = {"i": tensor([1, 0], "int64")}
_IMAGE: _Inputs = {"x": ramp(1, 1, 3, 3)}
_NHWC: _Inputs = {"x": ramp(2, 3, 3, 2), "w": ramp(2, 2, 2, 2)}
_TINY_VECTORS: _Inputs = {"x": tensor([[1e-6, 2e-6]]), "y": tensor([[2e-6, 1e-6]])}
_PADDED: _Inputs = {"x": ramp(2, 3, 4), "padding": tensor([[0, 0, 1], [0, 1, 1]], "bool")}
_MATRIX: _Inputs = {"a": tensor([[4, 1], [1, 3]])}
_SYSTEM: _Inputs = {**_MATRIX, "b": tensor([[1], [2]])}
_TALL: _Inputs = {"a": tensor([[4, 1], [1, 3], [2, -1]]), "b": tensor([[1], [2], [3]])}
_VOLUME: _Inputs = {"x": ramp(1, 2, 1, 2, 2), "w": ramp(2, 2, 1, 1, 1)}
_DOUBLE_BIAS: _Inputs = {"b": ramp(2, dtype="float64")}
_HALFWAY: _Inputs = {"x": ramp(1, 1, 1, 1, 5), "grid": tensor([[[[[-0.75, 0, 0], [-0.25, 0, 0], [0.25, 0, 0]]]]])}
_MANY_TIES: _Inputs = {"x": tensor([1, 0, 1, 0, 1, 1, 0, 2, 1, 0, 1, 1, 0, 0, 1, 2, 0, 1, 1, 0])}

_IN_A_FUNCTION = """
    @script
    def halve(x, y):
        return x / y

    class Model(Module):
        @method
        def forward(self, x):
            return halve(x, x.abs() - 5)
    """
_STEPS_IN_A_FUNCTION = """
    @script
    def fractions():
        return torch.linspace(0, 1)

    class Model(Module):
        @method
        def forward(self, x):
            return x + fractions()[:3]
    """
_CONSTANT_CONDITION = """
    plain = True
    if plain:
        offset = None
    else:
        offset = x
    if offset is not None:
        x = x + offset
    return x * 2
    """
_SPLIT = """
    class Model(Module):
        def __init__(self):
            super().__init__()
            self.weight = nn.Parameter(torch.zeros(3))

        def forward(self, x):
            first, second = (x * self.weight).chunk(2)
            return first.mul_(2) + second
    """
_PACKED_LSTM = quantizing("nn.LSTM(2, 2)", "self.layer(x)[0]")
_CHANNEL_SCALES = """
    class Model(Module):
        def __init__(self):
            super().__init__()
            scales, zeros = torch.tensor([0.25, 0.5]).double(), torch.tensor([1, -2])
            self.weight = torch.quantize_per_channel(torch.eye(2), scales, zeros, 0, torch.qint8)

        def forward(self):
            return self.weight.dequantize()
    """
_PACKED_WEIGHTS = """
    class Model(Module):
        def __init__(self):
            super().__init__()
            self.packed = self.pack(torch.eye(3))

        @method
        def pack(self, weight):
            return torch.ops.quantized.linear_prepack(torch.quantize_per_tensor(weight, 0.5, 0, torch.qint8), None)

        @method
        def __getstate__(self):
            return (torch.ops.quantized.linear_unpack(self.packed)[0].dequantize(), self.training)

        @method
        def __setstate__(self, state: Tuple[Tensor, bool]):
            self.packed = self.pack(state[0])
            self.training = state[1]

        def forward(self, x):
            quantized = torch.quantize_per_tensor(x, 0.25, 8, torch.quint8)
            return torch.ops.quantized.linear(quantized, self.packed, 0.25, 8).dequantize()
    """
_FOUR_BITS = """
    class Model(Module):
        def __init__(self):
            super().__init__()
            self.weight = torch.quantize_per_tensor(torch.arange(12.).view(3, 4), 1., 0, torch.quint4x2)

        def forward(self):
            return self.weight.dequantize()
    """
_KEYWORD_NAME = """
    class Model(Module):
        def __init__(self):
            super().__init__()
            self.layers = nn.Sequential()
            self.layers.add_module("as", nn.Tanh())

        def forward(self, x):
            return self.layers(x)
    """
_MOBILE = """
    class Model(Module):
        def __init__(self):
            super().__init__()
            self.layer = nn.Linear(3, 2)

        @method
        def forward(self, x):
            return self.layer(x)

    def finish(compiled):
        from torch.utils.mobile_optimizer import optimize_for_mobile
        return optimize_for_mobile(compiled)
    """
_MASKED_ATTENTION = """
    class Model(Module):
        def __init__(self):
            super().__init__()
            self.layer = nn.MultiheadAttention(4, 2, batch_first=True)

        def forward(self, x, padding):
            return self.layer(x, x, x, key_padding_mask=padding)[0]

    def prepare(model):
        return model.requires_grad_(False)  # Only then does torch take the fused operator.
    """
_AFTER_A_NORM = """
    class Model(Module):
        def __init__(self):
            super().__init__()
            self.layers = nn.Sequential(nn.LayerNorm(3), nn.Linear(3, 2))

        def forward(self, x):
            return self.layers(x)

    def prepare(model):
        return torch.quantization.quantize_dynamic(model, {nn.Linear})
    """
_WRITTEN_PARAMETER = """
    class Model(Module):
        def __init__(self):
            super().__init__()
            self.weight = nn.Parameter(torch.zeros(2, 3))

        @method
        def forward(self, x):
            self.weight[0].zero_()
            return x * self.weight
    """
_STATISTICS = """
    class Model(Module):
        def __init__(self):
            super().__init__()
            self.norm = nn.BatchNorm1d(3)

        def forward(self, x):
            return self.norm(x)
    """


def _break(name: str, code: str, inputs: _Inputs | None = None, **options: Any) -> Case:
    whole = "return" in code or "class" in code
    return Case(f"break-{name}", code if whole else f"return {code}", inputs or {}, **options)


CASES = [
    # Removed and renamed operators. Signs of eigenvectors and of Q and R are LAPACK's to choose, so they are dropped.
    _break("old-fft", "y = torch.rfft(x, 1)\nreturn y, torch.irfft(y, 1, signal_sizes=[8]), "
           "torch.ifft(torch.fft(y, 1), 1)", _SIGNAL),
    _break("symeig", "e, v = torch.symeig(a, True)\nreturn e, v.abs().contiguous()", _MATRIX),
    _break("eig", "e, v = torch.eig(a - a.tril(-1) * 3, True)\nreturn e, (v * v).sum(0)", _MATRIX),
    _break("lstsq", "torch.lstsq(b, a)[0][:2]", _TALL),
    _break("lstsq-gels", "x, qr = torch.gels(b, a)\nreturn x[:2]", _TALL),
    _break("solve", "x, lu = torch.solve(b, a)\nreturn x, lu", _SYSTEM),
    _break("solve-gesv", "x, lu = torch.gesv(b, a)\nreturn x, lu", _SYSTEM),
    _break("matrix-rank", "torch.matrix_rank(a)", _MATRIX),
    _break("qr", "q, r = torch.qr(a)\nreturn q.mm(r)", _MATRIX),
    _break("cholesky", "torch.cholesky(a).contiguous()", _MATRIX),
    _break("lapack-names", "torch.potrs(b, a.triu()), torch.potri(a.triu()), torch.trtrs(b, a)[0]", _SYSTEM),
    _break("frobenius-norm", "torch.norm(x)", _X, how="trace"),
    _break("renamed-operator-argmax", "torch.argmax(x, 1)", _X, how="trace"),
    _break("renamed-operator-unfold", "F.unfold(x, 2)", _IMAGE, how="trace"),
    _break("renamed-operator-max-values", "torch.max_values(x, [0], False)", _X, how="craft"),
    _break("named-tensors", "torch.zeros([2], names=None)"),
    _break("xnnpack", _MOBILE, _X),
    _break("packed-weights", _PACKED_WEIGHTS, _X),
    _break("sub-byte-storage", _FOUR_BITS, unreadable=True),
    _break("unreadable-names", _KEYWORD_NAME, _X, unreadable=True),
    _break("undeclared-buffers", _STATISTICS, _X, how="trace"),
    # Changed arguments.
    _break("align-corners", "torch.grid_sampler(x, torch.affine_grid_generator(t, [1, 1, 2, 2]), 0, 0)", {
        **_IMAGE, "t": tensor([[[0.75, 0, 0.25], [0, 0.5, 0]]]),
    }),
    _break("dropped-argument-svd", "torch.linalg.svd(a)[1]", _MATRIX),
    _break("dropped-argument-conj", "torch.conj(x, out=x.clone())", _X),
    _break("dropped-argument-rank", "torch.linalg.matrix_rank(a)", _MATRIX, how="trace"),
    _break("dropped-argument-unflatten", "x.unflatten(0, [2, 4], None)", _SIGNAL),
    _break("none-as-tensor", "x[:, i]", _X | _INDEX),
    _break("constant-condition", _CONSTANT_CONDITION, _X),
    _break("channel-scales", _CHANNEL_SCALES),
    # Quantization engines round activations differently.
    _break("packed-lstm", _PACKED_LSTM, {"x": ramp(3, 1, 2)}, tolerance=Tolerance(rtol=0, atol=0.01)),
    _break("adaptive-pool-size", "F.adaptive_max_pool2d(x, 2)", _IMAGE),
    _break("cross-dim", "torch.cross(x, x * x)", {"x": ramp(3, 3)}),
    # Calls that load, then raise.
    _break("stft-return-complex", "torch.stft(x, 4)", _SIGNAL, how="trace"),
    _break("istft-real-input", "torch.istft(x, 4)", {"x": ramp(3, 3, 2)}, how="trace"),
    _break("uint8-mask", "y = x.clone()\ny[m] = x[0][0]\n"
           "return y, x.masked_fill(m, 0), x.masked_select(m), x.masked_scatter(m, -x)", {
        **_X, "m": tensor([[1, 0, 1], [0, 1, 0]], "uint8"),
    }),
    _break("shift-float", "x << 1, x >> 1", _X, how="trace"),
    _break("addcdiv-integers", "torch.addcdiv(x, x * 3, x - 2)", _WHOLE),
    _break("split-in-place", _SPLIT, _X, how="trace"),
    _break("norm-integers", "torch.frobenius_norm(x, [0, 1])", {"x": ramp(2, 3, dtype="int64")}),
    _break("attention-mask-type", _MASKED_ATTENTION, _PADDED, how="trace"),
    _break("mask-writes-itself", "y = m.clone()\ny[y] = v\nreturn y", {
        "m": tensor([1, 0, 1], "bool"), "v": tensor([1, 0], "bool"),
    }),
    _break("parameter-view-written", _WRITTEN_PARAMETER, _X),
    _break("rounding-mode-true", "torch.div(x, x - 5, rounding_mode='true')", _WHOLE),
    _break("embedding-rank", "torch.embedding(x, i), torch.embedding(x[0][0], i)", _PAIRS | _INDEX),
    _break("long-zero-points", "torch.fake_quantize_per_channel_affine(x, scales, i, 0, 0, 7)", {
        **_X, "scales": tensor([0.125, 0.5]), **_INDEX,
    }),
    _break("conv1d-rank", "torch.conv1d(x, w)", {"x": ramp(1, 2, 2, 3), "w": ramp(1, 2, 1, 2)}),
    _break("conv-bias-dtype", "torch.conv2d(x[:, :, 0], w[:, :, 0], b)", _VOLUME | _DOUBLE_BIAS),
    _break("conv-bias-dtype-volume", "torch.conv3d(x, w, b)", _VOLUME | _DOUBLE_BIAS),
    _break("binary-target-range", "F.binary_cross_entropy(x, t)", {
        "x": tensor([0.5, 0.25, 0.75]), "t": tensor([1.5, -0.25, 1]),
    }, how="trace"),
    _break("index-add-broadcast", "x.index_add(0, i, y)", {**_X, **_INDEX, "y": ramp(2, 1)}),
    _break("bfloat16-complex", "torch.view_as_real(x.to(torch.bfloat16) * 2j)", _X),
    # Other results, without a word.
    _break("floor-divide", "torch.floor_divide(x, 2), x // -2", _WHOLE),
    _break("floor-divide-traced", "x + (x.size(0) - 6) // 2", _WHOLE, how="trace"),
    _break("comparison-dtype", "x > 0", _X),
    _break("comparison-dtype-arithmetic", "1 - (x > 0)", _X),
    _break("type-promotion", "x * 2.5, (x == 7.5).long()", _WHOLE),
    _break("type-promotion-in-place", "x.mul_(2.5)", _WHOLE, how="trace"),
    _break("type-promotion-pow", "torch.pow(x.abs(), 2.5)", _WHOLE),
    _break("type-promotion-pow-in-place", "x.abs().pow_(2.5)", _WHOLE),
    _break("type-promotion-remainder", "torch.fmod(x, 2.5), torch.remainder(x, 2.5)", _WHOLE),
    _break("type-promotion-clamp", "torch.clamp(x, -1.5, 7.5)", _WHOLE),
    _break("default-dtype-arange", "torch.arange(2)"),
    _break("default-dtype-arange-traced", "torch.arange(x.size(0))", _X, how="trace"),
    _break("default-dtype-tensor", "torch.tensor([1., 2.])"),
    _break("default-dtype-bool", "torch.tensor([True])"),
    _break("default-dtype-randperm", "torch.randperm(1)"),
    _break("default-dtype-randint", "torch.randint(3, 4, [2])"),
    _break("upgraders-skip-functions", _IN_A_FUNCTION, _WHOLE),
    _break("steps-in-function", _STEPS_IN_A_FUNCTION, _X),
    _break("shift-negative", "x >> 1", _WHOLE, how="trace"),
    _break("kl-div", "torch.kl_div(x, x, 0)", _X),
    # Long enough for vector instructions, since until 1.8 the last few elements kept the old rule.
    _break("clamp-crossed", "torch.clamp(x, 1, -1)[:4]", {"x": ramp(64)}),
    _break("clamp-crossed-hardtanh", "F.hardtanh(x, 1., -1.)[:4]", {"x": ramp(64)}),
    _break("clamp-bound-dtype", "torch.clamp(x, low)", {**_X, "low": ramp(3, dtype="float64")}),
    _break("ceil-mode-window", "F.max_pool2d(x, 1, 2, 0, 1, True).relu(), F.avg_pool2d(x, 1, 7, 0, True)", {
        "x": ramp(1, 1, 4, 4),
    }, how="trace"),
    _break("distance-dim", "torch.pairwise_distance(x, x * 2), torch.triplet_margin_loss(x, -x, x * 2)", _PAIRS),
    _break("conj-view", "z = torch.view_as_complex(x.clone())\nkept = torch.conj(z)\nz.mul_(2)\n"
           "return torch.view_as_real(kept + z)", _PAIRS),
    _break("nll-loss-all-ignored", "F.nll_loss(x, t)", {**_X, "t": tensor([-100, -100], "int64")}, how="trace"),
    _break("nearest-voxel", "F.grid_sample(x, grid, 'nearest', align_corners=True)", _HALFWAY, how="trace"),
    _break("attention-masked-row", "F.scaled_dot_product_attention(x, x, x, keep)", {
        "x": ramp(1, 1, 2, 2), "keep": tensor([[1, 0], [0, 0]], "bool"),
    }),
    _break("arange-fraction", "torch.arange(0., 3., 1.5, dtype=torch.long)"),
    _break("angle-real", "torch.angle(x)", _X),
    _break("digamma-poles", "torch.digamma(x)", {"x": tensor([0, -1, 1.5])}),
    _break("round-half", "round(value)", {"value": 2.5}),
    _break("trace-dtype", "torch.trace(x)", {"x": ramp(2, 2, dtype="int32")}),
    _break("variance-complex", "torch.view_as_complex(x).var(0)", _PAIRS),
    _break("cond-shape", "torch.linalg.cond(a)", _MATRIX, how="trace"),
    _break("bilinear-to-one", "F.interpolate(x, [1, 1], mode='bilinear', align_corners=False)", _IMAGE, how="trace"),
    _break("nearest-scale", "F.interpolate(x, scale_factor=2.1)", {"x": ramp(1, 2, 7, 7)}, how="trace"),
    _break("cosine-similarity-tiny", "torch.cosine_similarity(x, y)", _TINY_VECTORS),
    _break("istft-length", "torch.istft(torch.view_as_complex(x), 4, center=False)", {"x": ramp(3, 3, 2)}, how="trace"),
    _break("dynamic-quantized-grad", _AFTER_A_NORM, _X, how="trace", tolerance=Tolerance(rtol=0, atol=0.02)),
    # Other gradients.
    _break("clamp-gradient", "x.clamp(0, 1)", {"x": tensor([-1, 0, 0.5, 1], requires_grad=True)}, gradients=True),
    _break("max-tie-gradient", "x.max()", {"x": tensor([2, 1, 2], requires_grad=True)}, gradients=True),
    _break("max-tie-gradient-fmax", "torch.fmax(x, y)", {
        "x": tensor([2, 1], requires_grad=True), "y": tensor([2, 3], requires_grad=True),
    }, gradients=True),
    # Strides, one case for each release that changed some.
    _break("memory-order-addmm", "x.index_fill(0, i[:1], 2)", _TRANSPOSED | _INDEX),
    _break("memory-order-image", "F.conv2d(x.permute([0, 3, 1, 2]), w)", _NHWC),
    _break("memory-order-clone", "x.clone(), torch.zeros_like(x), x.double()", _TRANSPOSED),
    _break("memory-order-pointwise", "x.exp(), torch.max(x, -x)", _TRANSPOSED),
    _break("memory-order-addr", "torch.addr(x, x[:, 0], x[0])", _TRANSPOSED),
    _break("memory-order-flip", "x.flip([0]), x.nonzero()", _TRANSPOSED),
    _break("memory-order-sort", "x.sort()[0], torch.where(x > 0, x, -x)", _TRANSPOSED),
    _break("memory-order-prelu", "torch.prelu(x, x[0])", _TRANSPOSED),
    _break("memory-order-complex", "torch.view_as_complex(x).t().abs()", _PAIRS),
    _break("memory-order-lost-scatter", "x.scatter_add(0, i.unsqueeze(1), x)", _TRANSPOSED | _INDEX),
    _break("memory-order-lost-index-add", "x.index_add(0, i, x)", _TRANSPOSED | _INDEX),
    _break("memory-order-lost-index-copy", "x.index_copy(0, i, x)", _TRANSPOSED | _INDEX),
    _break("memory-order-lost-matrix-exp", "torch.matrix_exp(x)", {"x": ramp(2, 2, strides=[1, 2])}),
    # What torch never promised.
    _break("tie-order-argmax", "torch.argmax(x, 1)", _TIES),
    _break("tie-order-max", "torch.max(x, 1)[1]", _TIES),
    _break("tie-order-median", "torch.median(x, 1)[1]", _TIES),
    _break("tie-order-topk", "torch.topk(x, 2)[1]", _TIES),
    _break("sort-ties", "torch.sort(x)[1]", _MANY_TIES),
    # 1.0 saves the two draws in the other order.
    _break("random-stream-like", "torch.randint_like(x, 1073741824), x.clone().random_(1073741824)", _WHOLE,
           changed_by_saving=True),
    _break("random-stream-randint", "torch.randint(0, 1073741824, [3], dtype=torch.long)"),
]  # fmt: skip
