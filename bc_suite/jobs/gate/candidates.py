"""The gate's candidates that need no build of torch: a file of schemas, or one more field."""

import re
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from bc_suite import releases
from bc_suite.findings import BcSuiteError
from bc_suite.golden.corpus import Corpus
from bc_suite.jobs.gate import scratch
from bc_suite.readers import messages
from bc_suite.readers.workers import Worker
from bc_suite.schemas import live, native_yaml, snapshots
from bc_suite.schemas.schema import Argument, Schema, parse_argument
from bc_suite.schemas.snapshots import Snapshot

_TYPES = {"Tensor", "int", "float", "bool", "str", "complex", "Scalar", "Device", "Generator", "Storage", "Stream"}


@dataclass(frozen=True)
class Described:
    """A candidate that someone typed. `places` says where each schema is from, and `release` whose they seem."""

    label: str
    places: dict[Schema, str]
    release: str | None = None


def from_file(path: Path, baseline: Snapshot, corpus: Corpus, worker: Worker) -> Described:
    if not native_yaml.is_yaml(path):
        snapshot = snapshots.read(path)
        return Described(str(path), snapshot.located(), snapshot.likely_release())
    declared = native_yaml.read(path)
    return Described(str(path), declared | _carried_over(path, declared, baseline, corpus, worker))


def _carried_over(
    path: Path, declared: Iterable[Schema], baseline: Snapshot, corpus: Corpus, worker: Worker
) -> dict[Schema, str]:
    """What the baseline's own YAML did not declare stays as it was, unless its `autogen:` is gone from this one."""
    undeclared = baseline.undeclared() or snapshots.baseline(releases.REFERENCE, corpus).undeclared()
    dropped = live.generated(worker) - native_yaml.generated(path)
    names = undeclared - dropped - {schema.full_name for schema in declared}
    places = baseline.located({name.partition(".")[0] for name in names})
    return {schema: place for schema, place in places.items() if schema.full_name in names}


def yaml_baseline(path: Path, corpus: Corpus, worker: Worker) -> Snapshot:
    """What a YAML file declares, and the reference's overloads that none does."""
    declared = native_yaml.read(path)
    lines = {str(schema): place for schema, place in declared.items()}
    reference = snapshots.baseline(releases.REFERENCE, corpus)
    for schema, place in _carried_over(path, declared, reference, corpus, worker).items():
        lines[f"{schema}{snapshots.UNDECLARED}"] = place
    return Snapshot(None, 0, lines)


def _field(declaration: str, place: str) -> Argument:
    try:
        field = parse_argument(declaration, keyword=True)
    except ValueError as error:
        raise BcSuiteError(f"{place}: {error}", next_step="Write it like --add-field 'bool? zero_init=None'.") from None
    if re.sub(r"[?\[\]]", "", field.type) not in _TYPES:
        raise BcSuiteError(f"{place}: {field.written_type} is not a type that a field can have")
    if field.default == "None" and not field.optional:
        step = f"Write {field.written_type}? for its type."
        raise BcSuiteError(f"{place}: only an optional field can default to None", next_step=step)
    return field


def with_field(declaration: str, after: str | None, baseline: list[Schema]) -> Described:
    place = f"--add-field {declaration!r}, line 1"
    field = _field(declaration, place)
    lacking = {schema for schema in baseline if schema.takes_options and field.name not in schema.by_name}
    if not lacking:
        raise BcSuiteError(f"{place}: every TensorOptions operator of the baseline already has {field.name}")
    if after is not None and not any(after in schema.by_name for schema in lacking):
        step = "Name one such as device or pin_memory."
        raise BcSuiteError(f"--after {after}: no TensorOptions operator has that argument", next_step=step)
    edited = [schema.adding(field, after) if schema in lacking else schema for schema in baseline]
    where = "last" if after is None else f"after {after}"
    return Described(f"the baseline with `{declaration}` {where}", dict.fromkeys(edited, place))


def _unknown_type(schema: Schema) -> str | None:
    """torch's parser takes any word in lower case for a type variable."""
    words = re.findall(r"(?<![\w.])[a-z]\w{2,}(?![\w.])", " ".join(argument.type for argument in schema.arguments))
    return next((word for word in words if word not in _TYPES and word != "tVal"), None)


def _has_shared_its_name(schema: Schema) -> bool:
    """Some overloads did, above all the unnamed ones of early releases."""
    having = snapshots.releases_with(schema)
    return len(set(having)) < len(having)


def _flaw(schema: Schema, refusal: str | None) -> str | None:
    if refusal:
        return f"torch cannot parse this schema: {messages.reason(refusal)[:200]}"
    if unknown := _unknown_type(schema):
        return f"torch cannot parse this schema: unknown type {unknown}"
    if len(schema.by_name) < len(schema.arguments):
        return "two arguments have the same name"
    return None


def validate(worker: Worker, candidate: Described, schemas: list[Schema]) -> None:
    """torch's own parser has the last word on what someone typed, as against what a release printed."""
    refusals = worker.ask(scratch.ParseSchemas([scratch.scratch_text(schema, "") for schema in schemas]))
    flaws = [(schema, _flaw(schema, refusal)) for schema, refusal in zip(schemas, refusals, strict=True)]
    uses = Counter(schema.full_name for schema in candidate.places)
    for schema in reversed(schemas):
        if uses[schema.full_name] > 1 and not _has_shared_its_name(schema):
            flaws.append((schema, f"{schema.full_name} is declared twice"))
    for schema, flaw in flaws:
        if flaw and schema not in snapshots.through_time(schema.operator):
            raise BcSuiteError(f"{candidate.places[schema]}: {flaw}\n  {schema}")
