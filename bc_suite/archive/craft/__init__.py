"""Archives assembled from jinja2 templates, without torch."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import jinja2

from bc_suite.archive import repickle, write
from bc_suite.archive.craft.bytecode import CraftedBytecode, table
from bc_suite.archive.objects import Global, Instance, Pairs
from bc_suite.archive.read import CURRENT, LEGACY

_CLASS = Global("__torch__", "Crafted")


@dataclass(frozen=True)
class Method:
    """In the dialect of archived code. Without `returns`, torch infers the result's type."""

    body: str
    parameters: Sequence[tuple[str, str]] = ()
    returns: str | None = "Tensor"
    name: str = "forward"


@cache
def _template(name: str) -> jinja2.Template:
    loader = jinja2.FileSystemLoader(Path(__file__).parent / "templates")
    environment = jinja2.Environment(
        loader=loader,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )
    return environment.get_template(name)


def craft(
    methods: Sequence[Method],
    *,
    container: str = CURRENT,
    format_version: int | None = None,
    bytecode: CraftedBytecode | None = None,
) -> bytes:
    """An archive of one stateless module. The same arguments always give the same bytes."""
    if container == LEGACY:
        records = {
            "version": f"{format_version or 1}\n".encode(),
            "code/crafted.py": _template("legacy_code.py.j2").render(methods=methods).encode(),
            "model.json": _template("model.json.j2").render(name="crafted").encode(),
        }
    else:
        records = {
            "data.pkl": repickle.dumps(Instance(_CLASS, Pairs([("training", True)]))),
            "code/__torch__.py": _template("code.py.j2").render(methods=methods, type=_CLASS).encode(),
            "constants.pkl": repickle.dumps(()),
            "version": f"{format_version or 3}\n".encode(),
        }
    if bytecode:
        records["bytecode.pkl"] = repickle.dumps(table(bytecode, f"{_CLASS.module}.{_CLASS.name}"))
    return write.to_bytes("crafted", records)
