"""The schemas that a `native_functions.yaml` declares."""

import re
from pathlib import Path

import yaml

from bc_suite.files import read_text
from bc_suite.findings import BcSuiteError
from bc_suite.schemas.schema import Schema, parse


def is_yaml(path: Path) -> bool:
    return path.suffix.lower() in (".yaml", ".yml") or "\n- func:" in "\n" + read_text(path)


def _entries(path: Path) -> list[yaml.Node]:
    try:
        root = yaml.compose(read_text(path), Loader=getattr(yaml, "CSafeLoader", yaml.SafeLoader))
    except (yaml.YAMLError, RecursionError) as error:
        mark = getattr(error, "problem_mark", None)
        line = mark.line + 1 if mark else 1
        raise BcSuiteError(f"{path}:{line}: not YAML: {getattr(error, 'problem', error)}") from None
    if not isinstance(root, yaml.SequenceNode) or not root.value:
        raise BcSuiteError(f"{path}:1: expected a list of `- func: SCHEMA` entries")
    return list(root.value)


def _declaration(entry: yaml.Node) -> yaml.Node | None:
    if not isinstance(entry, yaml.MappingNode):
        return None
    return next((value for key, value in entry.value if key.value == "func"), None)


def read(path: Path) -> dict[Schema, str]:
    """Each schema, with the place that declares it."""
    places = {}
    for entry in _entries(path):
        declaration = _declaration(entry)
        place = f"{path}:{(declaration or entry).start_mark.line + 1}"
        if not isinstance(declaration, yaml.ScalarNode):
            raise BcSuiteError(f"{place}: the entry has no `func: SCHEMA`")
        try:
            places[parse(declaration.value)] = place
        except ValueError as error:
            raise BcSuiteError(f"{place}: not a schema: {error}\n  {declaration.value[:200]}") from None
    return places


def generated(path: Path) -> set[str]:
    """The overloads that its `autogen:` lines ask for, by name."""
    lines = re.findall(r"^ +autogen:([^#\n]*)", read_text(path), re.MULTILINE)
    return {f"aten::{name}" for line in lines for name in re.findall(r"[\w.]+", line)}
