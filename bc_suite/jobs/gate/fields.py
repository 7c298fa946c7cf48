"""Judging new fields across all the operators that gained them, and those that did not."""

import textwrap
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from bc_suite.findings import Finding, Severity, count
from bc_suite.golden.corpus import Corpus
from bc_suite.jobs.gate.comparison import SchemaComparison
from bc_suite.jobs.gate.options import GateOptions
from bc_suite.jobs.gate.ruling import about, public_first
from bc_suite.schemas import snapshots
from bc_suite.schemas.coverage import Coverage
from bc_suite.schemas.difference import SchemaChange
from bc_suite.schemas.schema import Argument, Schema


@dataclass(frozen=True)
class NewField:
    """A field, and the candidate's schemas that gained it."""

    name: str
    schemas: list[Schema]


def _is_field(argument: Argument, schema: Schema) -> bool:
    """A keyword of a TensorOptions operator, or whatever a call of a library's own operator may leave out."""
    if schema.takes_options and argument.keyword:
        return True
    return snapshots.is_from_library(schema) and not schema.is_method and argument.default is not None


def gained(changes: list[SchemaChange]) -> list[NewField]:
    schemas_by_field: dict[str, list[Schema]] = defaultdict(list)
    for change in changes:
        for argument in change.added:
            if change.new and _is_field(argument, change.old):
                schemas_by_field[argument.name].append(change.new)
    return [NewField(name, list(dict.fromkeys(schemas))) for name, schemas in schemas_by_field.items()]


def _names(schemas: Iterable[Schema]) -> str:
    return ", ".join(dict.fromkeys(schema.full_name.removeprefix("aten::") for schema in schemas))


def _listed(schemas: Iterable[Schema]) -> str:
    return textwrap.fill(_names(schemas), 116)


def _first(schemas: Iterable[Schema]) -> str:
    return min((schema.full_name for schema in schemas), key=public_first)


def _addition(field: NewField, options: GateOptions) -> Finding:
    message = f"{field.name} was added to {count(len(field.schemas), 'schema')}"
    if options.add_field and not options.after:
        message += (
            ", as their last argument: mobile bytecode passes arguments by position, so in any other place "
            "it would get another argument's value. --after ARGUMENT tries such a place"
        )
    return about(_first(field.schemas), "field-added", message, detail=_listed(field.schemas))


def _inconsistency(field: NewField) -> Iterator[Finding]:
    schemas_by_form = defaultdict(list)
    for schema in field.schemas:
        argument = schema.by_name[field.name]
        schemas_by_form[argument.type, argument.default].append(schema)
    if len(schemas_by_form) == 1:
        return
    lines = [f"`{schemas[0].by_name[field.name]}` on {_names(schemas)}" for schemas in schemas_by_form.values()]
    rarest = min(schemas_by_form.values(), key=len)
    message = f"{field.name} is not declared the same way everywhere"
    yield about(rarest[0].full_name, "field-inconsistent", message, detail="\n".join(lines))


def _omission(field: NewField, candidate: list[Schema]) -> Iterator[Finding]:
    """The TensorOptions schemas that lack the field, in the namespaces where others gained it."""
    namespaces = {schema.namespace for schema in field.schemas if schema.takes_options}
    peers = [schema for schema in candidate if schema.takes_options and schema.namespace in namespaces]
    missed = [schema for schema in peers if field.name not in schema.by_name]
    if missed:
        message = f"{field.name} is missing from {len(missed)} of {count(len(peers), 'TensorOptions schema')}"
        yield about(_first(missed), "field-missed", message, detail=_listed(missed))


def _lack_of_twins(field: NewField, coverage: Coverage, step: str, options: GateOptions) -> Iterator[Finding]:
    uncovered = [schema for schema in field.schemas if not coverage.covers(schema, field.name)]
    if not uncovered:
        return
    severity: Severity = "error"
    if options.add_field:
        severity = "note"  # While the field is only being tried, no torch has it to make them with.
    elif not any(schema.takes_options for schema in uncovered):
        severity = "warning"
    message = f"the corpus has no archives with and without {field.name}"
    detail = None
    if len(uncovered) < len(field.schemas):
        message += f" for {count(len(uncovered), 'schema')}"
        detail = _listed(uncovered)
    yield about(_first(uncovered), "field-uncovered", message, severity=severity, detail=detail, next_step=step)


def judge(comparison: SchemaComparison, corpus: Corpus, cover_step: str, options: GateOptions) -> Iterator[Finding]:
    coverage = Coverage(corpus)
    for field in gained(comparison.changes):
        yield _addition(field, options)
        yield from _inconsistency(field)
        yield from _omission(field, comparison.candidate.schemas)
        yield from _lack_of_twins(field, coverage, cover_step, options)
