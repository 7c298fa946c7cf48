"""Arguments that an operator's own samples lack: to make it do something, or to call it as a network does."""

import re

from bc_suite.golden import values
from generators.cases import ints, ramp, tensor
from generators.operators.samples import Computed, Given, Sample

Changes = dict[str, Given]
# Stands for the name of the first argument.
FIRST = ""
_INDEX = tensor([2, 0], "int64")
_QUANTIZED = "torch.quantize_per_tensor({0}, 0.5, 3, torch.quint8)"
_PER_CHANNEL = "torch.quantize_per_channel({0}, torch.ones([2]), torch.zeros([2]).long(), 0, torch.quint8)"


def _first(template: str) -> Changes:
    return {FIRST: Computed(template, (ramp(2, 3),))}


def _sparse(*shape: int) -> Computed:
    return Computed("{0}.to_sparse()", (ramp(*shape),))


def _pooling(dimensions: int) -> Changes:
    return {
        "self": ramp(2, 3, *[3] * dimensions),
        "kernel_size": ints(*[3] * dimensions),
        "stride": ints(*[2] * dimensions),
        "padding": ints(*[1] * dimensions),
        "divisor_override": None,
    }


def _grouped(channels: int, groups: int, filters: int) -> Changes:
    return {
        "input": ramp(2, channels, 4, 5),
        "weight": ramp(filters, channels // groups, 3, 3),
        "bias": ramp(filters),
        "groups": groups,
    }


def _attention(length: int, *, is_causal: bool) -> Changes:
    """With heads, which the fused kernel needs. It cuts a sequence into blocks of 32."""
    return {**dict.fromkeys(("query", "key", "value"), ramp(1, 2, length, 2)), "is_causal": is_causal}


def _attention_past_padding() -> Changes:
    """The fused kernel takes 512 keys at a time, and here all of the first are masked."""
    keys = dict.fromkeys(("key", "value"), ramp(1, 1, 530, 1))
    return {"query": ramp(1, 1, 3, 1), **keys, "attn_mask": Computed("torch.ones([3, 530]).triu(520) > 0")}


def _indexing(*indices: values.Value) -> Changes:
    return {"self": ramp(3, 4, 5), "indices": values.List(list(indices)), "values": tensor(2.5)}


def _equation(text: str, *shapes: list[int]) -> Changes:
    return {"equation": text, "tensors": values.List([ramp(*shape) for shape in shapes]), "path": None}


def _resizing(side: int, scale: float) -> Changes:
    return {"output_size": ints(side, side), "scales_h": scale, "scales_w": scale}


_HINTS: dict[str, list[Changes]] = {
    "(avg|max)_pool2d(_with_indices)?": [_pooling(2)],
    "(avg|max)_pool3d(_with_indices)?": [_pooling(3)],
    "aten::conv2d": [_grouped(4, 2, 6), _grouped(3, 3, 3)],
    "conv_transpose2d": [{"input": ramp(2, 3, 2, 3), "weight": ramp(3, 2, 2, 2)}],
    "group_norm": [{"input": ramp(2, 6, 2, 3)}],
    "(batch|instance)_norm": [{"input": ramp(2, 2, 3, 3)}],
    "scaled_dot_product_attention": [
        _attention(67, is_causal=False),
        _attention(67, is_causal=True),
        _attention_past_padding(),
    ],
    "aten::upsample_(bilinear|bicubic|nearest)2d": [_resizing(8, 2.0), _resizing(4, 1.125)],
    "index(_put)?": [
        _indexing(_INDEX),
        _indexing(None, _INDEX),
        _indexing(_INDEX, None, _INDEX),
        _indexing(None, tensor([1, 0, 1, 1], "bool"), tensor([2, 0, 1], "int64")),
    ],
    "einsum": [
        _equation("bij,bjk->bik", [2, 3, 4], [2, 4, 5]),
        _equation("ii...->i...", [3, 3, 2]),
        _equation("...ii", [2, 3, 3]),
        _equation("i...j, j... -> ...i", [3, 2, 1, 4], [4, 5]),
        _equation("Ba,aC,C", [2, 3], [3, 4], [4]),
        _equation("ij,ij,k->", [2, 1], [2, 3], [4]),
        _equation(",iji->j", [], [2, 3, 2]),
    ],
    "roll": [{"shifts": ints(1)}],
    "pixel_shuffle": [{"self": ramp(2, 8, 2, 3), "upscale_factor": 2}],
    "pixel_unshuffle": [{"self": ramp(2, 2, 4, 6), "downscale_factor": 2}],
    "(native_)?channel_shuffle": [{"self": ramp(2, 6, 2, 3), "groups": 2}],
    "narrow(_copy)?": [{"self": ramp(3, 4), "dim": 1, "start": 0, "length": 4}],
    "slice(_copy)?": [{"self": ramp(3, 7), "dim": 1, "start": 1, "end": -1, "step": 2}],
    "masked_(fill|scatter|select)": [{"self": ramp(3, 3), "mask": tensor([[1, 0, 0], [0, 1, 1], [0, 0, 1]], "bool")}],
    "(reshape|view|resize)_as": [{"self": ramp(2, 3), "other": ramp(3, 2), "the_template": ramp(3, 2)}],
    "resize_as_sparse": [{"self": _sparse(2, 3), "the_template": _sparse(3, 4)}],
    "slice_inverse": [{"self": Computed("{0}[1:]", (ramp(3, 3),)), "src": ramp(3, 3), "start": 1}],
    "broadcast_tensors": [{"tensors": values.List([ramp(3), ramp(2, 3)])}],
    "aten::atleast_1d.Sequence": [{"tensors": values.List([tensor(1.5), ramp(3)])}],
    "tile": [{"dims": ints(2, 3)}],
    "type_as": [{"other": ramp(2, dtype="int64")}],
    "is_same_size": [{"self": ramp(2, 3), "other": ramp(3, 2)}],
    "is_set_to": [{"tensor": Computed("x")}],
    "aten::(bucketize|searchsorted).Scalar.*": [{"self": -8.25}, {"self": -1.0}],
    "aten::searchsorted.Tensor.*": [{"sorted_sequence": tensor([-3, -1, 0.5, 2]), "self": ramp(2, 3), "sorter": None}],
    "logspace": [{"steps": 5, "start": 0}],
    "histogramdd": [{"self": ramp(9, 1), "bins": values.List([tensor([-2, -1, 0.6, 2.5])]), "density": False}],
    "aten::tensor.bool": [{"t": True}],
    "is_conj": [_first("torch.complex({0}, {0}).conj()")],
    "is_neg": [_first("torch.complex({0}, {0}).conj().imag")],
    "is_sparse|layout": [_first("{0}.to_sparse()")],
    "dense_dim": [_first("{0}.to_sparse(1)")],
    "is_coalesced": [_first("{0}.to_sparse().t()")],
    "is_sparse_csr": [_first("{0}.to_sparse_csr()")],
    "is_(cpu|meta)|device": [_first("{0}.to('meta')")],
    "is_nested": [_first("torch._nested_tensor_from_tensor_list([{0}])")],
    "is_quantized|q_scale|q_zero_point": [_first(_QUANTIZED)],
    "qscheme|q_per_channel_axis": [_first(_PER_CHANNEL)],
    "is_leaf": [_first("{0}.detach().requires_grad_().t()"), _first("{0}.detach().requires_grad_() * 2")],
    "prim::requires_grad": [_first("{0}.detach().requires_grad_()")],
    "(sym_)?storage_offset": [_first("{0}[1]")],
}


def applied(changes: Changes, sample: Sample) -> Sample:
    """As far as its overload has such arguments."""
    schema = sample.schema
    named = {name or schema.arguments[0].name: given for name, given in changes.items()}
    return sample.changed({name: given for name, given in named.items() if name in schema.by_name})


def from_table(table: dict[str, list[Changes]], sample: Sample) -> list[Sample]:
    """The keys are patterns of an operator's name without a closing underscore, or of an overload's full name."""
    names = sample.schema.name.removesuffix("_"), sample.schema.full_name
    samples = []
    for pattern, rows in table.items():
        if any(re.fullmatch(pattern, name) for name in names):
            samples += [applied(changes, sample) for changes in rows]
    return samples


def hinted(sample: Sample) -> list[Sample]:
    return from_table(_HINTS, sample)
