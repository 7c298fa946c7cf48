"""The schemas that a `native_functions.yaml` declares."""

from pathlib import Path

import yaml

from bc_suite.files import read_text
from bc_suite.findings import BcSuiteError
from bc_suite.schemas.schema import Schema, parse


def is_yaml(path: Path) -> bool:
    return path.suffix.lower() in (".yaml", ".yml") or "\n- func:" in "\n" + read_text(path)


def read(path: Path) -> dict[Schema, str]:
    """Each schema, with the place that declares it."""
    try:
        root = yaml.compose(read_text(path), Loader=getattr(yaml, "CSafeLoader", yaml.SafeLoader))
    except (yaml.YAMLError, RecursionError) as error:
        mark = getattr(error, "problem_mark", None)
        raise BcSuiteError(
            f"{path}:{mark.line + 1 if mark else 1}: not YAML: {getattr(error, 'problem', error)}"
        ) from None
    if not isinstance(root, yaml.SequenceNode) or not root.value:
        raise BcSuiteError(f"{path}:1: expected a list of `- func: SCHEMA` entries")
    found = {}
    for entry in root.value:
        fields = (
            {key.value: value for key, value in entry.value if isinstance(key.value, str)}
            if isinstance(entry, yaml.MappingNode)
            else {}
        )
        declaration = fields.get("func")
        place = f"{path}:{(declaration or entry).start_mark.line + 1}"
        if not isinstance(declaration, yaml.ScalarNode):
            raise BcSuiteError(f"{place}: the entry has no `func: SCHEMA`")
        try:
            found[parse(declaration.value)] = place
        except ValueError as error:
            raise BcSuiteError(f"{place}: not a schema: {error}\n  {declaration.value[:200]}") from None
    return found
