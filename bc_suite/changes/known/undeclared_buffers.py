"""Buffers, such as a batch norm's statistics, in code from before they were declared."""

import ast
import json
from collections.abc import Iterator, Mapping
from typing import NamedTuple

from bc_suite.archive.read import Archive
from bc_suite.changes.change import ArchiveChange, Edit, Sample
from bc_suite.changes.draft import Draft
from bc_suite.script import types
from bc_suite.script.constants import literal
from bc_suite.script.program import declarations
from bc_suite.script.source import Source


class _Undeclared(NamedTuple):
    """A module's buffers, and the declaration of its parameters, after which theirs belongs."""

    buffers: list[str]
    parameters: ast.Assign


def _in_class(module: ast.ClassDef) -> _Undeclared | None:
    parameters = None
    for member in module.body:
        match member:
            case ast.Assign([ast.Name("__parameters__")]):
                parameters = member
            # What a module restores by itself, such as packed weights, may be a tensor in name only.
            case ast.Assign([ast.Name("__buffers__")]) | ast.FunctionDef("__setstate__"):
                return None
    names = literal(parameters.value) if parameters else None
    if parameters is None or not isinstance(names, tuple):
        return None
    buffers = [name for name, kind in declarations(module) if kind == types.TENSOR and name not in names]
    return _Undeclared(buffers, parameters) if buffers else None


def _in_source(source: Source) -> Iterator[_Undeclared]:
    for definition in source.definitions.values():
        undeclared = _in_class(definition) if isinstance(definition, ast.ClassDef) else None
        if undeclared:
            yield undeclared


def _repair(draft: Draft) -> None:
    for source in list(draft.sources.values()):
        data = source.data
        for buffers, parameters in reversed(list(_in_source(source))):
            _, end = source.span(parameters)
            declaration = f"\n{' ' * parameters.col_offset}__buffers__ = {json.dumps(buffers, ensure_ascii=False)}"
            data = data[:end] + declaration.encode() + data[end:]
        draft.set_source(source.name, data.decode(errors="surrogateescape"))


def _places(sources: Mapping[str, Source]) -> Iterator[str]:
    for source in sources.values():
        for buffers, parameters in _in_source(source):
            yield f"{source.name}:{parameters.lineno}  {', '.join(buffers)[:160]}"


def spot(archive: Archive) -> Iterator[Edit]:
    places = list(_places(archive.sources))
    if places:
        yield Edit(places, _repair, certain=False)


CHANGE = ArchiveChange(
    id="undeclared-buffers",
    effect="run",
    since="1.9",
    explanation="a tensor that is declared neither a parameter nor a buffer, as a batch norm's statistics were until "
    "1.6, is left out of `state_dict()`, and stays behind in `.to()`, `.double()` and `.cuda()`.",
    spot=spot,
    example=Sample(
        '  __parameters__ = ["weight", "bias", ]\n  training : bool',
        '  __parameters__ = ["weight", "bias", ]\n'
        '  __buffers__ = ["running_mean", "running_var", "num_batches_tracked"]\n  training : bool',
    ),
    cases=(),
)
