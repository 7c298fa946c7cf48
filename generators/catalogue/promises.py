"""What torch's documentation promises for special values and arguments.

Results go by name, which a failure shows. Nothing here is left open by torch, such as the sign of `max(0.0, -0.0)`.
"""

from math import inf, nan

from bc_suite.golden.record import Tolerance
from bc_suite.golden.values import Value
from generators.cases import ramp, tensor
from generators.programs import RECENT_WRITERS, Programs

# A tiny result must be right too: `expm1(1e-20)` is not zero.
_RELATIVE = Tolerance(rtol=1e-4, atol=1e-36)
_INPUTS: dict[str, Value] = {
    "special": tensor([nan, inf, -inf, 0.0, -0.0, 1, -1, 0.25, -2.5, 1e-20, -1e-20, 30, -30, 200, -200, 3e38]),
    "halves": tensor([0.5, -0.5, 1.5, -1.5, 2.5, -2.5, 0.49999997, -0.25, 0.0, -0.0, 8388609, 1e20, nan, inf, -inf, 3]),
    "operands": tensor([nan, inf, -inf, 0.0, -0.0, 1, -2, 0.5]),
    "divisible": tensor([7, -7, 2, -2, 6, 1, -1, 0.125]),
    "whole": tensor([7, -7, 2, -2, 6, 1, -1, 2**40 + 1], "int64"),
    "huge": tensor([2**53 + 1, 2**53, -(2**62) - 1, 2**24 + 1], "int64"),
    "gaps": tensor([[1, nan, 3, nan], [-inf, 2, inf, 0], [nan, nan, nan, nan], [-inf, -inf, -inf, -inf], [4, 1, 3, 2]]),
    "ties": tensor([[2, 5, 1, 5, 1], [3, 3, 3, 3, 3], [2, 0, 1, 5, 1]]),
    "x": ramp(2, 3),
    "cube": ramp(2, 3, 2),
    "square": tensor([[2, -1, 0.5], [1, 3, -2], [0.25, 1, 4]]),
    "row": tensor([1.5, -2, 0.25]),
    "scalar": tensor(2.5),
    "index": tensor([2, 0, 2], "int64"),
    "mask": tensor([True, False, True], "bool"),
    "small": tensor([200, 100, 3], "uint8"),
}
# Kernels have one loop for vectors and another for the rest, and the two are written apart.
_IN_EACH_LOOP = """
    def loops(x):
        long = x.repeat(64 // x.size(0))
        return [long, torch.stack([long, long], 1)[:, 0], long.double()]

    def pairs(x):
        return [(a, b) for a, b in zip(loops(x.repeat_interleave(8)), loops(x.repeat(8)))]

    def signed(results: Dict[str, Tensor], count: int):
        # No tolerance tells the zeros apart, so -777 stands for the negative one.
        return {name: y[:count].masked_fill(((y == 0) & y.signbit())[:count], -777) for name, y in results.items()}

    def unsigned(results: Dict[str, Tensor], count: int):
        return {name: y[:count] for name, y in results.items()}
    """

_ELEMENTWISE = """
    def rounding(halves):
        return [signed({
            "round": x.round(), "floor": x.floor(), "ceil": x.ceil(), "trunc": x.trunc(), "abs": x.abs(), "neg": -x,
            "round in bfloat16": x.to(torch.bfloat16).round().float(), "clone": x.clone(), "to half": x.half().float(),
        }, 16) for x in loops(halves)]
    def rounding_to_decimals(halves):
        return [unsigned({
            "tenths": (x / 2).round(decimals=1), "tens": (x * 10).round(decimals=-1), "frac": x.frac(),
        }, 16) for x in loops(halves)]
    def classes(special):
        return [unsigned({
            "isnan": x.isnan(), "isinf": x.isinf(), "isfinite": x.isfinite(), "isposinf": x.isposinf(),
            "isneginf": x.isneginf(), "bool": x.to(torch.bool), "logical_not": x.logical_not(), "sign": x[1:].sign(),
            "signbit": x[1:].signbit(), "angle": (x + 0.0).angle(), "nan_to_num": x.nan_to_num(),
            "nan_to_num given": x.nan_to_num(1.0, 2.0, 3.0), "frexp": x[3:16].frexp()[1],
        }, 16) for x in loops(special)]
    def roots_and_logarithms(special):
        return [signed({
            "sqrt": x.sqrt(), "rsqrt": x.rsqrt(), "reciprocal": x.reciprocal(), "square": x.square(), "exp": x.exp(),
            "exp2": x.exp2(), "expm1": x.expm1(), "log": x.log(), "log2": x.log2(), "log10": x.log10(),
            "log1p": x.log1p(), "pow 0": x.pow(0), "pow 3": x.pow(3), "pow -1": x.pow(-1), "1 pow": torch.pow(1, x),
        }, 16) for x in loops(special)]
    def trigonometry(special):
        return [signed({
            "sin": x.sin(), "cos": x.cos(), "tan": x.tan(), "asin": x.asin(), "acos": x.acos(), "atan": x.atan(),
            "sinh": x.sinh(), "cosh": x.cosh(), "tanh": x.tanh(), "asinh": x.asinh(), "acosh": x.acosh(),
            "atanh": x.atanh(), "erf": x.erf(), "erfinv": x.erfinv(),
        }, 15) for x in loops(special)]
    def special_functions(special):
        return [unsigned({
            "erfc": x.erfc(), "logit": x.logit(), "logit with eps": x.logit(0.125), "lgamma": x.lgamma(),
            "digamma": x[:9].digamma(), "sinc": x[3:5].sinc(), "entr": torch.special.entr(x),
            "ndtri": torch.special.ndtri(x), "erfcx": torch.special.erfcx(x),
        }, 15) for x in loops(special)]
    def activations(special):
        return [unsigned({
            "relu": x.relu(), "relu6": F.relu6(x), "leaky_relu": F.leaky_relu(x), "hardtanh": F.hardtanh(x),
            "sigmoid": x.sigmoid(), "logsigmoid": F.logsigmoid(x), "softplus": F.softplus(x),
            "threshold": F.threshold(x, 1.0, 9.0), "clamp": x.clamp(-1, 1), "clamp_min": x.clamp_min(0),
            "clamp_max": x.clamp_max(0), "clamp crossed": x.clamp(2, 1), "hardshrink": F.hardshrink(x[1:], 1.0),
        }, 16) for x in loops(special)]
    def activations_saturate(special):
        return [unsigned({
            "gelu": F.gelu(x), "gelu by tanh": F.gelu(x, approximate="tanh"), "silu": F.silu(x), "mish": F.mish(x),
            "elu": F.elu(x), "selu": F.selu(x), "celu": F.celu(x), "hardswish": F.hardswish(x),
            "hardsigmoid": F.hardsigmoid(x), "softsign": F.softsign(x),
        }, 4) for x in loops(special[[0, 3, 13, 14]] * 5)]
    def arithmetic(operands):
        return [signed({
            "add": a + b, "sub": a - b, "mul": a * b, "div": a / b, "pow": a.pow(b), "atan2": a.atan2(b),
            "fmod": a.fmod(b), "copysign": a.copysign(b.nan_to_num()), "hypot": a.hypot(b),
        }, 64) for a, b in pairs(operands)]
    def extremes(operands):
        return [unsigned({
            "maximum": a.maximum(b), "minimum": a.minimum(b), "fmax": a.fmax(b), "fmin": a.fmin(b),
            "clamp": a.clamp(min=b), "logaddexp": a.logaddexp(b), "xlogy": a.xlogy(b),
            "xlog1py": torch.special.xlog1py(a, b), "where": torch.where(a > 0, a, b),
        }, 64) for a, b in pairs(operands)]
    def comparisons(operands):
        return [unsigned({
            "eq": a == b, "ne": a != b, "lt": a < b, "le": a <= b, "gt": a > b, "ge": a >= b,
            "isclose": a.isclose(b), "equal_nan": a.isclose(b, equal_nan=True), "logical_xor": a.logical_xor(b),
        }, 64) for a, b in pairs(operands)[:2]]
    def division(divisible, whole):
        return [unsigned({
            "floor": a.div(b, rounding_mode="floor"), "trunc": a.div(b, rounding_mode="trunc"),
            "remainder": a.remainder(b), "fmod": a.fmod(b), "by a scalar": a.remainder(-3),
        }, 64) for a, b in pairs(divisible)[:2] + pairs(whole)[:2]]
    def division_by_zero(operands):
        return [unsigned({
            "floor": x.div(0.0, rounding_mode="floor"), "trunc": x.div(0.0, rounding_mode="trunc"),
            "remainder": x.remainder(0.0), "heaviside": x[1:].heaviside(x[1:] * 0 + 0.5),
        }, 8) for x in loops(operands)]
    def no_overflow_midway(row):
        return [unsigned({
            "hypot": (x * 1e30).hypot(x * 1e30), "logaddexp": (x * 1e3).logaddexp(x * 1e3),
            "logaddexp2": (x * 1e3).logaddexp2(x * 1e3), "lerp to the end": (x * 1e10).lerp(x, 1.0),
            "complex abs": torch.complex(x * 1e30, x * 1e30).abs(), "ldexp": x.ldexp(torch.tensor(100)),
            "nextafter": x.nextafter(x * 2) - x,
        }, 3) for x in loops(row)]
    """

_REDUCTIONS = """
    def nan_spreads(gaps):
        return [{
            "sum": x.sum(1), "mean": x.mean(1), "prod": x.prod(1), "max": x.max(1)[0], "min": x.min(1)[0],
            "amax": x.amax(1), "amin": x.amin(1), "aminmax": torch.stack(x.aminmax(dim=1)), "median": x.median(1)[0],
            "argmax": x.argmax(1), "argmin": x.argmin(1), "max's index": x.max(1)[1], "min's index": x.min(1)[1],
            "whole max": x.max(), "whole min": x.min(), "whole median": x.median(), "whole argmax": x.argmax(),
            "logsumexp": x.logsumexp(1), "norm": x.norm(2, 1), "greatest norm": x.norm(float("inf"), 1),
            "any": x.any(1), "all": x.all(1), "count_nonzero": x.count_nonzero(1), "var": x.var(1),
        } for x in [gaps, gaps.repeat(1, 17), gaps.repeat(1, 17).t().contiguous().t()]]
    def nan_is_skipped(gaps):
        return {
            "nansum": gaps.nansum(1), "nanmean": gaps.nanmean(1), "nanmedian": gaps.nanmedian(1)[0],
            "whole nanmedian": gaps.nanmedian(), "nanquantile": gaps[::2].nanquantile(0.25, 1),
            "quantile": gaps[::2].quantile(0.25, 1),
        }
    def nan_in_scans_and_pools(gaps):
        return {
            "cumsum": gaps.cumsum(1), "cumprod": gaps.cumprod(1), "cummax": gaps.cummax(1)[0],
            "cummin": gaps.cummin(1)[0], "logcumsumexp": gaps.logcumsumexp(1), "softmax": gaps.softmax(1),
            "max_pool1d": F.max_pool1d(gaps[None], 2), "max_pool2d": F.max_pool2d(gaps[None], [1, 2]),
            "max_pool3d": F.max_pool3d(gaps[None, None], [1, 1, 2]),
            "adaptive_max_pool2d": F.adaptive_max_pool2d(gaps[None], [5, 2]),
            "padded max_pool2d": F.max_pool2d(gaps[None, 3:] - 9, 2, 2, 1),
        }
    def nan_sorts_last(gaps):
        return {
            "sort": gaps.sort(1)[0], "descending": gaps.sort(1, True)[0], "topk": gaps.topk(2)[0],
            "least": gaps.topk(3, 1, False)[0], "kthvalue": gaps.kthvalue(3)[0],
            "stable": gaps.sort(dim=1, stable=True)[1], "isin": torch.isin(gaps[0], gaps[0]),
            "long": gaps.repeat(1, 40).sort(1)[0][:, ::39], "long topk": gaps.repeat(1, 40).topk(2)[0],
        }
    def nan_is_not_equal(gaps):
        return torch.equal(gaps, gaps), torch.allclose(gaps, gaps), torch.allclose(gaps, gaps, equal_nan=True)
    def zero_factor_hides_nan(square, row):
        bad = row * float("nan")
        return {
            "addmm": torch.addmm(bad, square, square, beta=0), "addmv": torch.addmv(bad, square, row, beta=0),
            "addr": torch.addr(bad, row, row, beta=0), "addbmm": torch.addbmm(bad, square[None], square[None], beta=0),
            "baddbmm": torch.baddbmm(bad, square[None], square[None], beta=0),
        }
    def first_among_ties(ties):
        long = ties.repeat(1, 40)
        return [{
            "argmax": x.argmax(1), "argmin": x.argmin(1), "max": x.max(1)[1], "min": x.min(1)[1],
            "down argmax": x.argmax(0)[:5], "down min": x.min(0)[1][:5], "whole argmax": x.argmax(),
            "whole argmin": x.argmin(),
        } for x in [ties, long, ties.long(), long.to(torch.uint8), long.to(torch.bfloat16)]]
    def sort_is_stable(ties):
        return [{
            "ascending": x.sort(stable=True)[1][::x.size(0) // 15],
            "descending": x.sort(descending=True, stable=True)[1][::x.size(0) // 15],
        } for x in [ties.flatten(), ties.flatten().repeat(20), ties.flatten().long().repeat(2300)]]
    def order_statistics(ties, divisible):
        sequence, x = ties[0].sort()[0], divisible
        return {
            "lower median": x.median(), "lower median of a dimension": x.median(0)[0], "mode": ties[2].mode()[0],
            "linear": x.quantile(0.3), "lower": x.quantile(0.3, interpolation="lower"),
            "higher": x.quantile(0.3, interpolation="higher"), "midpoint": x.quantile(0.3, interpolation="midpoint"),
            "nearest": x.quantile(0.4, interpolation="nearest"), "searchsorted": torch.searchsorted(sequence, ties),
            "right": torch.searchsorted(sequence, ties, right=True), "bucketize": torch.bucketize(ties, sequence),
            "histc's edges": ties.histc(4, 1, 5), "unique": torch.unique(ties), "runs": torch.unique_consecutive(ties),
        }
    def empty_reductions(x):
        e = x[:, :0]
        return {
            "sum": e.sum(1), "prod": e.prod(1), "mean": e.mean(1), "all": e.all(1), "any": e.any(1), "var": e.var(1),
            "whole sum": e.sum(), "whole prod": e.prod(), "whole mean": e.mean(), "whole all": e.all(),
            "logsumexp": e.logsumexp(1), "norm": e.norm(2, 1), "nansum": e.nansum(1), "max across": e.max(0)[0],
            "cumsum": e.cumsum(1), "softmax": e.softmax(1), "mm": e.mm(e.t()), "dot": e[0].dot(e[0]),
            "addmm": torch.addmm(x[:, :2], e, e.t(), beta=2), "det": torch.det(e[:0]), "cat": torch.cat([e, x], 1),
            "var of one": x[:, :1].var(1), "biased var of one": x[:, :1].var(1, unbiased=False),
        }
    def empty_max_raises(x):
        return x[:, :0].max()
    def empty_argmin_raises(x):
        return x[:, :0].argmin(1)
    def large_logits(x, index):
        big, masked = x * 1e4, x.masked_fill(x < 0, float("-inf"))
        return {
            "softmax": big.softmax(1), "log_softmax": big.log_softmax(1), "down": big.log_softmax(0),
            "logsumexp": big.logsumexp(1), "logcumsumexp": big.logcumsumexp(1), "masked": masked.softmax(1),
            "masked log": masked.log_softmax(1), "cross_entropy": F.cross_entropy(big, index[:2]),
            "with logits": F.binary_cross_entropy_with_logits(big, (x < 0).float(), reduction="none"),
            "clamped log": F.binary_cross_entropy((x > 0).float(), (x < 0).float(), reduction="none"),
        }
    def accumulation(row):
        ones, far = row[:1].expand(5000) / 1.5, row.repeat(20).double() + 1e8
        coarse = ones.to(torch.bfloat16)
        return {
            "bfloat16 sum": coarse.sum(), "bfloat16 sum of a dimension": coarse.view(-1, 1).sum(0),
            "half sum": ones.half().sum(0), "bfloat16 mean": coarse.mean(), "half mean": (ones * 99).half().mean(),
            "uint8 sum": ones.to(torch.uint8).sum(), "bool sum": (ones > 0).sum(),
            "int8 cumsum": ones.to(torch.int8).cumsum(0)[-1], "float sum": (ones.repeat(200) / 10).sum(),
            "var far from zero": far.var(), "std far from zero": far.std(0),
        }
    def zero_vectors(x, index):
        zeros = x * 0
        return {
            "normalize": F.normalize(zeros), "cosine_similarity": F.cosine_similarity(zeros, x),
            "layer_norm": F.layer_norm(zeros, [3]), "kl_div": F.kl_div(x, zeros, reduction="sum"),
            "norm 0": x.relu().norm(0, 1), "dropout of all": F.dropout(x, 1.0, True),
            "of none": F.dropout(x, 0.0, True), "ignored target": F.nll_loss(x, index[:2], ignore_index=2),
        }
    """

_ARGUMENTS = """
    def negative_dimensions(cube, index):
        c = cube
        return {
            "sum": c.sum([-1, -3]), "mean": c.mean(-2, True), "argmax": c.argmax(-2), "cumsum": c.cumsum(-3),
            "softmax": c.softmax(-2), "sort": c.sort(-2)[0], "flip": c.flip(-1, 0), "roll": c.roll(-4, -2),
            "unsqueeze": c.unsqueeze(-1), "unsqueeze first": c.unsqueeze(-4), "stack": torch.stack([c, -c], -1),
            "cat": torch.cat([c, -c], -2), "transpose": c.transpose(-1, -3), "permute": c.permute(-1, 0, -2),
            "flatten": c.flatten(-3, -2), "movedim": c.movedim(-1, 0), "select": c.select(-2, -1),
            "narrow": c.narrow(-2, -2, 2), "index_select": c.index_select(-2, index), "unbind": c.unbind(-1)[1],
            "split": c.split(2, -2)[1], "diagonal": c.diagonal(-1, -2, -1), "unfold": c.unfold(-2, 2, 1),
            "gather": c.gather(-2, index.view(1, 3, 1)), "squeeze": c[:, :1].squeeze(-2), "not squeezed": c.squeeze(-1),
        }
    def no_dimensions(scalar):
        s = scalar
        return {
            "sum": s.sum(0), "mean": s.mean(-1), "max": s.max(0)[1], "cumsum": s.cumsum(0), "softmax": s.softmax(-1),
            "sort": s.sort()[1], "flatten": s.flatten(), "squeeze": s.squeeze(0), "t": s.t(), "nonzero": s.nonzero(),
            "repeat": s.repeat(2), "stack": torch.stack([s, s]), "index": s[None], "masked": s.masked_select(s > 0),
        }
    def indexing(cube, index, mask):
        c = cube
        return {
            "past the end": c[:, 1:99], "before the start": c[:, -99:-1], "crossed": c[:, 2:1], "step": c[:, ::2],
            "negative": c[-1, -3], "negative tensor": c[:, -index - 1], "mask": c[:, mask], "ellipsis": c[..., None, 1],
            "apart": c[index // 2, :, index // 2], "adjacent": c[:, index, index // 2], "none": c[:, index[:0]],
            "take": c.take(-index), "transposed masked_select": c[0].t().masked_select(mask),
            "transposed nonzero": (c[0].t() > 0).nonzero(),
        }
    def repeated_indices(row, index):
        return {
            "index_add": row.index_add(0, index, -row, alpha=2), "scatter_add": row.scatter_add(0, index, -row),
            "index_put": row.clone().index_put([index], -row, True), "bincount": index.bincount(row, 5),
            "with self": row.scatter_reduce(0, index, -row, "mean"),
            "without self": row.scatter_reduce(0, index, -row, "amax", include_self=False),
            "repeat_interleave": row.repeat_interleave(index),
        }
    def shapes(x, square):
        return {
            "tril": square.tril(-1), "tril beyond": square.tril(9), "triu beyond": x.triu(-9), "diag": x.diag(-1),
            "trace": x.trace(), "eye": torch.eye(2, 3), "rot90": x.rot90(-1).contiguous(), "flat roll": x.roll(7),
            "last chunk": x.flatten().chunk(4)[-1], "tensor_split": x.flatten().tensor_split(4)[1], "tile": x.tile([2]),
            "cropping pad": F.pad(x, [-1, 2], value=9.0), "reflection": F.pad(x[None], [2, 1], "reflect"),
            "circular": F.pad(x[None], [1, 2], "circular"), "diff": x.diff(2), "inferred": x[:0].reshape(-1, 3),
            "ceil_mode": F.avg_pool1d(x[None], 2, 2, 0, True), "same": F.conv1d(x, x[None, :, :2], None, [1], "same"),
        }
    def ranges(index):
        n = index.size(0)
        return {
            "down": torch.arange(n, -n, -2), "none": torch.arange(n, n), "fractions": torch.arange(0, n, 0.75),
            "large": torch.arange(9007199254740990 + n, 9007199254740996),
            "one step": torch.linspace(n, 9, 1), "no steps": torch.linspace(n, 9, 0),
            "exact end": torch.linspace(0.1, n, 70)[-1] == n, "logspace": torch.logspace(-n, n, 3, 2.0),
            "window of one": torch.hann_window(n - 2), "fftfreq": torch.fft.fftfreq(n + 1),
        }
    def promotion(row, index, mask, small, scalar):
        wide, half = scalar.double(), row.half()
        return {
            "int and float": index + 0.5, "int and float tensor": index * half, "bool and int": mask + 1,
            "bool and bool": mask + mask, "bool and float": mask * 2.5, "uint8 and int8": small + small.to(torch.int8),
            "no dimensions": row + wide, "no dimensions, other kind": index + wide, "both without": scalar + wide,
            "int without dimensions": small + index[0], "half and scalar": half * 2.5,
            "true division": index / 2, "sqrt": index.sqrt(), "sigmoid": mask.sigmoid(), "pow": index**0.5,
            "sum": small.sum(), "prod": small.prod(), "cumsum": mask.cumsum(0), "max": small.max(),
            "cat": torch.cat([index, row]), "where": torch.where(mask, index, half), "clamp": index.clamp(0.5, 1.5),
            "maximum": index.maximum(row), "compared": index < 2.5, "equal": index == 2.5, "complex": row.double() * 1j,
            "halves": half + row.to(torch.bfloat16),
            "full": torch.full([1], 2), "full_like": torch.full_like(index, 2.7),
        }
    def integers(whole, huge, small, row):
        return {
            "wraps": small + small, "wraps below": small.flip(0) - small, "narrowed": whole.to(torch.int8),
            "truncated": (row * 1.9).long(), "add": huge + 1, "sum": huge.sum(), "cumsum": huge.cumsum(0),
            "eq": huge == huge[1], "eq scalar": huge == 9007199254740993, "max": huge.max(), "abs": huge.abs(),
            "clamp": huge.clamp(max=9007199254740993), "floor": huge.div(3, rounding_mode="floor"),
            "trunc": huge.div(3, rounding_mode="trunc"), "remainder": huge % 10, "sort": huge.sort()[1],
            "fill": torch.full_like(huge, 9007199254740993), "pow": whole[:7] ** 21, "dot": huge[:2].dot(whole[5:7]),
            "gcd": whole.gcd(whole * 0 - 4), "gcd of zeros": (whole * 0).gcd(whole * 0), "lcm": whole.lcm(-whole),
            "left shift": whole << 20, "right shift": whole >> 1, "not": ~whole, "not of bool": ~(whole > 0),
        }
    def conjugates(row, square):
        z, m = torch.complex(row, row.flip(0)), torch.complex(square, square.t().contiguous())
        cut = torch.complex(-row[:2].abs(), row[:2] * 0)
        return {
            "add": z.conj() + z * 2, "imag": z.conj().imag + 1, "vdot": z.vdot(z * 1j + 1), "dot": z.conj().dot(z + 1),
            "mm": m.conj().t().mm(m + 1j), "cat": torch.cat([z.conj(), z]), "sgn of zero": (z * 0).sgn(),
            "sqrt on the cut": cut.sqrt().imag, "log on the cut": cut.log(), "angle on the cut": cut.angle(),
        }
    def float_into_int_raises(index):
        return index.clone().add_(0.5)
    def division_in_place_raises(index):
        return index.clone().div_(2)
    def integer_division_by_zero_raises(index):
        return index.div(index, rounding_mode="floor")
    def integer_remainder_of_zero_raises(index):
        return index.remainder(index)
    def negative_integer_power_raises(index):
        return index**-1
    def mean_of_integers_raises(index):
        return index.mean()
    def growing_in_place_raises(row, x):
        return row.clone().add_(x)
    def write_to_expanded_raises(row):
        return row.clone().expand(2, 3).add_(1)
    def view_of_transposed_raises(x):
        return x.t().view(-1)
    def dimension_out_of_range_raises(x):
        return x.sum(-3)
    def repeated_dimension_raises(x):
        return x.sum([1, -1])
    def index_before_the_start_raises(row, index):
        return row[-index - 2]
    def embedding_out_of_range_raises(x, index):
        return F.embedding(index, x)
    def target_out_of_range_raises(x, index):
        return F.cross_entropy(x, index[:2] + 1)
    def overflowing_fill_raises(small):
        return small.clone().fill_(300)
    def singular_inverse_raises(square):
        return torch.linalg.inv(square * 0)
    def indefinite_cholesky_raises(square):
        return torch.linalg.cholesky(-square.mm(square.t()))
    def ambiguous_truth_raises(row):
        return bool(row)
    def write_to_leaf_raises(row):
        return row.detach().requires_grad_().add_(1)
    def write_to_saved_result_raises(row):
        leaf = row.detach().requires_grad_()
        return torch.autograd.grad([leaf.exp().add_(1).sum()], [leaf])
    """

# Bytes have kernels of their own, and can't hold every bound.
_BYTES = """
    def clamp_to_below_zero(small):
        return small.clamp(max=-1)
    def bilinear_to_one_column(small):
        return torch.ops.aten.upsample_bilinear2d(small.view(1, 1, 3, 1).repeat(1, 16, 1, 2), [5, 1], False)
    def bilinear_to_one_row(small):
        return torch.ops.aten.upsample_bilinear2d(small.view(1, 1, 1, 3).repeat(1, 16, 2, 1), [1, 5], False)
    """

# float32 counts only so far. Each result is a few numbers from the far end.
_PAST_2_TO_THE_24 = """
    def counts(row):
        ones = (row[:1] / 1.5).expand(16777219)
        flags = ones > 0
        return {
            "sum": flags.sum(), "count_nonzero": ones.count_nonzero(), "mean": ones.mean(),
            "bincount": flags.to(torch.uint8).bincount(),
        }
    def positions(row):
        x = torch.zeros(16777219)
        x[-2:] = row[:2]
        return {
            "argmax": x.argmax(), "min": x.min(0)[1], "nonzero": x.nonzero(), "take": x.take(x.argmax()),
            "arange": torch.arange(x.size(0), dtype=torch.int32)[-3:].clone(),
        }
    def pooled_lengths(row):
        x = row[:1].expand(1, 1, 1, 16777220)
        pooled = [F.max_pool2d(x, 1, 2), F.avg_pool2d(x, [1, 3], [1, 2]), F.max_pool1d(x[0], 3, 4, ceil_mode=True)]
        return [y.size(-1) for y in pooled]
    """

_EDGES = """
    def whole_numbers_begin_their_bins(row):
        counts = [row.size(0) + n for n in range(60)]
        return [[
            int(torch.arange(n, dtype=dtype).histc(n, 0, n).max()) for n in counts
        ] for dtype in [torch.float32, torch.float64]]
    def unique_puts_nan_last(gaps):
        return [torch.unique(x) for x in [gaps, gaps.double(), gaps.repeat(9, 1).half()]]
    def windows_of_a_long_side(row):
        x = torch.arange(5874 + row.size(0), dtype=torch.float32).view(1, 1, 1, -1)
        pooled = [F.adaptive_avg_pool2d(x, [1, 2855]), F.adaptive_max_pool2d(x, [1, 2855])]
        return [(y * 2).round().long().sum() for y in pooled]
    def large_copies_broadcast(row):
        by_columns = torch.arange(6.0).view(2, 3).t()
        return row.new_zeros([700, 3, 2]).copy_(by_columns).sum(0), row.new_zeros([70, 60]).copy_(row[:1, None]).sum()
    def large_transposed_copies_resolve_their_views(row):
        x = (row[0] * (1 + 2j)).repeat(70, 60).t()
        return [torch.empty([60, 70], dtype=x.dtype).copy_(view).sum() for view in [x.conj(), torch._neg_view(x)]]
    def cat_passes_over_an_empty_vector(square):
        nothing = square.new_zeros([0])
        return [[torch.cat(parts, dim) for dim in [1, -1, -2]] for parts in [[nothing, square], [square, nothing]]]
    def dropout_is_off_for_a_tensor_with_a_gradient(cube):
        leaf = cube.detach().requires_grad_()
        results = [torch.dropout(leaf, 0.5, False), torch.feature_dropout(leaf, 0.5, False)]
        results += [torch.alpha_dropout(leaf, 0.5, False), torch.feature_alpha_dropout(leaf, 0.5, False)]
        return [result.detach() for result in results]
    def ranges_past_a_floats_digits(row):
        steps = [(1 << bits) + row.size(0) - 2 for bits in [53, 55, 60]]
        return [(torch.arange(0, 3 * step, step), torch.arange(0, 3 * step + 1, step)) for step in steps]
    def exponent_out_of_range(row):
        return (row * 1e-30).ldexp(torch.tensor([150])), (row * 1e30).ldexp(torch.tensor([-160])) * 1e18
    def matrix_exponential_of_nan(square):
        return torch.linalg.matrix_exp(torch.stack([square.sqrt(), square])).isnan().flatten(1).any(1)
    def gradient_through_shared_places(row):
        leaf = row.detach().requires_grad_()
        views = [leaf.expand(2, 3).as_strided([3], [1]), leaf.as_strided([2, 3], [0, 1]), leaf.unfold(0, 2, 1)]
        return [torch.autograd.grad([view.square().sum()], [leaf])[0] for view in views]
    def rank_that_is_nearly_whole(row):
        return torch.arange(128.0 + row.size(0)).nanquantile(0.7, interpolation="midpoint")
    def hardshrink_gradient_at_nan(row):
        leaf = row.sqrt().requires_grad_()
        return torch.autograd.grad([F.hardshrink(leaf).sum()], [leaf])[0]
    def residuals_with_no_columns(square):
        return torch.linalg.lstsq(square[:, :0], square, driver="gels")[1]
    def gradient_from_an_ambiguous_result_raises(row):
        leaf = row.detach().requires_grad_()
        return torch.autograd.grad([F.leaky_relu(leaf.clone(), -0.5, True).sum()], [leaf])
    def gradient_from_a_changed_input_raises(row):
        leaf = row.detach().requires_grad_()
        copy = leaf.clone()
        result = copy.sin()
        copy[:1].zero_()
        return torch.autograd.grad([result.sum()], [leaf]), copy
    def gradient_of_complex_loss_raises(row):
        leaf = row.detach().requires_grad_()
        return torch.autograd.grad([(leaf * 1j).sum()], [leaf])
    def write_to_one_of_many_views_raises(row):
        return row.detach().requires_grad_().clone().unbind()[0].add_(1)
    def gradient_for_integers_raises(index):
        return index.clone().requires_grad_()
    def write_to_a_shifted_self_raises(row):
        copy = row.clone()
        return copy[1:].add_(copy[:-1])
    def copy_to_a_shifted_self_raises(row):
        copy = row.clone()
        return copy[1:].copy_(copy[:-1])
    def scatter_from_itself_raises(row, index):
        copy = row.clone()
        return copy.scatter_(0, index, copy)
    def index_add_from_itself_raises(row, index):
        copy = row.clone()
        return copy.index_add_(0, index, copy)
    """

# Attention chooses between two kernels, which must agree.
_ATTENTION = """
    def result_is_contiguous(row):
        x = row[:1].repeat(3, 2, 4).transpose(0, 1)
        return F.scaled_dot_product_attention(x, x, x).is_contiguous()
    def row_that_is_masked_whole_gives_zeros(square):
        mask = torch.ones_like(square).tril(-1) > 0
        return [F.scaled_dot_product_attention(x, x, x, mask) for x in [square, square[None, None]]]
    def fewer_keys_than_values_raises(row):
        x = row[:1].repeat(2, 5, 4)
        return F.scaled_dot_product_attention(x, x[:, :3], x).shape
    """

CASES = [
    Programs(
        "promises-elementwise",
        _ELEMENTWISE,
        _INPUTS,
        helpers=_IN_EACH_LOOP,
        rounds=1,
        tolerance=_RELATIVE,
        writers=RECENT_WRITERS,
    ),
    Programs("promises-reductions", _REDUCTIONS, _INPUTS, rounds=1),
    Programs("promises-arguments", _ARGUMENTS, _INPUTS, rounds=1),
    Programs("promises-edges", _EDGES, _INPUTS, rounds=1, writers=RECENT_WRITERS),
    Programs("promises-attention", _ATTENTION, _INPUTS, rounds=1, writers=RECENT_WRITERS),
    Programs("promises-long", _PAST_2_TO_THE_24, _INPUTS, rounds=1, writers=RECENT_WRITERS),
    Programs("promises-bytes", _BYTES, _INPUTS, rounds=1, writers=RECENT_WRITERS),
]
