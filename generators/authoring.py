"""Getting a case's archive: written by a real release, or crafted."""

import hashlib
import re
from pathlib import Path

from bc_suite.archive import repickle, write
from bc_suite.archive.craft import Method, craft
from bc_suite.archive.read import Archive
from bc_suite.readers.requests import Job
from bc_suite.readers.workers import Worker
from generators.cases import Case

# Set and dict order reach the saved bytes.
WRITER_ENVIRONMENT = {"PYTHONHASHSEED": "0"}
ABSOLUTE_PATH = re.compile(rb"(?<![\w.])/[\w.+-]+/[\w.+-]+")
AUTHOR = str(Path(__file__).parent / "jobs" / "author.py")


def crafted(case: Case) -> bytes:
    method = Method(case.code, case.parameters, case.returns)
    return craft([method], container=case.container, format_version=case.format_version)


def written(worker: Worker, case: Case, folder: Path) -> Path:
    """Raises BcSuiteError or WorkerDied if the release can't express the case."""
    path = folder / "model.pt"  # The name is saved inside the archive.
    arguments = {
        "source": case.source, "traced": case.how == "trace", "inputs": list(case.inputs.values()),
        "extra_files": dict(case.extra_files), "path": str(path),
    }  # fmt: skip
    worker.run(Job(AUTHOR, "write", arguments), type(None))
    with Archive.open(path) as archive:
        records = {name: archive.container.read(name) for name in archive.container}
    leaks = [name for name, data in records.items() if _is_debug(name) and ABSOLUTE_PATH.search(data)]
    if leaks:
        # An emptied record would replace every later error message with one about unpickling, so it is dropped.
        # Only torch 1.2's must stay, because model.json names them.
        kept = {name: data for name, data in records.items() if name not in leaks}
        emptied = {name: repickle.dumps(()) for name in leaks if name.startswith("debug/")}
        path.write_bytes(write.to_bytes("model", kept | emptied))
    return path


def _is_debug(name: str) -> bool:
    return name.endswith(".debug_pkl") or name.startswith("debug/")


def identity(path: Path) -> str:
    """Equal for two archives with the same records, but for the contents of debug records and the random id."""
    digest = hashlib.sha256()
    with Archive.open(path) as archive:
        for name in sorted(archive.container):
            incidental = _is_debug(name) or name == ".data/serialization_id"
            digest.update(repr((name, b"" if incidental else archive.container.read(name))).encode())
    return digest.hexdigest()
