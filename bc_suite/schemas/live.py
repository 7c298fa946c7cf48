"""Taking a snapshot of a running torch's schemas."""

import re
from pathlib import Path

from bc_suite import releases
from bc_suite.golden.corpus import bundled
from bc_suite.readers.requests import Request
from bc_suite.readers.workers import Worker
from bc_suite.schemas import native_yaml
from bc_suite.schemas.schema import parse
from bc_suite.schemas.snapshots import UNDECLARED, Snapshot, is_aten_operator, is_backend_method, path_of, read


class _ListOperators(Request[list[str]], frozen=True):
    handler = "schemas.operators"
    answer = list[str]

    names: list[str]


class _ListMethods(Request[list[str]], frozen=True):
    handler = "schemas.methods"
    answer = list[str]


class _FindYaml(Request[str | None], frozen=True):
    handler = "schemas.yaml_path"
    answer = str | None


def _marked(lines: list[str], yaml: Path) -> list[str]:
    declared = {schema.full_name for schema in native_yaml.read(yaml)}
    return [
        line + UNDECLARED if is_aten_operator(line) and line.partition("(")[0] not in declared else line
        for line in lines
    ]


def generated(worker: Worker) -> set[str]:
    """The overloads that this torch's own YAML has generated; none if it ships no YAML."""
    path = worker.ask(_FindYaml())
    return native_yaml.generated(Path(path)) if path else set()


def take(worker: Worker, *, with_yaml: bool = True) -> Snapshot:
    """The schemas of a live torch. Marking those that its YAML lacks is slow, and only a baseline needs it."""
    build = worker.torch.build
    names = []
    if releases.minor(build.release) < (1, 3):
        # Releases that can't list their schemas are asked for each name that the first one that can has.
        hints = filter(is_aten_operator, read(path_of("1.3.1", bundled())).lines)
        names = sorted({re.split(r"[.(]", line)[0] for line in hints})
    methods = [str(parse(text)) for text in worker.ask(_ListMethods()) if not is_backend_method(text)]
    lines = worker.ask(_ListOperators(names)) + methods
    if with_yaml and (path := worker.ask(_FindYaml())):
        lines = _marked(lines, Path(path))
    return Snapshot(build.release, build.operator_version, dict.fromkeys(sorted(lines), f"torch {build.release}"))
