"""Every way to spell the calls that `upgrade` repairs: a repair must cover its whole family, and spoil none of it."""

from collections.abc import Iterator
from itertools import product

_IMAGE, _LINE, _VOLUME = "x.reshape([1, 1, 4, 4])", "x.reshape([1, 2, 8])", "x.reshape([1, 1, 2, 2, 4])"
_CHANNELS_LAST = "x.reshape([1, 2, 4, 2]).permute([0, 3, 1, 2])"
_SPECTRUM = "x.repeat([3, 1]).reshape([3, 8, 2])"

# The ways to come by a number, and to combine it with a tensor.
_NUMBERS = "2.5; -3; y.max().item(); math.sqrt(float(x.numel()) + 1.5); x.size(0); x.size(0) / 3.0; y.max(); 1e999"
_OPERATORS = "+; -; *; /; //; %; **; <; ==; >=; <<; >>"
_METHODS = "add; sub; mul; div; fmod; remainder; pow; floor_divide; ne; le; clamp_min; clamp_max"

# A template, and what is put in each of its blanks. Every combination is tried.
_FAMILIES = {
    "x {} ({})": (_OPERATORS, _NUMBERS),
    "({1}) {0} x": (_OPERATORS, _NUMBERS),
    "z = x.clone()\nz {}= {}\nreturn z": ("+; -; *; /; %; **; <<; >>", "2.5; 2; y; y.max().item()"),
    "x.clone().{}_({})": (_METHODS, "-3; y.max().item(); y.max()"),
    "torch.{}(x, {}, out=x.clone())": (_METHODS, "2.5; y"),
    "torch.{}(x, {}, alpha={})": ("add; sub; rsub", "y; 2", "2.5; y.max().item()"),
    "torch.{}(x, {}, {})": ("clamp; clip; clamp_", "None; -1.5; y.min().item(); 3", "None; 2; y.max().item()"),
    "F.{}(x, -1.5, 2.5)": ("hardtanh; hardtanh_; threshold",),
    "torch.{}(x.clone(), y, x + 9, value={})": ("addcdiv; addcmul", "2.5; y.max().item()"),
    "torch.{}(x, {})": ("divide; multiply; subtract; greater; less_equal; not_equal; float_power", "2.5; y"),
    "torch.div(x, {}, rounding_mode={})": ("y; -2.5", "None; 'trunc'; 'floor'"),
    "torch.{}({})": ("arange; tensor; as_tensor", "x.size(0); float(x.size(0)); y.max().item(); y.max(); 4 > x.dim()"),
    "torch.arange({}, 7, {})": ("1; y.min().item(); 0.5; x.size(0) - 1; i.max()", "2; y.abs().max().item()"),
    "torch.{}([{}])": ("tensor; as_tensor", "[1.5], [2.0]; x.dim() > 1; float(y.max()); x.size(0); x.size()"),
    "torch.full([2], {})": ("x.size(0); True; y.max().item(); y.max(); math.floor(2.5); math.sqrt(2.0)",),
    "round({})": ("float(x.sum()); x.sum().item(); -0.5 * x.size(0) + 1.5; math.sqrt(6.25); x.size(0); 1e999",),
    "({}).{}": (
        "x > 0; x == y; 2 < x; torch.isnan(x); torch.isinf(x); torch.isfinite(x); (x > 0) & (y > 0); (x > 0).any()",
        "sum(); mul(2); cumsum(0); float(); add(x > 1); neg(); max()",
    ),
    "x.clone().{}": (
        "masked_fill(m[0], 1e999); masked_fill(m & m, y.max()); masked_fill(1 - m, 2); masked_fill(m.t(), 2); "
        "masked_fill((x > 0).byte(), 2); masked_fill(i.to(m) % 2, 2); masked_scatter_(m, y); masked_select(m[:1]); "
        "index_put_([m], y.max(), True); index_put([m[0]], y[0]); where(m, y); index_put([m[0], m[0]], y[0][0])",
    ),
    "z = x.clone()\nz[{}] = {}\nreturn z": ("m; m[0]; :, m[0]; x > 0; i[0]; i[0], i[1]", "0; y[0][0]; 2.5"),
    "torch.{}(x.clone())": ("angle; digamma; digamma_; trace; special.digamma; special.psi; frobenius_norm",),
    "torch.{}(x, out=x.clone())": ("angle; digamma; cholesky",),
    "torch.polygamma({}, x.round())": ("0; 1; 2",),
    "torch.{}": ("angle(torch.complex(x, y)); angle(x.abs()); digamma(x.round()); digamma(-x.abs().round().sum())",),
    "F.kl_div({}, {}, reduction='{}')": ("x; x.log()", "y; y.relu(); y[0]", "none; sum; mean; batchmean"),
    "F.kl_div(x, y, reduction='none', log_target={})": ("True; False; x.dim() > 1",),
    "F.cosine_similarity(x * {}, {}, {})": ("1.0; 1e-6; 1e-10; 1e12", "y * 1e-5; y[:1]; y[:, :1]; y.double()", "0; -1"),
    "nn.functional.{}(x * 1e-6, y * 1e-6)": ("cosine_similarity; pairwise_distance",),
    "torch.matrix_rank({}, {})": ("x; x.triu()", "True; 0.5; 0.5, True; tol=y.abs().min().item(); x.dim() > 1"),
    "torch.linalg.{}": (
        "matrix_rank(x, 0.5); matrix_rank(x.triu(), None, True); cond(x, 2); cond(x, 'fro'); cond(x, 1); cond(x, -2); "
        "svd(x, False)[1]; svd(x, True, False)[1]; norm(x, 2); pinv(x, 1e-3); eigh(x)[0]; qr(x)[1].abs(); solve(x, y)",
    ),
    "F.interpolate({}, {}, mode={})": (
        _IMAGE, "[1, 1]; 1; [1, 6]; [x.size(0) - 3, 2]; scale_factor=0.3; scale_factor=[0.3, 2.1]; scale_factor=1.2",
        "'nearest'; 'area'; 'bilinear'; 'bicubic'; 'bilinear', align_corners=True",
    ),
    f"F.interpolate({_LINE}, {{}}, mode='{{}}')": ("1; None, 0.2; None, 1.1; None, 2.1", "nearest; linear"),
    f"F.interpolate({_VOLUME}, {{}}, mode='{{}}')": ("[1, 2, 1]; None, 0.6; None, 2.2", "nearest; trilinear"),
    "F.interpolate({}, scale_factor={}, recompute_scale_factor={})": (
        f"{_IMAGE}; {_CHANNELS_LAST}; x.repeat([5, 5])[None, None]", "1.04; 2.04; 2.2; 1.7; 0.7; float(x.dim()) + 0.2",
        "False; True",
    ),
    f"F.{{}}({_IMAGE}, {{}})": ("upsample; upsample_nearest; upsample_bilinear", "1; [1, 3]; scale_factor=2"),
    "torch.stft({}, 4, {})": (
        "x.reshape([16]); x.reshape([2, 8])",
        "2; center=False; onesided=False; normalized=True; window=y[0]; return_complex=False; return_complex=True; "
        "win_length=2, pad_mode='constant'",
    ),
    "torch.istft({}, 4, {})": (
        f"{_SPECTRUM}; {_SPECTRUM}[None]; torch.view_as_complex({_SPECTRUM})",
        "2; center=False; 4, center=False; 2, center=False, length=9; 2, center=x.dim() > 2; 2, length=40; "
        "2, 4, y[0].abs() + 1, False, True; 1, 3, center=False",
    ),
    "torch.istft(x.reshape([4, 2, 2]), 4, 2, onesided=False, center={}, return_complex={})": ("True; False",) * 2,
    "torch.{}(x.reshape([2, 4, 2]), {}, {})": ("fft; ifft; rfft; irfft", "1; 2", "True; False"),
    "x.{}": (
        "reshape([2, 4, 2]).fft(1); rfft(2); symeig(True)[0]; eig()[0]; qr()[1].abs(); solve(y)[0]; lstsq(y)[0]; "
        "reshape([16]).stft(4); norm(); norm('fro'); norm(p='fro', dim=[0, 1]); norm(dim=1); norm(keepdim=True)",
    ),
    "torch.{}(0, {})": ("linspace; logspace", "1; y.max().item(); 1, dtype=torch.float64; 1, out=x.clone(); 1, 3"),
    "torch.{}(y, {})": ("var; std; var_mean; std_mean", "False; [0, 1]; 0, True, True"),
    "F.{}, 1, {}, ceil_mode=True)": (
        f"max_pool1d({_LINE}; max_pool2d({_IMAGE}; max_pool3d({_VOLUME}; max_pool2d_with_indices({_IMAGE}; "
        f"avg_pool1d({_LINE}; avg_pool2d({_IMAGE}; avg_pool3d({_VOLUME}", "2; 3; x.size(0)",
    ),
    "z = {}\nz[{}] = {}\nreturn z": ("x > 0; m.clone(); i.clone()", "z", "0; z[z].flip([0])"),
    "F.pairwise_distance({}, y, {})": (f"x; x[0]; {_IMAGE}", "1.0; keepdim=True"),
    "F.triplet_margin_loss(x{0}, y{0}, -x{0}, swap={1})": ("[:]; [None]", "True; False"),
    "{}(y, rounding_mode='true')": ("x.div; x.clone().divide_",),
    "torch.conj({})": ("x; x, out=y",),
    "torch.view_as_real({})": ("torch.complex(x, y).conj(); x * 2j; x.to(torch.bfloat16) + 2j",),
    "torch.embedding({}, i)": ("x; x[0]; x[:, None]",),
    "torch.fake_quantize_per_channel_affine(x, y[0].abs() + 1, i.new_ones([4]).{}(), 0, 0, 7)": ("long; int",),
    "torch.{}(x.sign().repeat([6, 8]), {})": ("sort; argsort", "0; 1, True"),
    "F.{}(x, i.new_full([4], {}), reduction='{}')": ("nll_loss; cross_entropy", "1; -100", "mean; sum"),
    "x.{}(y.{}())": ("clamp; clamp_max; clamp_min_", "double; long; max"),
    "F.{}({}, {})": ("conv1d; conv_transpose1d", "x[None]; x[None, :, None]", "y[:, :, None]; y[:, :, None, None]"),
    f"F.conv2d({_IMAGE}, y[None, None], y[0][:1].{{}}())": ("float; double",),
    f"F.grid_sample({_VOLUME}, {{}}, '{{}}', '{{}}')": (
        "(y[None, None, None, :, :3] * 2).round() / 4", "nearest; bilinear", "zeros; border; reflection",
    ),
    "F.binary_cross_entropy(x.sigmoid(), {}, reduction='{}')": ("y; y.sigmoid()", "none; mean"),
    "x.clone().{}(0, i[:2], {})": ("index_add; index_add_", "y[:2]; y[:2, :1]; y[0][:2]"),
    "F.scaled_dot_product_attention(x[None], y[None], y[None], {})": ("x > 0; x > 99; y; None",),
    "torch.arange({}, 7, {}, dtype=torch.long)": ("0.5; x.size(0)", "1; 1.5"),
    "F.hardtanh(x, {}, 0.5)": ("1.0; float(x.dim()); -1.0",),
    "x.{}.view([-1])": ("nonzero(); add(y.t()); t().mul(y); t().relu().sub(y[0])",),
    "x.t().{}.view([-1])": (
        "clone(); exp(); double(); abs(); clamp(0, 1); pow(2); flip([0]); sigmoid().mul(2); gt(0); remainder(2); "
        "sort()[0]; masked_fill(m, 0); cumsum(0); roll(1, 0); tril(); softmax(0); add(y); neg().t().t(); type_as(i)",
    ),
    "z = {}\nreturn {}": (
        f"{_CHANNELS_LAST}; x.repeat([3, 2]).reshape([2, 4, 6, 2]).permute([0, 3, 1, 2]).mul(0.5)",
        "z.exp(); z.clamp(0, 1); F.relu6(z); z.flip([3]); F.gelu(z); torch.where(z > 0, z, -z); torch.cat([z, z], 1); "
        "F.conv2d(z, y[:2].reshape([2, 2, 1, 2])).view([-1]); F.conv_transpose2d(z, y.reshape([2, 2, 2, 2])); "
        "F.max_pool2d(z, [2, 1]).view([-1]); F.avg_pool2d(z, [2, 1]); F.adaptive_avg_pool2d(z, [2, 2]); "
        "F.adaptive_max_pool2d(z, [2, 2]); F.batch_norm(z, y[0][:2], y[1][:2].abs()); F.group_norm(z, 1); "
        "F.interpolate(z, [4, 4]); F.interpolate(z, [4, 4], mode='bilinear'); F.pad(z, [1, 1, 0, 0]); "
        "F.pad(z, [1, 1, 0, 0], 'replicate'); F.prelu(z, y[0][:2]); z.tanh().permute([0, 2, 3, 1]).view([-1])",
    ),
}  # fmt: skip


def spellings() -> Iterator[str]:
    """Each as the body of `forward`."""
    for template, blanks in _FAMILIES.items():
        for choice in product(*(blank.split("; ") for blank in blanks)):
            code = template.format(*choice)
            yield code if "\n" in code else f"return {code}"
