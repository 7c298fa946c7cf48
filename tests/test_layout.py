"""Imports point downward."""

import ast
import subprocess
import sys

import bc_suite
from tests.helpers import ROOT

LAYERS = [
    {"cli", "pytest_plugin", "pytest_items", "__main__", "__init__"}, {"report"}, {"commands"}, {"judge"}, {"changes"},
    {"schemas"}, {"golden"}, {"runtime"}, {"craft"}, {"archive"}, {"files", "releases"}, {"findings"},
]  # fmt: skip


def imports(path):
    for node in ast.walk(ast.parse(path.read_text())):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom) and not node.level:
            yield from (f"{node.module}.{alias.name}" for alias in node.names)


def depth(part):
    return next(index for index, layer in enumerate(LAYERS) if part in layer)


def test_imports_point_downward():
    for path in (ROOT / "bc_suite").rglob("*.py"):
        own = path.relative_to(ROOT / "bc_suite").parts[0].removesuffix(".py")
        for name in imports(path):
            package, _, rest = name.partition(".")
            if own == "worker":
                assert package == "torch" or package in sys.stdlib_module_names, f"{path} imports {name}"
            elif package == "bc_suite":
                assert depth(rest.partition(".")[0]) >= depth(own), f"{path} imports {name}"
            else:
                assert package not in ("torch", "generators", "quality", "tests"), f"{path} imports {name}"


def test_inspect_starts_without_heavy_imports():
    program = "import sys, bc_suite.cli.inspect; print(sorted({'numpy', 'torch', 'jinja2'} & set(sys.modules)))"
    assert subprocess.run([sys.executable, "-c", program], capture_output=True, text=True).stdout == "[]\n"


def test_the_public_names():
    assert bc_suite.__all__ == [
        "BcSuiteError",
        "Call",
        "CheckReport",
        "Finding",
        "Recording",
        "Result",
        "check",
        "record",
    ]
    assert all(callable(getattr(bc_suite, name)) for name in bc_suite.__all__)
