"""Which operators must have a fixture, and why some have none."""

import re

from bc_suite import releases

NAMESPACES = ("aten", "prim", "quantized")
# Private names that scripting and tracing put into saved models, which makes them as binding as public ones.
IN_SAVED_MODELS = (
    "__and__", "__or__", "__xor__", "__lshift__", "__rshift__", "__iand__", "__ior__", "__ixor__", "__ilshift__",
    "__irshift__", "__not__", "__contains__", "__getitem__", "_set_item", "__range_length", "__derive_index",
    "__interpolate", "_convolution", "_convolution_mode", "_pack_padded_sequence", "_pad_packed_sequence",
    "_shape_as_tensor", "_unique2", "_weight_norm",
)  # fmt: skip
# A pattern of the operator's name, with `aten::` left out, and the reason.
EXEMPT = {
    r"(cudnn|miopen)_.*|cuda|pin_memory|record_stream|conv_depthwise3d": "it needs a GPU",
    r"batch_norm_(elemt|gather_stats.*|stats)": "it needs a GPU",
    r"(to_)?mkldnn.*|prim::mkldnn_convolution": "it needs oneDNN, which only some builds have",
    r"fbgemm_.*|quantized_.*_cell": "it takes a pointer held in a tensor, and only x86 builds have it",
    r"confirmed_by_owner|is_owner|local_value|owner|owner_name|to_here|get_gradients|prim::rpc_.*": "it needs RPC",
    r"convolution_overrideable": "it exists for other back ends to override, and raises",
    r"save|from_file": "it writes or reads a file",
    r"Generator|initial_seed|manual_seed|seed": "it has no result but a random stream, which may change",
    r"(indices|values)_copy": "it refuses dense tensors, and has no kernel for sparse ones",
    r"quantized::(conv2d_add(_relu)?|linear_(leaky_relu|tanh))": "only the onednn quantized engine has it",
    r"quantized::.*_legacy": "it returns a pointer held in a tensor",
    r"quantized::int4mm_packed_weight_cpu": "only torch.compile calls it, with a weight packed for one CPU",
    r"is_vulkan_available": "its result depends on the build",
    r"prim::(Autograd|Bail[Oo]ut|Broadcast|Chunk|Constant[CM]|Differentiable|Fallback|Fus|Guard|IfThenElse|MKLDNN|MM"
    r"|Reduction|RequiresGradCheck|Static|TensorExpr|TypeCheck|Var|oneDNN|profile).*": "only the optimiser makes it",
    r"prim::(Ignored)?PythonOp": "torch refuses to save it",
    r"prim::(AddStatValue|TimePoint|id)": "its result differs from run to run",
}
# Operators that other cases call: their results are uninitialised or random, or they only narrow a type.
IN_OTHER_CASES = re.compile(r"aten::((new_)?empty.*|rand(n|int|perm)?(_like)?)|prim::unchecked_cast")
# Whether these give a bool or an int depends on the compiler that built torch.
LEFT_OUT = {f"aten::{name}.{kind}" for name in ("isinf", "isnan") for kind in ("float", "complex")}
# Calls that old releases accept without having what they ask for: they answer from uninitialised memory, or with one
# of the overloads above.
_UNSOUND = {r"grid_sampler(_2d)?\(input, grid, 2,": "<1.8", r"isinf\(": "<1.5"}


def is_unsound(body: str, release: str) -> bool:
    return any(re.search(pattern, body) and releases.within(release, among) for pattern, among in _UNSOUND.items())


def is_public(operator: str) -> bool:
    namespace, _, name = operator.partition("::")
    return namespace in NAMESPACES and not name.startswith("_") and "backward" not in name


def needs_fixture(operator: str) -> bool:
    return is_public(operator) or operator.removeprefix("aten::") in IN_SAVED_MODELS


def reason(operator: str) -> str | None:
    name = operator.removeprefix("aten::")
    return next((why for pattern, why in EXEMPT.items() if re.fullmatch(pattern, name)), None)
