"""Plain questions about an open archive's code."""

import ast
import re
from collections.abc import Iterable, Iterator

from bc_suite.archive.read import Archive
from bc_suite.script.signature import Signature
from bc_suite.script.source import Function, dotted

# Fake quantization computes with floats, and `is_quantized` only asks.
_QUANTIZED_OPERATOR = re.compile(r"_?quantized::.*|aten::(?!_?fake_|is_).*quantize.*")


def signature(archive: Archive, method: str) -> Signature | None:
    """None if the root module has no such method, or if its code can't be parsed."""
    function = archive.root.functions.get(method)
    if function is None:
        return None
    return Signature.of(function)


def unreached_methods(archive: Archive, called: Iterable[str]) -> list[str]:
    """The root module's methods that none of `called` reaches, less those such as `__getstate__` that torch calls."""
    methods = archive.root.functions
    reached = set()
    pending = list(called)
    while pending:
        name = pending.pop()
        if name in methods and name not in reached:
            reached.add(name)
            pending += _own_members(methods[name])
    return [name for name in methods if name not in reached and not name.startswith("__")]


def _own_members(method: Function) -> Iterator[str]:
    """Those that it names. A method can be reached with no call of it, as by `fork(self.step, x)`."""
    for node in ast.walk(method.node):
        match node:
            case ast.Attribute(ast.Name(owner), name) if owner == method.receiver:
                yield name


def returned_classes(archive: Archive) -> dict[str, list[str]]:
    """The script classes and enums that the public methods return, by qualified name, with their fields."""
    program = archive.program
    returned: dict[str, list[str]] = {}
    pending = [Signature.of(method).result for name, method in archive.root.functions.items() if name[0] != "_"]
    while pending:
        held = pending.pop()
        pending += held.items
        node = program.classes.get(held.name)
        if node is None or held.name in returned or not {"Enum"}.issuperset(map(dotted, node.bases)):
            continue
        fields = {member.name: kind for member, kind in program.attributes.items() if member.owner == held.name}
        returned[held.name] = list(fields)
        pending += fields.values()
    return returned


def calls_quantized(archive: Archive) -> bool:
    """Whether the code makes quantized tensors or computes with them, so that the quantized engine may matter."""
    names = {operator.name for operator in archive.operators}
    return any(map(_QUANTIZED_OPERATOR.fullmatch, names))


def takes_gradients(archive: Archive) -> bool:
    """Whether the code itself asks autograd for gradients."""
    return archive.program.takes_gradients
