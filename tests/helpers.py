import io
import shutil
import zipfile
from contextlib import contextmanager
from pathlib import Path
from types import SimpleNamespace

from bc_suite.archive.craft import Method, craft
from bc_suite.golden import store
from bc_suite.golden.corpus import bundled
from bc_suite.jobs.check import CheckOptions, check_subjects
from bc_suite.jobs.check.subjects import select
from bc_suite.readers.reader import Reader
from bc_suite.readers.settings import RunSettings
from generators import authoring
from generators.cases import Case

ROOT = Path(__file__).parent.parent


def crafted(path, body, parameters=(), returns="Tensor", **options):
    path.write_bytes(craft([Method(body, parameters, returns)], **options))
    return path


def saved(worker, path, code, inputs=None, **options):
    """An archive that the worker's torch scripts or traces from Python source."""
    return authoring.written(worker, Case("test", code, inputs or {}, **options), path.parent).rename(path)


def as_users_file(fixture, folder, *, golden=False, name=None):
    source, target = bundled() / fixture, folder / (name or Path(fixture).name)
    shutil.copy(source, target)
    for sidecar in (store.golden_path, store.graph_path) if golden else ():
        shutil.copy(sidecar(source), sidecar(target))
    return target


def contents(folder):
    return {path.relative_to(folder): path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def entries(path):
    with zipfile.ZipFile(path) as archive:
        return {name: archive.read(name) for name in archive.namelist()}


def zipped(records, compression=zipfile.ZIP_STORED):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", compression) as archive:
        for name, data in records.items():
            archive.writestr(name, data)
    return buffer.getvalue()


def edited(path, ending, change):
    """The archive's bytes with `change` applied to each record whose name has that ending."""
    return zipped({name: change(data) if name.endswith(ending) else data for name, data in entries(path).items()})


@contextmanager
def reader_of(torch, **settings):
    """A reader on a torch that is already open, which spares each test an import of its own."""
    with Reader(RunSettings(jobs=1, **settings), parent=SimpleNamespace(torch=torch, second_torch=torch)) as reader:
        yield reader


def check(torch, *paths, keyword=None, imports=(), **options):
    with reader_of(torch, imports=tuple(imports)) as reader:
        report = check_subjects(reader, select(paths, keyword), CheckOptions(**options))
    return report, {result.archive: result for result in report.results}


def ids(findings, severity="error"):
    dicts = [
        finding if isinstance(finding, dict) else {"id": finding.id, "severity": finding.severity}
        for finding in findings
    ]
    return {finding["id"] for finding in dicts if finding["severity"] == severity}


def plant(folder, operator, body, name="planted"):
    """A module that replaces a CPU kernel. `body` may call `real()` for the result that it should have given."""
    path = folder / f"{name}.py"
    path.write_text(
        "import os, sys, time, torch\n"
        f"original = torch.library.get_kernel('aten::{operator}', 'CPU')\n"
        "def kernel(keys, *args, **kwargs):\n"
        "    real = lambda: original.call_boxed(keys, *args, **kwargs)\n"
        f"    {body}\n"
        "library = torch.library.Library('aten', 'IMPL')\n"
        f"library.impl('{operator}', kernel, 'CPU', with_keyset=True)\n"
    )
    return path
