"""Judging new TensorOptions fields across all the operators that gained them."""

from collections import defaultdict
from collections.abc import Iterator

from bc_suite.findings import Finding, count
from bc_suite.golden.corpus import Corpus
from bc_suite.schemas.difference import Change
from bc_suite.schemas.schema import Argument, Schema


def covered(corpus: Corpus) -> set[str]:
    """The fields for which the corpus has an archive with, and its twin without."""
    cases = corpus.index.cases
    pairs = ((entry.twin, entry) for entry in cases.values() if entry.twin and entry.twin.of in cases)
    return {twin.field for twin, entry in pairs if twin.field and entry.fixtures and cases[twin.of].fixtures}


def _listed(schemas: list[Schema]) -> str:
    return ", ".join(dict.fromkeys(schema.full_name.partition("::")[2] for schema in schemas))


def judge(changes: list[Change], corpus: Corpus, command: str, *, trial_only: bool) -> Iterator[Finding]:
    """`command` is the one that covers a field. With `trial_only`, no torch has the field yet."""
    gained: dict[str, list[tuple[Schema, Argument]]] = defaultdict(list)
    for change in (change for change in changes if change.old.takes_options):
        for argument in change.added:
            if argument.keyword:
                gained[argument.name].append((change.old, argument))
    known = covered(corpus) if gained else set()
    for name, uses in gained.items():
        schemas, first = [schema for schema, _ in uses], uses[0][0].full_name
        yield Finding(
            "field-added",
            "note",
            f"{name} was added to {count(len(uses), 'schema')}",
            detail=_listed(schemas),
            operator=first,
        )
        forms: dict[tuple[str, str | None], list[tuple[Schema, Argument]]] = defaultdict(list)
        for schema, argument in uses:
            forms[argument.type, argument.default].append((schema, argument))
        if len(forms) > 1:
            detail = "\n".join(
                f"`{same[0][1]}` on {_listed([schema for schema, _ in same])}" for same in forms.values()
            )
            odd = min(forms.values(), key=len)[0][0].full_name
            yield Finding(
                "field-inconsistent",
                "warning",
                f"{name} is not declared the same way everywhere",
                detail=detail,
                operator=odd,
            )
        if name not in known:
            message = f"the corpus has no archives with and without {name}"
            yield Finding(
                "field-uncovered", "note" if trial_only else "error", message, next_step=command, operator=first
            )
