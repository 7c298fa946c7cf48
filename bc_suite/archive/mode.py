"""Whether a module was saved in training mode. torch restores the flag on loading."""

import ast
from typing import Literal

from bc_suite.archive.objects import StoredTensor
from bc_suite.archive.read import Archive

Mode = Literal["training", "eval", "mixed"]


def _flags(archive: Archive) -> set[bool]:
    flags = set()
    for module in archive.root.walk():
        match dict(module.values).get("training"):
            case bool() as flag:
                flags.add(flag)
            case StoredTensor(storage=storage):  # Until torch 1.1 the flag was a buffer.
                flags.add(any(archive.container.read(storage.record)))
    return flags


def saved_mode(archive: Archive) -> Mode | None:
    """`mixed` if the submodules disagree. None for what has no flag: a frozen module or a saved function."""
    flags = _flags(archive)
    if not flags or archive.root.type.endswith(".PlaceholderModule"):
        return None
    if len(flags) > 1:
        return "mixed"
    return "training" if True in flags else "eval"


def _reads_flag(node: ast.AST) -> bool:
    """Whether this is a function that reads the flag, other than to save or restore it."""
    if not isinstance(node, ast.FunctionDef) or node.name in ("__getstate__", "__setstate__"):
        return False
    return any(isinstance(inner, ast.Attribute) and inner.attr == "training" for inner in ast.walk(node))


def reads_mode(archive: Archive) -> bool:
    """Whether `eval()` can change what the code does. Tracing fixes the mode in the code."""
    for source in archive.sources.values():
        if ".training" in source.text and any(map(_reads_flag, source.nodes())):
            return True
    return False


def behaves_as_training(archive: Archive) -> bool:
    """Whether it was saved in that mode, and has layers that care."""
    return saved_mode(archive) in ("training", "mixed") and reads_mode(archive)
