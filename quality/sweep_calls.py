"""The calls that the sweep tries, and the awkward inputs that it gives them."""

from collections.abc import Iterator

import numpy as np
from msgspec.structs import replace

from bc_suite.golden.values import Value
from generators.cases import tensor

_LEFT = np.array([[2.5, -1.25, 0.5, 3.0], [-3.5, 4.0, 1.5, -2.0], [1.0, 0.75, -5.0, 2.25], [-0.5, 3.25, 2.0, 6.0]])
_RIGHT = np.array([[2.0, 3.0, -2.0, 1.5], [2.0, -3.0, 4.0, -1.5], [-2.5, 1.0, 2.0, 2.0], [3.0, 2.0, -1.0, 4.0]])
_TIES = np.array([[1, 3, 3, 0], [2, 2, 2, 2], [0, 1, 0, 1], [3, 3, 0, 0]])
_NOT_FINITE = np.choose(_TIES, [-np.inf, np.nan, np.inf, _LEFT])
_COMPLEX = (_LEFT + _RIGHT * 1j, _RIGHT - _LEFT.T * 1j)

# Each gives `x` and `y`. `m` is always a uint8 mask and `i` an index, both 4 by 4.
_PAIRS = {
    "negative": (tensor(_LEFT), tensor(_RIGHT)),
    "unit": (tensor(np.abs(_LEFT) / 7), tensor(np.abs(_RIGHT) / 5)),
    "double": (tensor(_LEFT, "float64"), tensor(_RIGHT, "float64")),
    "integer": (tensor(_LEFT * 4, "int64"), tensor(_RIGHT * 2, "int64")),
    "int32": (tensor(_LEFT * 4, "int32"), tensor(_RIGHT * 2, "int32")),
    "uint8": (tensor(np.abs(_LEFT) * 4, "uint8"), tensor(np.abs(_RIGHT) * 2, "uint8")),
    "transposed": (tensor(_LEFT, strides=[1, 4]), tensor(_RIGHT, strides=[1, 4])),
    "ties": (tensor(_TIES), tensor(_TIES.T + 1)),
    "complex": tuple(tensor(array, "complex64") for array in _COMPLEX),
    # As stft gives it.
    "complex transposed": tuple(tensor(array, "complex64", strides=[1, 4]) for array in _COMPLEX),
    "0-dim": (tensor(-2.5), tensor(1.5)),
    "integer by 0-dim": (tensor(_LEFT * 4, "int64"), tensor(2.5)),
    "0-dim by integer": (tensor(7.5), tensor(_RIGHT * 2, "int64")),
    "not finite": (tensor(_NOT_FINITE), tensor(np.maximum(_RIGHT, 0))),
    "sparse": tuple(tensor(array * (_TIES > 1), layout="sparse_coo") for array in (_LEFT, _RIGHT)),
    "quantized": tuple(
        replace(tensor(array * 8 + 64, "int64"), dtype="quint8", quantization=(0.125, 64)) for array in (_LEFT, _RIGHT)
    ),
}
_EXTRA = {"m": tensor(_TIES % 2, "uint8"), "i": tensor(_TIES, "int64")}
INPUTS: dict[str, dict[str, Value]] = {name: {"x": x, "y": y, **_EXTRA} for name, (x, y) in _PAIRS.items()}

_SPD = "(x.mm(x.t()) + torch.eye(4))"
_IMAGE = "x.reshape([1, 1, 4, 4])"
_LINE = "x.reshape([1, 2, 8])"
_VOLUME = "x.reshape([1, 1, 2, 2, 4])"

# A template, and the functions that it is tried with.
_FAMILIES = {
    "torch.{}(x)": """abs acos asin atan ceil cos cosh digamma erf erfc erfinv exp expm1 floor frac lgamma log log10
        log1p log2 neg reciprocal round rsqrt sigmoid sign sin sinh sqrt tan tanh trunc relu sum prod mean std var
        median max min norm trace det logdet slogdet inverse pinverse t tril triu diag diagflat diagonal nonzero
        flatten squeeze clone zeros_like ones_like argmax argmin numel isnan isinf isfinite unbind matrix_rank
        bitwise_not logical_not square angle conj real unique unique_consecutive std_mean var_mean sort argsort mode
        rot90 fliplr flipud deg2rad count_nonzero nansum signbit exp2 logit i0 sinc nan_to_num ravel msort
        frobenius_norm nuclear_norm matrix_exp geqrf qr eig all any""",
    "torch.{}(x, y)": """add sub mul div fmod remainder pow atan2 max min eq ne lt le gt ge equal allclose isclose
        mm matmul dist floor_divide true_divide bitwise_and bitwise_or bitwise_xor logical_and logical_or logical_xor
        maximum minimum hypot logaddexp gcd lcm heaviside copysign fmax fmin xlogy kron inner cdist
        cosine_similarity pairwise_distance rsub gesv solve gels lstsq trtrs triangular_solve potrs cholesky_solve""",
    "torch.{}(x, 2)": """add sub mul div fmod remainder pow eq lt ge floor_divide true_divide matrix_power chunk
        split topk kthvalue full_like rsub""",
    "torch.{}(x, -2.5)": """add sub mul div fmod remainder eq ne lt le gt ge floor_divide full_like clamp clamp_min
        clamp_max rsub""",
    "torch.{}(x, 1)": """sum prod mean std var median max min mode cumsum cumprod cummax cummin logsumexp logcumsumexp
        argmax argmin softmax log_softmax sort argsort unsqueeze roll amax amin all any tril triu diag""",
    "torch.{}(x, y.sum())": "add sub mul div lt pow fmod remainder floor_divide",
    "torch.{}(x, y.max().item())": "add mul div lt pow fmod remainder floor_divide clamp_min full_like",
    "torch.{}(2.5, x)": "pow remainder bitwise_left_shift",
    "torch.{}(x, y.abs() % 3)": "bitwise_left_shift bitwise_right_shift __lshift__ __rshift__",
    "x.clone().{}_(2.5)": "add sub mul div fill pow fmod remainder lt",
    "x.clone().{}_(y)": "add sub mul div floor_divide remainder fmod copy eq",
    "x.{}()": "contiguous detach float double long int byte half dim size",
    "F.{}(x)": """relu relu6 elu selu celu leaky_relu gelu silu mish hardtanh hardshrink softshrink tanhshrink softsign
        softplus logsigmoid hardsigmoid hardswish glu normalize pdist rrelu""",
    "F.{}(x, 1)": "softmax log_softmax softmin",
    "F.{}(x, 0.5, False)": "dropout alpha_dropout",
    "F.{}(x, y)": """linear mse_loss l1_loss smooth_l1_loss huber_loss kl_div binary_cross_entropy
        binary_cross_entropy_with_logits soft_margin_loss hinge_embedding_loss poisson_nll_loss
        multilabel_soft_margin_loss pairwise_distance cosine_similarity""",
    "F.{}(x, i[0])": "cross_entropy nll_loss multi_margin_loss",
    f"F.{{}}({_IMAGE}, 2)": """max_pool2d avg_pool2d adaptive_max_pool2d adaptive_avg_pool2d unfold
        local_response_norm pixel_unshuffle""",
    f"F.{{}}({_LINE}, 3)": "max_pool1d avg_pool1d adaptive_max_pool1d adaptive_avg_pool1d",
    f"F.{{}}({_VOLUME}, 2)": "max_pool3d avg_pool3d adaptive_max_pool3d adaptive_avg_pool3d",
    f"F.{{}}({_IMAGE}, y[:2, :2].reshape([1, 1, 2, 2]))": "conv2d conv_transpose2d",
    f"F.{{}}({_LINE}, y[:3].reshape([2, 2, 3]))": "conv1d conv_transpose1d",
    f"F.{{}}({_VOLUME}, y[:2].reshape([1, 1, 2, 2, 2]))": "conv3d conv_transpose3d",
    f"torch.{{}}({_SPD})": "cholesky potrf potri cholesky_inverse symeig btrifact lu",
    "torch.{}(8)": "hann_window hamming_window bartlett_window blackman_window kaiser_window arange eye",
    "torch.{}(0, 2)": "arange linspace logspace range",
    "torch.{}([x, y])": "cat stack hstack vstack dstack column_stack",
    "torch.{}(x, y, x)": "addmm addcmul addcdiv lerp",
    "torch.{}(x[0], y[0])": "dot ger outer vdot",
    "torch.{}(x.reshape([2, 4, 2]), 1)": "fft ifft rfft irfft",
    "torch.linalg.{}(x)": "norm det inv pinv matrix_rank eigvalsh slogdet cond",
}

_SINGLES = f"""
x // 2; x // y; x / 2; x / y; x % 3; x % y; x ** 2; 2 - x; 2 / x; -x; ~m; 1 - m; m & m; m | (x > 0); x * (x > 0)
1 - (x > 0); (x > 0) + (y > 0); (x > 0) - (y > 0); (x > 0).sum(); -(x > 0); (x > 0) * 2; x << 1; x >> 1; x & y; x ^ y
x[m]; x[i[0]]; x[:, i[0]]; x[i[0], i[1]]; x[1:3, -1]; x[:, m[0]]; x[x > 0]; x[None]; x[..., 0]; x[::2]
x.masked_fill(m, 0); x.clone().masked_fill_(m, 2); x.masked_fill(m, y[0][0]); x.masked_select(m); x.masked_scatter(m, y)
x.masked_fill(x > 0, 1.5); torch.where(m, x, y); torch.where(x > 0, x, y); x.index_put([m], y[0][0]); m.any(); m.all(1)
x.index_select(0, i[0]); x.gather(1, i); x.scatter_add(1, i, y); x.scatter(1, i[:, :1], y[:, :1]); x.take(i)
x.index_add(0, i[0], y); x.index_fill(0, i[0], 2); x.index_copy(0, i[0][:2], y[:2]); torch.bincount(i[0])
x.narrow(0, 1, 2); x.select(1, 2); x.transpose(0, 1); x.permute([1, 0]); x.reshape([2, 8]); x.repeat([2, 1])
x.flip([0]); x[:1].expand([3, 4]); x.unfold(0, 2, 1); x.type_as(y); x.to(torch.float64); x.t().clone(); x.new_zeros([2])
x.new_full([2], 3); torch.repeat_interleave(x, 2, 0); torch.renorm(x, 2, 0, 1); torch.histc(x, 4)
torch.cross(x[:3, :3], y[:3, :3]); torch.norm(x, 1); torch.norm(x, 2, 1); torch.norm(x, "fro", [0, 1])
torch.norm(x, "nuc"); x.norm(2, [1], True); torch.svd(x)[1]; torch.symeig({_SPD}, True); torch.eig({_SPD}, True)
torch.cholesky({_SPD}, True); torch.qr(x[:, :2], False); torch.lstsq(y, x[:, :2]); torch.chain_matmul(x, y, x)
torch.tensordot(x, y, 1); torch.einsum("ij,jk->ik", [x, y]); torch.bmm(x[None], y[None])
torch.baddbmm(x[None], x[None], y[None]); torch.mv(x, y[0]); torch.addmv(x[0], x, y[0]); torch.addr(x, x[0], y[0])
torch.addbmm(x, x[None], y[None]); torch.clamp(x, -1, 2); torch.clamp(x, 2, -1); torch.clamp(x, -1.5, 2.5)
torch.meshgrid([x[0], y[0]]); torch.diag_embed(x); torch.quantile(x, 0.5); torch.trapz(x); torch.diff(x)
torch.polygamma(1, x); torch.mvlgamma(x + 9, 2); torch.searchsorted(x.sort()[0], y); torch.bucketize(x, y[0].sort()[0])
torch.tril_indices(3, 3); torch.stft(x.reshape([16]), 4); torch.stft(x.reshape([16]), 8, 2, 8, torch.hann_window(8))
torch.rfft(x, 2, True, False); torch.istft(x.reshape([16])[:12].reshape([3, 2, 2]), 4); torch.fft.rfft(x)
torch.fft.fft2(x); torch.max(x, 0, True); torch.tensor([1.5, 2.0]); torch.tensor([1, 2]); torch.tensor(2.5)
torch.tensor([True]); torch.as_tensor([1.5]); torch.full([2], 3); torch.full([2], 1.5); torch.full([2], True)
torch.arange(0, 2, 0.5); torch.arange(x.size(0)); torch.linspace(0, 1, 5); torch.logspace(0, 1, 5)
torch.linspace(-5, 5, 4, dtype=torch.long); torch.randperm(5).sort()[0]; torch.randint(3, 4, [2]); torch.randint(1, [2])
torch.randint_like(x, 1); torch.empty_like(x).zero_(); torch.rand_like(x) * 0; torch.randn_like(x) * 0
torch.scalar_tensor(2); x * x.size(0); x.reshape([x.size(0) // 2, -1]); x / x.size(0); x + (x.size(0) - 7) // 2
x + (x.size(0) - 7) % 2; x + x.size(0) / 3; x + int(x[0][1]); x + float(x[0][0]); x + x[0][0].item(); x + round(2.5)
2.5 * x; 2.5 - x; 2.5 / x; 7 // x; 7 % x; 2.5 < x; torch.add(x, y, alpha=2.5); torch.add(x, 2, 2.5); x.clamp(max=1.5)
x + round(x.max().item()); torch.arange(x.max().item()); torch.full([2], x.max().item()); x / float(y.max())
x + 2 ** 3; x + len(x); x + abs(-2); x.sum([]); x.std(1, False); F.pad(x, [1, 2])
F.pad({_IMAGE}, [1, 1, 1, 1], "reflect"); F.pad({_IMAGE}, [1, 1, 1, 1], "replicate"); F.pad(x, [1, 1], "constant", 1.5)
F.pad({_IMAGE}, [1, 1, 1, 1], "circular"); F.interpolate({_IMAGE}, [6, 7]); F.interpolate({_IMAGE}, scale_factor=1.6)
F.interpolate({_IMAGE}, [6, 7], mode="bilinear", align_corners=False)
F.interpolate({_IMAGE}, [3, 7], mode="bicubic", align_corners=True)
F.interpolate({_IMAGE}, scale_factor=1.6, mode="bilinear"); F.interpolate({_LINE}, [5], mode="linear")
F.interpolate({_IMAGE}, [3, 3], mode="area"); F.interpolate({_VOLUME}, [3, 3, 3], mode="trilinear")
F.interpolate({_IMAGE}, [1, 3], mode="bilinear"); F.interpolate({_LINE}, scale_factor=2.1)
F.upsample({_IMAGE}, [8, 8]); F.pixel_shuffle(x.reshape([1, 4, 2, 2]), 2)
F.grid_sample({_IMAGE}, y.reshape([1, 2, 4, 2]) / 4); F.affine_grid(x[:2, :3].reshape([1, 2, 3]), [1, 1, 2, 3])
F.layer_norm(x, [4]); F.group_norm({_LINE}, 2); F.instance_norm({_LINE}); F.batch_norm(x, y[0], y[1] * y[1])
F.prelu(x, y[0]); F.threshold(x, 1.0, 2.0); F.embedding(i, x); F.embedding(i, x, 0); F.embedding_bag(i, x); F.one_hot(i)
F.lp_pool2d({_IMAGE}, 2.0, 2); F.bilinear(x, y, x.reshape([1, 4, 4])); F.fold(x[None], [3, 3], [2, 2])
F.avg_pool2d({_IMAGE}, 3, 2, 1, True); F.max_pool2d({_IMAGE}, 2, 3, 1, 1, True)
F.margin_ranking_loss(x[0], y[0], y[1].sign()); F.cosine_embedding_loss(x, y, y[1].sign())
F.triplet_margin_loss(x, y, y.t()); F.multilabel_margin_loss(x, i)
F.ctc_loss(x.reshape([4, 1, 4]).log_softmax(2), i[:1, :2], i[0][1:2], i[0][:1]); F.softplus(x, 2, 1)
F.dropout2d({_IMAGE}, 0.5, False)
F.max_unpool2d(x[:1].reshape([1, 1, 2, 2]), torch.arange(4).long().reshape([1, 1, 2, 2]), [2, 2])
"""


def calls() -> Iterator[str]:
    for template, names in _FAMILIES.items():
        yield from map(template.format, names.split())
    yield from filter(None, map(str.strip, _SINGLES.replace("\n", ";").split(";")))
