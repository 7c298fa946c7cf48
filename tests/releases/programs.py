"""For each repair: the release to try it against, and strategies for calls and their inputs."""

import numpy as np
from hypothesis import strategies as st

from generators.cases import tensor

sizes = st.integers(2, 5)
flags = st.sampled_from(["True", "False"])
REALS, WHOLES = ["float32", "float64"], ["int64", "int32", "int16"]


def calls(*templates, **choices):
    """One of the templates, with each {name} drawn from its strategy or list."""
    drawn = {name: st.sampled_from(pool) if isinstance(pool, list) else pool for name, pool in choices.items()}
    return st.builds(lambda template, **values: template.format(**values), st.sampled_from(templates), **drawn)


@st.composite
def inputs(draw, dtypes=REALS, shape=None, transposed=False):
    """`x` and `y` of one shape and dtype, y never zero; `a`, positive definite; `m`, a uint8 mask; `i`, an index."""
    shape = draw(st.lists(sizes, min_size=2, max_size=3) if shape is None else shape)
    dtype, random = draw(st.sampled_from(dtypes)), np.random.default_rng(draw(st.integers(0, 999)))
    scale = 1 if "float" in dtype else 8
    x, y = random.uniform(-3, 3, shape) * scale, random.uniform(1, 3, shape) * scale * random.choice([-1, 1], shape)
    square = random.uniform(-1, 1, [shape[0]] * 2)
    order = {"strides": [int(np.prod(shape[:axis])) for axis in range(len(shape))]} if transposed else {}
    return {
        "x": tensor(x, dtype, **order),
        "y": tensor(y, dtype, **order),
        "a": tensor(square @ square.T + np.diag(np.arange(1, shape[0] + 1)), dtype),
        "m": tensor(random.integers(0, 2, shape), "uint8"),
        "i": tensor(random.permutation(shape[0]), "int64"),
    }


def shaped(*extents, **options):
    strategies = [st.just(extent) if isinstance(extent, int) else extent for extent in extents]
    return inputs(shape=st.tuples(*strategies).map(list), **options)


MATRIX, DOUBLES = shaped(sizes, sizes), shaped(sizes, sizes, dtypes=["float64"])
ANY, TURNED = inputs(REALS + WHOLES), shaped(sizes, sizes, transposed=True)
NUMBERS = ["2.5", "-1.5", "3"]
COMPARE = ["eq", "ne", "lt", "le", "gt", "ge"]

_UPDATE = """
    class Model(Module):
        def __init__(self):
            super().__init__()
            self.table = {{"b": torch.ones(2), "e": torch.zeros(1)}}
        def forward(self, x, y, a, m, i):
            table = {{"b": x, "a": x + 1}}
            table.update({new})
            return table
    """
_LSTM = """
    class Model(Module):
        def __init__(self):
            super().__init__()
            self.layer = nn.LSTM(3, {n}, {layers}, batch_first={f}, bidirectional={g})
        def forward(self, x, y, a, m, i):
            return self.layer(x)
    def prepare(model):
        return torch.quantization.quantize_dynamic(model, {{nn.LSTM}})
    """
_PER_CHANNEL = """
    class Model(Module):
        def __init__(self):
            super().__init__()
            scales, zeros = torch.arange(1, {n} + 1).double() / 8, torch.arange({n})
            self.weight = torch.quantize_per_channel(torch.eye({n}) * 3, scales, zeros, {axis}, torch.{dtype})
            self.sizes = [{n}, -1]
        def forward(self, x, y, a, m, i):
            return self.weight.dequantize().t().reshape(self.sizes) + x.sum()
    """

_IN_FUNCTION = """
    def free(x, y, steps: Optional[int] = None):
        return {call}
    class Model(Module):
        def forward(self, x, y, a, m, i):
            return free(x, y), free(x, y, 4)
    """
_ATTENTION = """
    class Model(Module):
        def __init__(self):
            super().__init__()
            self.layer = nn.{layer[0]}
        def forward(self, x, y, a, m, i):
            padding = (m[:, :, 0].cumsum(1) > 1) if {f} else None
            with torch.no_grad():
                return {layer[1]}
    """
_ATTENTION_CALLS = {
    "MultiheadAttention(4, 2, batch_first=True)": "self.layer(x, x, x, padding)[0]",
    "TransformerEncoderLayer(4, 2, 8, batch_first=True)": "self.layer(x, None, padding)",
}
_WRITTEN = """
    class Model(Module):
        def __init__(self):
            super().__init__()
            self.weight = nn.Parameter(torch.zeros(3, 3))
        def forward(self, x, y, a, m, i):
            {write}
            return x.sum() * self.weight
    """
_NARROWING = """
    class Model(Module):
        def forward(self, x, y, a, m, i):
            z = {mask}
            z[{index}] = (y[{index}] > 0).to(z) if {f} else torch.zeros([]).to(z)
            return z
    """
_WRITES = [
    "self.weight[0] = 1",
    "self.weight[:, 1:].zero_().add_(1)",
    "self.weight.view(-1).clamp_(-0.25, 0.25)",
    "self.weight.reshape([9])[::4].fill_(2)",
    "self.weight.t()[1].copy_(y.reshape([-1])[:3])",
    "self.weight.t().contiguous().mul_(2)",
]
_POOLING = calls(
    "F.max_pool{d[0]}d({d[1]}, {k}, {s}, 0, {dilation}, {f})",
    "F.max_pool{d[0]}d_with_indices({d[1]}, {k}, {s}, 0, {dilation}, {f})",
    "F.max_pool2d_with_indices(x, [2, {k}], [2, {s}], [1, 0], [{dilation}, 1], True)",
    "F.avg_pool{d[0]}d({d[1]}, {k}, {s}, 0, True, {f})",
    "F.avg_pool2d(x, [{k}, 2], [{s}, 2], [0, 1], True)",
    d=[(1, "x"), (2, "x"), (3, "x.unsqueeze(0)")],
    k=["1", "2"],
    s=["2", "3", "4"],
    dilation=["1", "2"],
    f=["True", "True", "False"],
)
_WIDE = shaped(*[st.integers(3, 6)] * 3)

# Signs of eigenvectors are LAPACK's to choose, so those are compared through products that hide them.
PROGRAMS = {
    "adaptive-pool-size": ("1.0.1", calls("F.adaptive_max_pool2d(x.unsqueeze(0), {n})", n=sizes), shaped(sizes, 6, 7)),
    "addcdiv-integers": ("1.0.1", calls("torch.addcdiv(x, x, y, value={n})", "x.addcdiv_(x * 3, y)", n=sizes), ANY),
    "align-corners": (
        "1.0.1",
        calls(
            "F.grid_sample(x, y / 3, mode='{mode}', padding_mode='{pad}')",
            "F.affine_grid(x.reshape([-1])[:6].reshape([1, 2, 3]), [1, 1, {n}, 3])",
            mode=["bilinear", "nearest"],
            pad=["zeros", "border"],
            n=sizes,
        ),
        shaped(2, sizes, sizes, 2),
    ),
    "angle-real": ("1.6.0", calls("torch.angle(x)", "x.angle() + y"), ANY),
    "arange-fraction": (
        "1.12.1",
        calls(
            "torch.arange({start}, {end}, {step}, dtype=torch.{dtype})",
            "torch.arange({end}, dtype=torch.long)",
            "torch.arange({start}, {end}, {step}, out=i.clone())",
            start=["0", "0.5", "-1.5"],
            end=["7", "6.5", "y.abs().max().item() + 3"],
            step=["1", "1.5", "2.5"],
            dtype=["long", "double"],
        ),
        ANY,
    ),
    "attention-mask-type": (
        "1.12.1",
        calls(_ATTENTION, layer=list(_ATTENTION_CALLS.items()), f=flags),
        shaped(sizes, sizes, 4, dtypes=["float32"]),
    ),
    "attention-masked-row": (
        "2.1.2",
        calls(
            "F.scaled_dot_product_attention({q}, {q}, {q}, {mask}).reshape([-1])",
            q=["x", "x[None]", "x[None].transpose(2, 3).contiguous().transpose(2, 3)"],
            mask=["m > 0", "m[0] > 0", "m[:, :1] > 1", "y.masked_fill(m > 0, -math.inf)", "None"],
        ),
        shaped(sizes, 2, 2),
    ),
    "bfloat16-complex": (
        "1.12.1",
        calls(
            "torch.view_as_real(x.to(torch.{dtype}) {op} (1.5 + 2j))",
            "torch.view_as_real(torch.{name}(x.to(torch.{dtype}), 2j))",
            dtype=["bfloat16", "bfloat16", "float32", "float64"],
            op=list("+-*/"),
            name=["mul", "add", "rsub", "true_divide"],
        ),
        inputs(),
    ),
    "bilinear-to-one": (
        "1.8.1",
        calls(
            "F.interpolate(x, [1, {n}], mode='{mode}', align_corners={f})",
            "F.interpolate(x, [y.size(0) - 1, 1], mode='{mode}', align_corners=False)",
            "F.interpolate(x, scale_factor=0.4, mode='{mode}', align_corners=False)",
            "F.interpolate(x[0], [1], mode='linear', align_corners={f})",
            "F.interpolate(x[None], [2, 1, {n}], mode='trilinear', align_corners=False)",
            mode=["bilinear", "bicubic"],
            n=[1, 3],
            f=flags,
        ),
        shaped(2, 2, sizes, sizes),
    ),
    "binary-target-range": (
        "2.0.1",
        calls(
            "F.binary_cross_entropy(x.sigmoid(), {target}, {weight}, reduction='{reduction}')",
            "F.binary_cross_entropy(x.clamp(0, 1), {target}, reduction='{reduction}')",
            target=["y", "y.sigmoid()"],
            weight=["None", "y.abs()", "y[0].abs()"],
            reduction=["none", "sum", "mean"],
        ),
        inputs(),
    ),
    "ceil-mode-window": ("1.6.0", _POOLING, _WIDE),
    "ceil-mode-window finite": ("1.1.0", _POOLING, _WIDE),
    "ceil-mode-window quantized": (
        "1.7.1",
        calls(
            "F.max_pool2d(torch.quantize_per_tensor(x, 0.1, 9, torch.{dtype}), 1, {s}, 0, 1, True).dequantize()",
            dtype=["quint8", "qint8"],
            s=sizes,
        ),
        shaped(2, sizes, sizes, dtypes=["float32"]),
    ),
    "ceil-mode-window zeros": ("1.7.1", _POOLING, _WIDE),
    "channel-scales": ("1.4.0", calls(_PER_CHANNEL, n=sizes, axis=[0, 1], dtype=["qint8", "quint8"]), inputs()),
    "cholesky": ("1.12.1", calls("torch.cholesky(a, {f})", "torch.cholesky(a, {f}, out=a * 0)", f=flags), MATRIX),
    "clamp-bound-dtype": (
        "1.11.0",
        calls(
            "torch.clamp(x, {low}, {low} + 1)",
            "torch.clip(x.sum(), max={low})",
            "x.clamp_min({low})",
            "x.clamp_max_({low})",
            "torch.clamp(x, {low}, out=x.clone())",
            low=["y", "y.double()", "y.long()", "y.double().max()"],
        ),
        ANY,
    ),
    "clamp-crossed": ("1.0.1", calls("torch.clamp(x, {n}, -1)", "x.clamp_({n}, 1)", n=sizes), ANY),
    "clamp-crossed hardtanh": (
        "1.4.0",
        calls("F.hardtanh(x, {low}, {high}, {f})", low=["1.", "-1."], high=["0.5", "-2."], f=flags),
        inputs(),
    ),
    "comparison-dtype": (
        "1.0.1",
        calls(
            "torch.{op}(x, y)",
            "1 - torch.{op}(x, 1)",
            "torch.{op}(x, y) + torch.gt(x, 0)",
            "x.masked_fill_(torch.{op}(x, y), 0)",
            op=COMPARE,
        ),
        ANY,
    ),
    "cond-shape": (
        "1.8.1",
        calls(
            "torch.linalg.cond(a)",
            "torch.linalg.cond(a, out=a[0][:0].clone())",
            "torch.linalg.cond(torch.stack([a, a]), 2)",
        ),
        MATRIX,
    ),
    "conj-view": (
        "1.9.1",
        calls(
            "torch.view_as_real(torch.complex(x, y).conj())",
            "torch.view_as_real(torch.conj(torch.complex(x, y)) * 2)",
            "x.conj().mul_(2) + x",
            "torch.view_as_real(torch.conj(torch.complex(x, y), out=torch.complex(y, y)))",
        ),
        inputs(),
    ),
    "conj-view real": ("1.5.1", calls("x.conj().mul_(2) + x", "torch.conj(x) + y"), ANY),
    "constant-condition": (
        "1.3.1",
        calls(
            "F.linear(x, x[0] if {f} else y[0], None if {g} else y.sum())",
            "torch.add(x, torch.jit._unwrap_optional(None if {f} else y)) if not {f} else x",
            f=flags,
            g=flags,
        ),
        shaped(sizes, sizes, sizes),
    ),
    "conv-bias-dtype": (
        "1.12.1",
        calls(
            "F.conv1d(x[:1], y[:, :, :1], y[:, 0, 0].to(torch.{dtype}))",
            "F.conv2d(x[None], y[None, :, :1, :1], y[0, 0, :1].to(torch.{dtype}))",
            "F.conv3d(x[None, None], y[None, None], y[0, 0, :1].to(torch.{dtype}))",
            dtype=["float32", "float64", "int64"],
        ),
        shaped(sizes, sizes, sizes),
    ),
    "conv1d-rank": (
        "1.10.2",
        calls(
            "F.{op}(x{axes}, y{axes}{rest})",
            "F.conv1d(x{axes}, y{axes}, None, 1, 'same')",
            op=["conv1d", "conv_transpose1d"],
            axes=["", "[:, :, None]", "[:, :, None, None]"],
            rest=["", ", None, 2", ", y[0, :, 0]"],
        ),
        shaped(2, 2, 3),
    ),
    "cosine-similarity-tiny": (
        "1.10.2",
        calls(
            "F.cosine_similarity(x * {k}, y * 1e-5, {d})",
            "torch.cosine_similarity(x, y[:1], {d}, 4.0)",
            k=["1e-5", "1e-10", "1e5"],
            d=[0, 1],
        ),
        inputs(),
    ),
    "cross-dim": ("1.0.1", calls("torch.cross(x, y)", "x.cross(y, 0)"), shaped(3, sizes, dtypes=REALS + WHOLES)),
    "default-dtype": (
        "1.3.1",
        calls(
            "torch.arange({n})",
            "torch.arange(1, x.size(0), 2)",
            "torch.tensor([[{n}.5]])",
            "torch.randperm({n}).sum()",
            "torch.arange(0.5, {n})",
            n=sizes,
        ),
        ANY,
    ),
    "default-dtype randint": (
        "1.12.1",
        calls(
            "torch.randint({n}, [3])",
            "torch.randint(-1, {n}, x.size())",
            "torch.randint({n}, [3], dtype=torch.int32)",
            n=sizes,
        ),
        ANY,
    ),
    "dict-order": (
        "1.4.0",
        calls(
            "{{'b': x, 'c': y, 'a': a}}.{part}()",
            "{{3: x, -1: y, 2: a}}.{part}()[{n}]",
            "{{'b': x, 'c': y, 'a': a}}.popitem()",
            part=["keys", "values", "items"],
            n=[0, 1, 2],
        ),
        ANY,
    ),
    "dict-update": (
        "1.6.0",
        calls(_UPDATE, new=["{'a': y}", "{'c': a, 'b': y}", "{'d': y}", "self.table", "table"]),
        ANY,
    ),
    "digamma-poles": ("1.6.0", calls("torch.digamma(x.round())", "x.round().digamma_()"), inputs()),
    "distance-dim": (
        "1.9.1",
        calls(
            "F.pairwise_distance(x, {other}, {p}, keepdim={f})",
            "torch.pairwise_distance(x, {other})",
            "F.triplet_margin_loss(x, y, x * y, 2., {p}, swap={f}, reduction='{reduction}')",
            other=["y", "y[:1]"],
            p=["1.", "2.", "3."],
            f=flags,
            reduction=["none", "sum", "mean"],
        ),
        inputs(),
    ),
    "dropped-argument": (
        "1.8.1",
        calls(
            "torch.linalg.svd(x, {f}, {g})[1]",
            "torch.linalg.matrix_rank(a, hermitian={f})",
            "x.unflatten(0, [1, -1], None)",
            f=flags,
            g=flags,
        ),
        MATRIX,
    ),
    "eig": (
        "1.12.1",
        calls("torch.eig(a + a.triu() * {n})[0]", "torch.eig(a - a.tril(-1) * {n}, True)[1].pow(2).sum()", n=sizes),
        DOUBLES,
    ),
    "embedding-rank": (
        "1.9.1",
        calls("F.embedding({index}, {table})", index=["i", "i[0]", "i[None]"], table=["x", "x.reshape([-1])"]),
        ANY,
    ),
    "floor-divide": (
        "1.6.0",
        calls(
            "x // y",
            "torch.floor_divide(x, {k})",
            "x.floor_divide_(y)",
            "torch.floor_divide(x, y, out=x * 0)",
            k=NUMBERS,
        ),
        ANY,
    ),
    "frobenius-norm": ("1.6.0", calls("torch.norm(x)", "torch.frobenius_norm(x * y)"), inputs()),
    **{
        f"istft-length {writer}": (
            writer,
            calls(
                "torch.istft(x, 4, {hop}, center={f})",
                "torch.istft(x, 4, {hop}, center={f}, length={length})",
                hop=[None, 1, 2],
                f=flags,
                length=[None, 5, 40],
            ),
            shaped(3, st.integers(4, 6), 2),
        )
        for writer in ("1.6.0", "1.12.1")
    },
    "geometric-probability": (
        "1.4.0",
        # Every draw is 1, whatever the stream.
        calls("x.clone().geometric_({p})", "x * torch.geometric_(y.clone(), {p})", p=["1e-12", "1e-12 / x.dim()"]),
        inputs(),
    ),
    "index-add-broadcast": (
        "2.0.1",
        calls(
            "x.index_add({dim}, i, {source})",
            "x.index_add_({dim}, i, {source}, alpha=2)",
            "torch.index_add(x, {dim}, i, {source}, out=y.clone())",
            dim=["0", "1", "-1", "-3"],
            source=["y", "y[:, :1]", "y[:, :, :1]", "y[:1]", "y[0]", "y[0][0]"],
        ),
        shaped(3, 3, 3, dtypes=REALS + WHOLES),
    ),
    "index-put-in-place": ("1.12.1", calls("x.index_put([i[:1]], y[0], {f}) + x", f=flags), ANY),
    "istft-real-input": (
        "1.12.1",
        calls("torch.istft(x, 4, {hop}, normalized={f})", hop=[1, 2], f=flags),
        shaped(3, st.integers(3, 6), 2),
    ),
    "item-of-bool": (
        "1.6.0",
        calls(
            "{of}.item()",
            "{of}.item() + 2",
            "x * ({of}.item() + 1)",
            "int({of}.item())",
            of=["(x > y).any()", "(x > y).all()", "x.max()", "m.sum()"],
        ),
        ANY,
    ),
    "kl-div": (
        "1.12.1",
        calls(
            "torch.kl_div(x, y, {r})",
            "F.kl_div(x, y, reduction='sum', log_target={f})",
            "torch.kl_div(y.relu().log(), y.relu(), {r})",
            r=[0, 1, 2],
            f=flags,
        ),
        inputs(),
    ),
    "lapack-names": (
        "1.0.1",
        calls(
            "torch.potrs(x, a.triu())",
            "torch.potrs(x, a.tril(), False)",
            "torch.potri(a.triu())",
            "torch.trtrs(x, a, {f}, {g})[0]",
            "torch.btrifact(a.unsqueeze(0))[1]",
            f=flags,
            g=flags,
        ),
        DOUBLES,
    ),
    "long-zero-points": (
        "1.8.1",
        calls("torch.fake_quantize_per_channel_affine(x, a[0].abs() + 0.1, i, 0, {low}, 7)", low=["0", "-8"]),
        inputs(["float32"]),
    ),
    "lstsq": ("1.12.1", calls("torch.lstsq(y, x)[0]", "torch.lstsq(y[:, 0], x)[1]"), DOUBLES),
    "mask-writes-itself": (
        "1.7.1",
        calls(_NARROWING, mask=["x > 0", "m.clone()"], index=["z", "z[:, 0]", "y > 0"], f=flags),
        ANY,
    ),
    "matrix-rank": (
        "1.12.1",
        calls(
            "torch.matrix_rank(x)",
            "torch.matrix_rank(a, {n}.5, {f})",
            "torch.matrix_rank(a.triu(), symmetric={f})",
            n=sizes,
            f=flags,
        ),
        MATRIX,
    ),
    "matrix-rank upper": (
        "1.6.0",
        calls("torch.matrix_rank(a.{half}() * 3 - a, {n}.5, {f})", half=["triu", "tril"], n=sizes, f=flags),
        MATRIX,
    ),
    "memory-order": (
        "1.0.1",
        calls(
            "torch.{op}(x)",
            "x.double()",
            "x.clamp(-1, 1)",
            "x.sort()[0]",
            "x.flip([0])",
            op=["clone", "exp", "neg", "sigmoid", "zeros_like"],
        ),
        TURNED,
    ),
    "memory-order-complex": (
        "1.10.2",
        calls(
            "torch.{op}(torch.complex(x, y))",
            "torch.{op}(x)",
            "abs(torch.complex(x, y).exp())",
            "torch.stft(x.reshape([-1]), 4, 1, return_complex=True).abs().pow(2)",
            op=["abs", "absolute", "isfinite"],
        ),
        TURNED,
    ),
    **{
        f"memory-order-image {writer}": (
            writer,
            calls(
                "F.conv2d(x.permute([0, 3, 1, 2]), y[:, :1, :1].permute([0, 3, 1, 2])).relu().view([-1])",
                "F.{pool}(x.permute([0, 3, 1, 2]), [2, 2])",
                "F.conv_transpose2d(x.permute([0, 3, 1, 2]), y.permute([3, 0, 1, 2]).contiguous())",
                "F.group_norm(x.permute([0, 3, 1, 2]), 1).exp()",
                pool=["max_pool2d", "avg_pool2d", "adaptive_avg_pool2d"],
            ),
            shaped(2, sizes, sizes, 3),
        )
        for writer in ("1.6.0", "1.10.2")
    },
    "memory-order-lost": (
        "1.6.0",
        calls("x.index_add(0, i, y)", "x.index_copy(0, i, y)", "x.scatter_add(0, i.unsqueeze(1), y)"),
        TURNED,
    ),
    "named-tensors": ("1.12.1", calls("torch.{op}([{n}], names=None)", op=["zeros", "ones"], n=sizes), ANY),
    **{
        f"nearest-scale {writer}": (
            writer,
            calls(
                "F.interpolate({image}, scale_factor={k})",
                "F.interpolate(x, scale_factor=[{k}, 1.5])",
                image=["x", "x[0]", "x[None]", "x[:, :1]", "x.repeat([1, 1, 1, 20])", "x.permute([0, 3, 1, 2])"],
                k=[1.1, 2.1, 2.005, 2.0, 0.7],
            ),
            shaped(1, 2, sizes, sizes),
        )
        for writer in ("1.6.0", "1.12.1")
    },
    "nan-propagation": ("1.12.1", calls("F.softshrink(x.sqrt(), {k})", k=[0.5, 1.5]), inputs()),
    "nearest-voxel": (
        "1.12.1",
        calls(
            "F.grid_sample(x[None, None, :{n}], (y[None, None] * 8).round() / {scale}, '{mode}', '{pad}', {f})",
            "F.grid_sample(x[None], (y[None, :, :, :2] * 4).round() / 8, 'nearest', '{pad}', {f})",
            n=sizes,
            scale=["8", "12", "24"],
            mode=["nearest", "nearest", "bilinear"],
            pad=["zeros", "border", "reflection"],
            f=flags,
        ),
        shaped(sizes, sizes, 3),
    ),
    "nll-loss-all-ignored": (
        "1.10.2",
        calls(
            "F.{loss}(x, {target}, {weight}, ignore_index={ignored}, reduction='{reduction}')",
            "F.{loss}(x[:, :, None, None], ({target})[:, None, None], {weight}, ignore_index={ignored})",
            "F.cross_entropy(x, {target}, {weight}, None, {ignored}, None, '{reduction}', 0.25)",
            loss=["nll_loss", "cross_entropy"],
            target=["i % 2", "i * 0", "i * 0 - 100", "i % 2 * -100"],
            weight=["None", "y[0].abs()", "y[0] * 0"],
            ignored=["0", "-100"],
            reduction=["mean", "mean", "sum", "none"],
        ),
        MATRIX,
    ),
    "none-as-tensor": ("1.0.1", calls("x.transpose(0, 1)[:, i]", "F.linear(x, y.reshape([-1, x.size(-1)]))"), inputs()),
    "norm-integers": ("1.10.2", calls("torch.frobenius_norm(x, [0, 1], {f})", f=flags), inputs([*REALS, "int64"])),
    "old-fft": (
        "1.6.0",
        calls(
            "torch.{op}(x, {n}, {f})",
            "torch.rfft(x, {n}, {f}, {g})",
            "torch.irfft(torch.rfft(x, 1), 1, {f}, True, [2])",
            "torch.irfft(torch.rfft(y[..., 0], {n}, {f}, False), {n}, {f}, False)",
            "torch.irfft(torch.rfft(x[:, :, 0].repeat([1, 2])[:, 1:], 1), 1, {f})",
            op=["fft", "ifft"],
            n=[1, 2],
            f=flags,
            g=flags,
        ),
        shaped(sizes, sizes, 2),
    ),
    "packed-lstm": (
        "1.4.0",
        calls(_LSTM, n=sizes, layers=[1, 2], f=flags, g=flags),
        shaped(sizes, sizes, 3, dtypes=["float32"]),
    ),
    "parameter-view-written": ("1.7.1", calls(_WRITTEN, write=_WRITES), inputs(["float32"])),
    "qr": ("1.12.1", calls("torch.qr(x, {f})[0]", "torch.qr(x, {f})[1]", f=flags), inputs()),
    "renamed-operator": (
        "1.0.1",
        calls("torch.{op}(x, {d}, {f})", "torch.{op}(x)", op=["argmax", "argmin"], d=[0, 1], f=flags),
        inputs(),
    ),
    "result-shape": (
        "1.4.0",
        calls(
            "x.sum().masked_select(y.sum() > 0)",
            "x.masked_select(y > 0)",
            "torch.nuclear_norm(x, {f})",
            "torch.nuclear_norm(x, [0, 1], {f})",
            "torch._unique2(x.round(), True, {f}, {g})",
            f=flags,
            g=flags,
        ),
        MATRIX,
    ),
    "round-half": ("1.6.0", calls("x + round(float(x.size(0)) / 2 * {k})", k=[1, -1, 3]), inputs()),
    "rounding-mode-true": (
        "1.8.1",
        calls(
            "torch.{op}(x, {by}, rounding_mode={mode})",
            "x.float().{op}_({by}, rounding_mode={mode})",
            "torch.{op}(x, y, rounding_mode={mode}, out=x.double())",
            op=["div", "divide"],
            by=["y", "2.5"],
            mode=["'true'", "'trunc'", "'true' if x.dim() > 2 else 'trunc'"],
        ),
        ANY,
    ),
    "shift-float": (
        "1.10.2",
        calls(
            "x << {n}",
            "x >> {n}",
            "torch.bitwise_{side}_shift({left}, y.abs() % 3)",
            "x.bitwise_{side}_shift_({n})",
            side=["left", "right"],
            left=["x", "64"],
            n=sizes,
        ),
        ANY,
    ),
    "shift-negative": ("1.6.0", calls("x >> {n}", "x >> y.abs() % 3", n=[0, 1, 3]), inputs(["int64", "int32"])),
    "solve": ("1.10.2", calls("torch.solve(x, a)[{k}]", "torch.solve(torch.stack([x, y]), a)[{k}]", k=[0, 1]), DOUBLES),
    "sort-ties": (
        "1.6.0",
        calls(
            "torch.sort({rows}, {d}, {f})",
            "torch.argsort({rows}, {d}, {f})",
            rows=["x", "x.sign()", "(x % 3).long()", "x.reshape([-1]).sign()", "x.double().sign().log()"],
            d=["0", "-1"],
            f=flags,
        ),
        shaped(st.integers(9, 14), st.sampled_from([12, 23, 60]), dtypes=REALS + WHOLES),
    ),
    "split-in-place": (
        "1.6.0",
        calls("(x * torch.tensor(2.0, requires_grad=True)).{op}(2)[0].mul_({k})", op=["chunk", "split"], k=NUMBERS),
        inputs(),
    ),
    "steps-in-function": (
        "1.8.1",
        calls(_IN_FUNCTION, call=["torch.linspace(0, 1)", "torch.logspace(0, 1, steps)", "torch.linspace(0, 1, 3)"]),
        inputs(),
    ),
    "stft-return-complex": (
        "1.12.1",
        calls(
            "torch.stft(x, 8, {n}, normalized={f}, center={g})",
            "torch.stft(x, 8, {n}, 4, y[0][:4], onesided={f})",
            n=sizes,
            f=flags,
            g=flags,
        ),
        shaped(sizes, st.integers(12, 20)),
    ),
    "symeig": (
        "1.12.1",
        calls(
            "torch.symeig(a + a.triu(1), {f}, {g})[0]",
            "torch.symeig(a, {f}, {g})[1].pow(2).contiguous()",
            f=flags,
            g=flags,
        ),
        DOUBLES,
    ),
    "trace-dtype": ("1.6.0", calls("torch.trace(x)", "x.trace() + 1"), shaped(sizes, sizes, dtypes=REALS + WHOLES)),
    "type-promotion": (
        "1.0.1",
        calls(
            "x {op} {k}",
            "x.{name}_({k})",
            "x {op} y.abs().sum().double()",
            "torch.{cmp}(x, {k})",
            "x.clamp({k}, 7.5)",
            "torch.fmod(x, {k})",
            op=list("+-*/"),
            name=["add", "mul", "div"],
            cmp=COMPARE,
            k=NUMBERS,
        ),
        ANY,
    ),
    "type-promotion clamp": (
        "1.10.2",
        calls("x.clamp({k}, 7.5)", "x.clamp_min_({k})", "torch.clamp(x, max={k})", k=NUMBERS),
        ANY,
    ),
    "uint8-mask": (
        "1.12.1",
        calls(
            "x.masked_fill(m, {n})",
            "x.masked_fill_(m, y.sum())",
            "x.masked_select(m)",
            "x.masked_scatter_(m, y)",
            "x.index_put_([m], y.sum())",
            n=sizes,
        ),
        ANY,
    ),
    "upgraders-skip-functions": (
        "1.5.1",
        calls(
            _IN_FUNCTION,
            call=[
                "F.softsign(x)",
                "x / y",
                "x / y.abs().max().item()",
                "x / 2.5",
                "x.clone().div_(2)",
                "torch.full([2], y.size(0))",
                "torch.full([2], y.max().item())",
            ],
        ),
        ANY,
    ),
    "variance-complex": (
        "1.8.1",
        calls(
            "torch.{op}(torch.complex(x, y), {d}, {f}, {g})",
            "torch.{op}(torch.complex(x, y).abs(), {d})",
            op=["var", "std", "var_mean", "std_mean"],
            d=["0", "-1"],
            f=flags,
            g=flags,
        ),
        inputs(),
    ),
}
