"""Every TensorOptions schema with `pin_memory=True`: the result is pinned and equals its twin's, or here is why not."""

from collections.abc import Iterator
from dataclasses import replace

from bc_suite import releases
from bc_suite.golden.corpus import Twin
from bc_suite.golden.values import Value
from bc_suite.schemas.schema import Schema
from generators.cases import Case
from generators.catalogue import overloads

FIELD = "pin_memory"
# Where torch takes the field and gives an unpinned result, and why. The fixtures of these hold it to that.
NOT_PINNED = {
    "aten::_efficientzerotensor": "it allocates no memory",
    "aten::_sparse_coo_tensor_with_dims": "it has no elements, and so no memory",
    "aten::sparse_coo_tensor.size": "it has no elements, and so no memory",
    "aten::_sparse_compressed_tensor_with_dims": "with an nnz of 0 it has no elements, and so no memory",
    "aten::_empty_affine_quantized": "torch ignores the field for a quantized tensor",
    "aten::_empty_per_channel_affine_quantized": "torch ignores the field for a quantized tensor",
    "aten::empty_quantized": "torch ignores the field for a quantized tensor",
    "aten::_nested_tensor_from_tensor_list": "torch ignores the field for a nested tensor",
    "aten::_to_copy": "torch ignores the field in a copy from the CPU",
    "aten::to.dtype_layout": "torch ignores the field in a copy from the CPU",
    "aten::blackman_window": "torch ignores the field for a window longer than 1",
    "aten::blackman_window.periodic": "torch ignores the field for a window longer than 1",
}
# Other inputs, with which some of those do pin.
PINNED_WITH: dict[str, dict[str, Value]] = {
    "aten::_sparse_compressed_tensor_with_dims": {"nnz": 2},
    "aten::blackman_window": {"window_length": 1},
    "aten::blackman_window.periodic": {"window_length": 1},
}
# Operators that refuse to pin, with a phrase of their error.
REFUSED = {"aten::from_file": "cannot be pinned"}


def _with_other_inputs(schema: Schema, pinned: Case) -> Iterator[Case]:
    anchor = overloads.call(schema, {})
    inputs = {**anchor.inputs, **PINNED_WITH[schema.full_name]}
    name = f"{anchor.name}-pinnable"
    yield replace(anchor, name=name, inputs=inputs, writers=pinned.writers)
    unpinned = replace(overloads.call(schema, {FIELD: "False"}), inputs=inputs, writers=pinned.writers)
    yield replace(unpinned, name=f"{name}-with-{FIELD}", twin=Twin(name, FIELD))
    yield replace(pinned, name=f"{name}-with-{FIELD}-true", inputs=inputs, twin=Twin(name, FIELD, "pinned"))


def cases_of(schema: Schema) -> Iterator[Case]:
    # What is said above was seen under the reference and later releases, so no earlier one is held to it.
    case = replace(overloads.spelled_case(schema, FIELD, "True"), writers=(releases.REFERENCE,))
    if schema.full_name in REFUSED:
        yield replace(case, raises=(REFUSED[schema.full_name],))
        return
    if schema.full_name in overloads.CANNOT_RUN:
        return
    case = replace(case, needs_accelerator=True)
    anchor = overloads.call(schema, {}).name
    yield replace(case, twin=Twin(anchor, FIELD, "inert" if schema.full_name in NOT_PINNED else "pinned"))
    if schema.full_name in PINNED_WITH:
        yield from _with_other_inputs(schema, case)


def cases(schemas: list[Schema]) -> Iterator[Case]:
    for schema in schemas:
        if FIELD in schema.by_name:
            yield from cases_of(schema)
