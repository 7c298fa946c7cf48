"""The gate's candidates that need no build of torch: a file of schemas, or one more field."""

import re
from pathlib import Path

from bc_suite import releases
from bc_suite.findings import BcSuiteError
from bc_suite.golden.corpus import Corpus
from bc_suite.readers import messages
from bc_suite.readers.workers import Worker
from bc_suite.schemas import native_yaml, snapshots
from bc_suite.schemas.loader import scratch_text
from bc_suite.schemas.requests import ParseSchemas
from bc_suite.schemas.schema import Schema, parse_argument
from bc_suite.schemas.snapshots import Snapshot

_TYPES = {"Tensor", "int", "float", "bool", "str", "complex", "Scalar", "Device", "Generator", "Storage", "Stream"}


def from_file(path: Path, baseline: Snapshot, corpus: Corpus) -> dict[Schema, str]:
    if not native_yaml.is_yaml(path):
        return snapshots.read(path).located()
    declared = native_yaml.read(path)
    # What the baseline's own YAML did not declare is carried over as it was.
    carried = baseline.undeclared() or snapshots.baseline(releases.REFERENCE, corpus).undeclared()
    names = {schema.full_name for schema in declared}
    return declared | {
        s: place for s, place in baseline.located().items() if s.full_name in carried and s.full_name not in names
    }


def with_field(declaration: str, schemas: list[Schema]) -> dict[Schema, str]:
    place = f"--add-field {declaration!r}, line 1"
    try:
        field = parse_argument(declaration, keyword=True)
    except ValueError as error:
        raise BcSuiteError(f"{place}: {error}", next_step="Write it like --add-field 'bool? zero_init=None'.") from None
    if re.sub(r"[?\[\]]", "", field.type) not in _TYPES:
        raise BcSuiteError(f"{place}: {field.written_type} is not a type that a field can have")
    if field.default == "None" and not field.optional:
        raise BcSuiteError(
            f"{place}: only an optional field can default to None",
            next_step=f"Write {field.written_type}? for its type.",
        )
    lacking = {schema for schema in schemas if schema.takes_options and field.name not in schema.by_name}
    if not lacking:
        raise BcSuiteError(f"{place}: every TensorOptions operator of the baseline already has {field.name}")
    return {schema.adding(field) if schema in lacking else schema: place for schema in schemas}


def validate(worker: Worker, schemas: dict[Schema, str]) -> None:
    """torch's own parser has the last word on what someone typed."""
    texts = [scratch_text(schema, "") for schema in schemas]
    for (schema, place), answer in zip(schemas.items(), worker.ask(ParseSchemas(texts)), strict=True):
        unknown = [
            word
            for a in schema.arguments
            for word in re.findall(r"(?<![\w.])[a-z]\w{2,}(?![\w.])", a.type)
            if word not in _TYPES | {"tVal"}
        ]
        if answer or unknown:
            cause = messages.reason(answer)[:200] if answer else f"unknown type {unknown[0]}"
            raise BcSuiteError(f"{place}: torch cannot parse this schema: {cause}\n  {schema}")
