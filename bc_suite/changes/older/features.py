"""What an archive uses of the container, the language and the operators that the schema snapshots don't list.

Each first release was found by loading an archive with only that feature under every release from 1.3 to 2.2.
"""

import ast
from collections.abc import Iterator
from typing import NamedTuple

from bc_suite.archive.objects import TYPE_TAG, Global, Instance, StoredTensor
from bc_suite.archive.read import Archive
from bc_suite.changes.older import versioned
from bc_suite.releases import Minor
from bc_suite.script.source import Source


class Feature(NamedTuple):
    """Something that an archive uses. `avoidable_from` is the oldest reader for which it can be written otherwise."""

    what: str
    since: Minor
    place: str | None = None
    avoidable_from: Minor | None = None


# The first release that reads each format version.
FORMAT_VERSIONS: dict[int, Minor] = {
    1: (1, 0),
    2: (1, 4),
    3: (1, 5),
    4: (1, 6),
    5: (1, 6),
    6: (1, 9),
    7: (1, 11),
    8: (1, 11),
    9: (1, 11),
    10: (1, 12),
}
NONE_TYPE: Minor = (1, 9)
VERSION_IN_DATA: Minor = (1, 9)
EXCEPTION_CLASSES: Minor = (1, 11)
BUFFERS: Minor = (1, 6)
CONSTANT_DECLARATIONS: Minor = (1, 5)
TYPE_TAGS: Minor = (1, 5)
# Older releases load these debug records, but abort when they come to read one.
STRING_TABLES: Minor = (1, 12)

_ANY_READER: Minor = (1, 3)

_AVOIDABLE = {
    "NoneType": ("the type name NoneType", NONE_TYPE),
    "__buffers__": ("the declaration __buffers__", BUFFERS),
    "Final": ("the type Final", CONSTANT_DECLARATIONS),
}
_TYPES = {
    "Enum": (1, 7),
    "Stream": (1, 8),
    "complex": (1, 8),
    "Union": (1, 10),
    "Await": (2, 0),
}
_DECLARATIONS = {"__forward_hooks__": (1, 8), "__forward_pre_hooks__": (1, 8)}
_PICKLED = {
    Global("torch", "device"): ("a stored device", (1, 5)),
    Global("torch", "ComplexFloatStorage"): ("a stored complex tensor", (1, 6)),
    Global("torch", "ComplexDoubleStorage"): ("a stored complex tensor", (1, 6)),
    Global("torch", "QUInt4x2Storage"): ("a stored 4-bit tensor", (1, 8)),
    Global("torch", "QUInt2x4Storage"): ("a stored 2-bit tensor", (1, 11)),
    Global("torch._utils", "_rebuild_sparse_tensor"): ("a stored sparse tensor", (1, 10)),
    Global("__torch__.torch.classes.quantized", "LinearPackedParamsBase"): ("packed linear weights", (1, 6)),
    Global("__torch__.torch.classes.quantized", "Conv2dPackedParamsBase"): ("packed convolution weights", (1, 6)),
}
_NEW_OPERATORS = {
    (1, 4): {
        "prim": "layout",
        "quantized": "conv2d_prepack conv2d_unpack conv3d conv3d_prepack conv3d_relu conv3d_unpack",
    },
    (1, 5): {
        "prim": "index name type",
        "quantized": "batch_norm batch_norm2d_relu batch_norm3d batch_norm3d_relu clamp linear_dynamic_fp16 "
        "linear_prepack_fp16 linear_unpack_fp16",
    },
    (1, 6): {
        "prim": "id is_meta",
        "prepacked": "conv2d_clamp_prepack conv2d_clamp_run linear_clamp_prepack linear_clamp_run",
        "quantized": "batch_norm2d batch_norm_relu conv1d conv1d_prepack conv1d_relu conv1d_unpack elu group_norm "
        "hardswish instance_norm layer_norm make_quantized_cell_params_dynamic make_quantized_cell_params_fp16 "
        "quantized_gru_cell_dynamic quantized_lstm_cell_dynamic threshold",
    },
    (1, 7): {
        "prepacked": "conv2d_transpose_clamp_prepack conv2d_transpose_clamp_run",
        "quantized": "batch_norm1d batch_norm1d_relu celu conv_transpose1d conv_transpose2d embedding_bag_byte "
        "embedding_bag_prepack embedding_bag_unpack embedding_byte max_pool1d",
    },
    (1, 8): {"prim": "is_vulkan is_xpu", "quantized": "conv_transpose3d embedding_bag_4bit leaky_relu sigmoid"},
    (1, 9): {"prim": "is_sparse_csr"},
    (1, 10): {"quantized": "linear_relu_dynamic_fp16"},
    (1, 11): {"quantized": "conv1d_dynamic conv2d_dynamic conv3d_dynamic dropout embedding_4bit"},
    (1, 12): {"prim": "is_ipu is_mps is_nested", "quantized": "matmul softmax"},
    (1, 13): {"prim": "is_cpu", "quantized": "prelu"},
    (2, 0): {"quantized": "conv2d_add conv2d_add_relu linear_leaky_relu linear_tanh"},
    (2, 1): {"prim": "is_xla itemsize nbytes"},
    (2, 2): {"prim": "is_mtia"},
}
_OPERATORS = {
    f"{namespace}::{name}": release
    for release, namespaces in _NEW_OPERATORS.items()
    for namespace, names in namespaces.items()
    for name in names.split()
}


def newest_format(reader: Minor) -> int:
    return max(version for version, since in FORMAT_VERSIONS.items() if since <= reader)


def _of_format(archive: Archive) -> Iterator[Feature]:
    version = archive.format_version
    if since := FORMAT_VERSIONS.get(version):
        yield Feature(f"format version {version}", since, avoidable_from=_ANY_READER)
    if call := versioned.first_dependent(archive):
        what = f"the meaning that this format version gives {call.name} of integers"
        yield Feature(what, FORMAT_VERSIONS[5], call.place)


def _of_container(archive: Archive) -> Iterator[Feature]:
    if archive.legacy:
        return
    yield Feature("the data.pkl container", (1, 3))
    if "version" not in archive.container:
        yield Feature("a format version kept in .data/version", VERSION_IN_DATA, avoidable_from=_ANY_READER)
    if not all(source.text.startswith("op_version_set") for source in archive.sources.values() if source.text):
        yield Feature("code without an op_version_set line", (1, 4))
    if TYPE_TAG in archive.globals:
        yield Feature("a list or dict stored with its type", TYPE_TAGS, avoidable_from=_ANY_READER)
    for name, (what, since) in _PICKLED.items():
        if name in archive.globals:
            yield Feature(what, since)
    for number, constant in archive.constants.items():
        if isinstance(constant, Instance):
            yield Feature("an object as a constant", (1, 8), f"CONSTANTS.c{number}")
        elif constant is not None and not isinstance(constant, StoredTensor):
            yield Feature("a constant that is not a tensor", (1, 7), f"CONSTANTS.c{number}")


def _of_language(source: Source) -> Iterator[Feature]:
    for node in source.nodes():
        match node:
            case ast.Name(name) if name in _AVOIDABLE:
                yield Feature(*_AVOIDABLE[name], f"{source.name}:{node.lineno}", _ANY_READER)
                continue
            case ast.Call(ast.Name("unchecked_cast")):
                what, since = "unchecked_cast", (1, 4)
            case ast.Call(ast.Attribute(_, "tolist"), []):
                what, since = "the method tolist", (1, 5)
            case ast.Name(name, ast.Load()) if name in _TYPES:
                what, since = f"the type {name}", _TYPES[name]
            case ast.Name(name) if name in _DECLARATIONS:
                what, since = f"the declaration {name}", _DECLARATIONS[name]
            case ast.Attribute(ast.Attribute(_, "quantized"), name) if name.endswith("PackedParamsBase"):
                what, since = f"the class {name}", (1, 6)
            case ast.With():
                what, since = "the with statement", (1, 6)
            case ast.Constant(complex()):
                what, since = "a complex number", (1, 9)
            case _:
                continue
        yield Feature(what, since, f"{source.name}:{node.lineno}")


def _of_operators(source: Source) -> Iterator[Feature]:
    for operator in source.operators:
        if operator.name in _OPERATORS:
            yield Feature(f"the operator {operator.name}", _OPERATORS[operator.name], operator.place)
        elif operator.name == "prim::RaiseException" and len(operator.node.args) > 1:
            yield Feature("an exception's class", EXCEPTION_CLASSES, operator.place, _ANY_READER)


def features(archive: Archive) -> Iterator[Feature]:
    yield from _of_format(archive)
    yield from _of_container(archive)
    for source in archive.sources.values():
        yield from _of_language(source)
        yield from _of_operators(source)
