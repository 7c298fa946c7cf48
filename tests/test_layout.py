"""Imports point downward."""

import ast
import subprocess
import sys
from collections import defaultdict

import bc_suite
from tests.helpers import ROOT

PACKAGE = ROOT / "bc_suite"
LAYERS = [
    {"cli", "pytest_plugin", "api", "__main__", "__init__"}, {"report"}, {"jobs"}, {"locate"}, {"steps"},
    {"changes", "guess", "inputs"}, {"model"},
    {"compare", "known_breaks", "folders", "ledger"}, {"schemas"}, {"readers"}, {"golden"}, {"archive"}, {"script"},
    {"files", "releases", "linediff", "keywords"}, {"findings"},
]  # fmt: skip
MADE_OF_OTHER_JOBS = {"matrix", "migrate"}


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


def test_no_job_imports_the_private_modules_of_another():
    private = {f"{path.parent.name}.{path.stem}" for path in PACKAGE.glob("jobs/*/*.py")}
    crossings = set()
    for path in PACKAGE.glob("jobs/*/**/*.py"):
        own = path.relative_to(PACKAGE / "jobs").parts[0]
        for job, *inner in (name.split(".")[2:] for name in imports(path) if name.startswith("bc_suite.jobs.")):
            if job != own:
                crossings.add((own, job))
                assert own in MADE_OF_OTHER_JOBS and ".".join([job, *inner[:1]]) not in private, (
                    f"{path}: {job} {inner}"
                )
    assert ("matrix", "check") in crossings


def test_comparing_reaches_no_worker_and_no_file():
    types = ("build", "observation", "messages")
    for path in PACKAGE.glob("compare/*.py"):
        for parts in (name.split(".") for name in imports(path)):
            assert parts[1:2] not in (["archive"], ["files"]) and parts[0] not in ("os", "pathlib", "subprocess"), path
            assert parts[1:2] != ["readers"] or parts[2] in types, path


def test_no_two_public_classes_share_a_name():
    homes = defaultdict(list)
    for path in PACKAGE.rglob("*.py"):
        for node in ast.parse(path.read_text()).body:
            if isinstance(node, ast.ClassDef) and not node.name.startswith("_"):
                homes[node.name].append(str(path.relative_to(PACKAGE)))
    assert {name: paths for name, paths in homes.items() if len(paths) > 1} == {}


def test_inspect_starts_without_heavy_imports():
    program = "import sys, bc_suite.cli.inspect; print(sorted({'numpy', 'torch', 'jinja2'} & set(sys.modules)))"
    assert subprocess.run([sys.executable, "-c", program], capture_output=True, text=True).stdout == "[]\n"


def test_the_public_names():
    assert bc_suite.__all__ == [
        "BcSuiteError",
        "Call",
        "CheckReport",
        "Finding",
        "MigrationReport",
        "Recording",
        "Result",
        "check",
        "migrate",
        "record",
    ]
    assert all(callable(getattr(bc_suite, name)) for name in bc_suite.__all__)
