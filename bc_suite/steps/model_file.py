"""A user's archive as a value: opened, verified and hashed once, for any number of jobs."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from bc_suite import files
from bc_suite.archive.read import Archive
from bc_suite.golden import store
from bc_suite.golden.record import Golden
from bc_suite.inputs import requests


@dataclass(frozen=True)
class ModelFile:
    path: Path
    archive: Archive
    sha256: str

    def own_golden(self) -> Golden | None:
        """The one stored beside it. Raises BcSuiteError if it is malformed, another file's, or lacks its requests."""
        if not store.golden_path(self.path).exists():
            return None
        return requests.filled(store.load_for(self.path, self.sha256), self.archive)


@contextmanager
def open_model(path: Path) -> Iterator[ModelFile]:
    """Raises BcSuiteError if the file is no sound archive."""
    with Archive.open(path) as archive:
        archive.verify()
        yield ModelFile(path, archive, files.sha256(path))
