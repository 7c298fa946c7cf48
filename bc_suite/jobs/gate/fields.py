"""Judging new TensorOptions fields across all the operators that gained them."""

import textwrap
from collections import defaultdict
from collections.abc import Iterable, Iterator

from bc_suite.findings import Finding, Severity, count
from bc_suite.golden.corpus import Corpus
from bc_suite.jobs.gate.options import GateOptions
from bc_suite.jobs.gate.trial import about, public_first
from bc_suite.schemas.difference import SchemaChange
from bc_suite.schemas.schema import Argument, Schema


def covered(corpus: Corpus) -> set[str]:
    """The fields for which the corpus has an archive with, and its twin without."""
    cases = corpus.index.cases
    names = set()
    for entry in cases.values():
        twin = entry.twin
        if twin and twin.field and entry.fixtures and twin.of in cases and cases[twin.of].fixtures:
            names.add(twin.field)
    return names


def _listed(schemas: Iterable[Schema]) -> str:
    return ", ".join(dict.fromkeys(schema.full_name.partition("::")[2] for schema in schemas))


def _gained(changes: list[SchemaChange]) -> dict[str, dict[Schema, Argument]]:
    """Each new field, with its declaration on each old schema that gained it."""
    gained: dict[str, dict[Schema, Argument]] = defaultdict(dict)
    for change in changes:
        for argument in change.added:
            if change.old.takes_options and argument.keyword:
                gained[argument.name][change.old] = argument
    return gained


def _inconsistency(name: str, declarations: dict[Schema, Argument]) -> Iterator[Finding]:
    forms = defaultdict(list)
    for schema, argument in declarations.items():
        forms[argument.type, argument.default].append(schema)
    if len(forms) > 1:
        detail = "\n".join(f"`{declarations[schemas[0]]}` on {_listed(schemas)}" for schemas in forms.values())
        rarest = min(forms.values(), key=len)
        message = f"{name} is not declared the same way everywhere"
        yield about(rarest[0].full_name, "field-inconsistent", message, detail=detail)


def judge(changes: list[SchemaChange], corpus: Corpus, command: str, options: GateOptions) -> Iterator[Finding]:
    """`command` is the one that covers a field."""
    for name, declarations in _gained(changes).items():
        first = min((schema.full_name for schema in declarations), key=public_first)
        message = f"{name} was added to {count(len(declarations), 'schema')}"
        if options.add_field and not options.after:
            message += (
                ", as their last argument: mobile bytecode passes arguments by position, so in any other place "
                "it would get another argument's value. --after ARGUMENT tries such a place"
            )
        yield about(first, "field-added", message, detail=textwrap.fill(_listed(declarations), 116))
        yield from _inconsistency(name, declarations)
        if name not in covered(corpus):
            message = f"the corpus has no archives with and without {name}"
            # While the field is only being tried, no torch has it to make them with.
            severity: Severity = "note" if options.add_field else "error"
            yield about(first, "field-uncovered", message, severity=severity, next_step=command)
