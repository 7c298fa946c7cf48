"""Crafted twins and contrasts for every TensorOptions schema, made from the schemas themselves."""

from collections.abc import Iterator
from dataclasses import replace

from bc_suite.golden import values
from bc_suite.golden.corpus import Twin
from bc_suite.golden.values import Value
from bc_suite.schemas.schema import CORE_FIELDS, Argument, Schema
from generators.cases import TIGHT, Case, ints, ramp, tensor
from generators.catalogue.constructors import CONTRASTS

_INDEX = "int64"
_BY_TYPE: dict[str, Value] = {
    "int": 3, "float": 0.5, "bool": False, "Scalar": 2.5, "str": "text", "int[]": ints(1, 2, 2, 3),
    "Tensor": ramp(1, 2, 2, 3), "Tensor[]": values.List([ramp(2), ramp(3)]),
}  # fmt: skip
_BY_NAME: dict[str, Value] = {
    "window_length": 5, "n": 4, "low": 2, "high": 9, "offset": 0, "start": 0.5, "end": 3.0, "step": 0.75, "base": 2.0,
    "stride": ints(12, 1, 6, 2), "physical_layout": ints(0, 2, 3, 1), "axis": 1, "sparse_dim": 2, "dense_dim": 0,
    "scales": tensor([0.5, 0.25], "float64"), "zero_points": tensor([0, 1], _INDEX), "index_dtype": 4, "nnz": 0,
    "blocksize": ints(), "indices": tensor([[0, 1], [2, 0]], _INDEX), "values": tensor([1.5, -2.0]),
    "qtensor": values.Tensor("quint8", [2], quantization=(0.5, 1), values=[1, 2]),
    **dict.fromkeys(("crow_indices", "ccol_indices", "compressed_indices"), tensor([0, 1, 2], _INDEX)),
    **dict.fromkeys(("col_indices", "row_indices", "plain_indices"), tensor([1, 0], _INDEX)),
}  # fmt: skip

# Fields that an operator can't run without, by a part of its name.
_NEEDED = {
    "affine_quantized": {"dtype": "13"},
    "_coo_tensor_with_dims": {"layout": "1"},
    "sparse_coo_tensor.size": {"layout": "1"},
    "sparse_compressed_tensor": {"layout": "2"},
    "csr_tensor": {"layout": "2"},
    "csc_tensor": {"layout": "4"},
    "bsr_tensor": {"layout": "5"},
    "bsc_tensor": {"layout": "6"},
}
_OTHER_DTYPE = {"quantized": "12", "_indices": "3"}
# Why an operator's archives are only loaded, and the phrases of the error that running them gives.
CANNOT_RUN = {
    "aten::_cudnn_init_dropout_state": ("it has no CPU kernel", ("backend", "cudnn")),
    "aten::_nested_tensor_from_tensor_list.out": (
        "torch cannot resize `out` to a nested tensor",
        ("NestedTensorImpl",),
    ),
    "aten::from_file": ("it maps a file, which a fixture can't rely on", ("unable to open file", "could not open")),
}
# Fields that an operator takes and torch itself ignores there, so that no contrast can show them.
IGNORED = {
    "aten::_sparse_coo_tensor_unsafe": ("dtype", "layout", "device"),
    "aten::sparse_coo_tensor.indices": ("dtype", "device"),
    "aten::sparse_coo_tensor.indices_size": ("dtype", "device"),
    "aten::sparse_coo_tensor.size": ("layout",),
    "aten::scalar_tensor": ("layout",),
}
# At an older format version, an upgrader would replace these calls, or torch 1.6 would record its old default dtype.
_NEWEST_FORMAT = dict.fromkeys(("full", "linspace", "logspace", "randint", "randperm"), 10)


def case_name(schema: Schema) -> str:
    return "schema-" + schema.full_name.partition("::")[2]


def _sample(schema: Schema, argument: Argument) -> Value:
    kind, name = argument.type.rstrip("?"), argument.name
    if name == "values" and "_bs" in schema.name:
        return ramp(2, 1, 1)
    if name == "size" and "sparse" in schema.name:
        return ints(2, 3) if "coo" in schema.name else ints(2, 2)
    if name == "out":
        return tensor([])
    value = _BY_NAME.get(name)
    if kind == "Tensor" and isinstance(value, int | float):
        return tensor(value, _INDEX if isinstance(value, int) else "float32")
    return _BY_TYPE.get(kind) if value is None else value


def optional_fields(schema: Schema) -> list[Argument]:
    """The fields that a call may leave out."""
    return [
        a for a in schema.arguments if a.default is not None and (a.keyword or a.name in CORE_FIELDS | {"pin_memory"})
    ]


def needed(schema: Schema) -> dict[str, str]:
    return next((given for part, given in _NEEDED.items() if part in schema.full_name), {})


def call(schema: Schema, fields: dict[str, str]) -> Case:
    """A call with `fields` spelled. Other arguments are typed parameters, so that it resolves to this very overload."""
    inputs: dict[str, Value] = {}
    spelled = []
    for argument in (a for a in schema.arguments if a not in optional_fields(schema)):
        value, text = _sample(schema, argument), "None"
        if value is not None:
            text = "x" if argument.name == "self" else argument.name
            inputs[text] = value
        if value == ints():
            text = "annotate(List[int], [])"
            del inputs[argument.name]
        spelled.append(f"{argument.name}={text}" if argument.keyword else text)
    spelled += [f"{field}={value}" for field, value in (needed(schema) | fields).items()]
    return Case(
        case_name(schema),
        f"return torch.{schema.name}({', '.join(spelled)})",
        inputs,
        how="craft",
        format_version=_NEWEST_FORMAT.get(schema.name),
        raises=CANNOT_RUN.get(schema.full_name, ("", ()))[1],
        metadata_only="empty" in schema.name
        or schema.name in ("_make_dep_token", "_sparse_compressed_tensor_with_dims"),
        tolerance=TIGHT,
    )


def neutral(field: Argument) -> str:
    """A spelling that means what leaving the field out does."""
    if field.name == "pin_memory":
        return "False"
    return field.written_default if field.type == "float" and field.written_default else str(field.default)


def twins(schema: Schema) -> Iterator[Case]:
    yield call(schema, {})
    for field in optional_fields(schema):
        if field.name not in CORE_FIELDS:
            case = call(schema, {field.name: neutral(field)})
            yield replace(case, name=f"{case.name}-with-{field.name}", twin=Twin(case.name, field.name))


def _contrasts(schema: Schema) -> Iterator[Case]:
    for field, (value, refusals) in CONTRASTS.items():
        if field not in schema.by_name or field in IGNORED.get(schema.full_name, ()) or schema.full_name in CANNOT_RUN:
            continue
        if field == "dtype":
            value = next((other for part, other in _OTHER_DTYPE.items() if part in schema.name), value)
            refusals = ("dtype", "scalar type", "type")
        elif field == "layout" and "sparse" in schema.name:
            value = "0"
        elif field == "device":
            refusals = (*refusals, "device")
        # With a dtype alone, `to` resolves to another overload.
        case = call(schema, {field: value} | ({"layout": "0"} if (schema.name, field) == ("to", "dtype") else {}))
        yield replace(
            case, name=f"{case.name}-{field}", twin=Twin(case.name, field, "contrast"), raises=refusals, may_raise=True
        )


def _errors(schema: Schema) -> Iterator[Case]:
    """For the operators that take every contrast without complaint, and so have no other error on record."""
    name = schema.full_name.partition("::")[2]
    if name in (
        "zeros",
        "new_zeros",
        "empty.memory_format",
        "new_empty",
        "_sparse_coo_tensor_unsafe",
        "sparse_coo_tensor.size",
    ):
        case = call(schema, {})
        phrases = ("overflow",) if name == "sparse_coo_tensor.size" else ("negative", "dimension", "size")
        yield replace(case, name=f"{case.name}-negative-size", inputs={**case.inputs, "size": ints(-1)}, raises=phrases)
    if name in ("zeros_like", "scalar_tensor"):
        case = call(schema, {"dtype": "12"})
        yield replace(case, name=f"{case.name}-quantized", raises=("quantiz", "qint8"))


def cases(schemas: list[Schema]) -> Iterator[Case]:
    for schema in schemas:
        yield from twins(schema)
        yield from _contrasts(schema)
        yield from _errors(schema)
