"""Crafted twins and contrasts for every TensorOptions schema, made from the schemas themselves."""

import re
from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

from bc_suite import releases
from bc_suite.golden import values
from bc_suite.golden.corpus import Corpus, Spellings, Twin
from bc_suite.golden.values import Value
from bc_suite.schemas.coverage import case_name
from bc_suite.schemas.schema import CORE_FIELDS, Argument, Schema
from generators.cases import TIGHT, Case, ints, ramp, tensor, type_of
from generators.catalogue.constructors import CONTRASTS

_INDEX = "int64"
_BY_TYPE: dict[str, Value] = {
    "int": 3, "float": 0.5, "bool": False, "Scalar": 2.5, "str": "text", "int[]": ints(1, 2, 2, 3),
    "Tensor": ramp(1, 2, 2, 3), "Tensor[]": values.List([ramp(2), ramp(3)]), "float[]": values.List([0.5, 1.5]),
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


class Refusal(NamedTuple):
    """Why an operator's archives are only loaded, and phrases of the error that running them gives."""

    reason: str
    phrases: tuple[str, ...]


CANNOT_RUN = {
    "aten::_cudnn_init_dropout_state": Refusal("it has no CPU kernel", ("backend", "cudnn")),
    "aten::_nested_tensor_from_tensor_list.out": Refusal(
        "torch cannot resize `out` to a nested tensor", ("NestedTensorImpl",)
    ),
    "aten::from_file": Refusal(
        "it maps a file, which a fixture can't rely on", ("unable to open file", "could not open")
    ),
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


def spellings_in(corpus: Corpus) -> dict[str, Spellings]:
    """Those of the bundled corpus's fields hold in any other too."""
    return Corpus.open().index.fields | corpus.index.fields


def _sample(schema: Schema, argument: Argument) -> Value:
    kind, name = argument.type.rstrip("?"), argument.name
    if name == "values" and "_bs" in schema.name:
        return ramp(2, 1, 1)
    if name == "size" and "sparse" in schema.name:
        return ints(2, 3) if "coo" in schema.name else ints(2, 2)
    if name == "out":
        return tensor([])
    value = _BY_NAME.get(name)
    if schema.namespace != "aten" and value is not None and type_of(value) != type_of(_BY_TYPE.get(kind)):
        value = None  # A library may mean something else by the name.
    if kind == "Tensor" and isinstance(value, int | float):
        return tensor(value, _INDEX if isinstance(value, int) else "float32")
    return _BY_TYPE.get(kind) if value is None else value


def optional_fields(schema: Schema) -> list[Argument]:
    """The fields that a call may leave out. In a library's own operator, that is any argument with a default."""
    fields = []
    for argument in schema.arguments:
        is_field = argument.keyword or argument.name in CORE_FIELDS | {"pin_memory"} or schema.namespace != "aten"
        if is_field and argument.default is not None:
            fields.append(argument)
    return fields


def needed(schema: Schema) -> dict[str, str]:
    for part, fields in _NEEDED.items():
        if schema.namespace == "aten" and part in schema.full_name:
            return fields
    return {}


def _returns_uninitialised(schema: Schema) -> bool:
    if schema.namespace != "aten":
        return False  # A library's names say nothing, so `--cover` finds out by running it.
    return "empty" in schema.name or schema.name in ("_make_dep_token", "_sparse_compressed_tensor_with_dims")


def call(schema: Schema, fields: dict[str, str]) -> Case:
    """A call with `fields` spelled. Other arguments are typed parameters, so that it resolves to this very overload."""
    inputs: dict[str, Value] = {}
    spelled = []
    optional = optional_fields(schema)
    for argument in schema.arguments:
        if argument in optional:
            continue
        value = _sample(schema, argument)
        if value is None:
            text = "None"
        elif value == ints():
            text = "annotate(List[int], [])"
        else:
            text = "x" if argument.name == "self" else argument.name
            inputs[text] = value
        spelled.append(f"{argument.name}={text}" if argument.keyword else text)
    spelled += [f"{field}={value}" for field, value in (needed(schema) | fields).items()]
    owner = "torch" if schema.namespace == "aten" else f"ops.{schema.namespace}"
    refusal = CANNOT_RUN.get(schema.full_name)
    return Case(
        case_name(schema),
        f"return {owner}.{schema.name}({', '.join(spelled)})",
        inputs,
        how="craft",
        returns="Tensor" if schema.return_types == ("Tensor",) else None,
        format_version=_NEWEST_FORMAT.get(schema.name),
        raises=refusal.phrases if refusal else (),
        metadata_only=_returns_uninitialised(schema),
        tolerance=TIGHT,
    )


def spelled_case(schema: Schema, field: str, value: str) -> Case:
    """The call with one value of a field, named after both."""
    case = call(schema, {field: value})
    label = re.sub(r"[^a-z0-9.-]+", "_", value.lower()).strip("_")
    return replace(case, name=f"{case.name}-with-{field}-{label or 'empty'}")


def neutral_values(field: Argument, spellings: dict[str, Spellings]) -> list[str]:
    """The spellings that mean what leaving the field out does. Unless the corpus knows more, that is its default."""
    if field.name in spellings:
        return [value for value in spellings[field.name].same if value != "None" or field.optional]
    if field.type == "float" and field.written_default:
        return [field.written_default]
    return [str(field.exact_default)]


def twins(schema: Schema, spellings: dict[str, Spellings]) -> Iterator[Case]:
    """The call with no field, and with each neutral spelling of each."""
    anchor = call(schema, {})
    yield anchor
    for field in optional_fields(schema):
        if field.name in CORE_FIELDS:
            continue
        twin = Twin(anchor.name, field.name)
        for position, value in enumerate(neutral_values(field, spellings)):
            case = replace(spelled_case(schema, field.name, value), twin=twin)
            if position == 0:
                yield replace(case, name=f"{anchor.name}-with-{field.name}")
            else:
                yield replace(case, writers=(releases.REFERENCE,))


def _other_dtype(schema: Schema) -> str | None:
    for part, dtype in _OTHER_DTYPE.items():
        if part in schema.name:
            return dtype
    return None


def _contrasts(schema: Schema) -> Iterator[Case]:
    for field, (value, refusals) in CONTRASTS.items():
        if field not in schema.by_name or field in IGNORED.get(schema.full_name, ()) or schema.full_name in CANNOT_RUN:
            continue
        if field == "dtype":
            value = _other_dtype(schema) or value
            refusals = ("dtype", "scalar type", "type")
        elif field == "layout" and "sparse" in schema.name:
            value = "0"
        elif field == "device":
            refusals = (*refusals, "device")
        spelled = {field: value}
        if (schema.name, field) == ("to", "dtype"):
            spelled["layout"] = "0"  # With a dtype alone, it resolves to another overload.
        case = call(schema, spelled)
        twin = Twin(case.name, field, "contrast")
        yield replace(case, name=f"{case.name}-{field}", twin=twin, raises=refusals, may_raise=True)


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


def cases(schemas: list[Schema], spellings: dict[str, Spellings]) -> Iterator[Case]:
    for schema in schemas:
        yield from twins(schema, spellings)
        yield from _contrasts(schema)
        yield from _errors(schema)
