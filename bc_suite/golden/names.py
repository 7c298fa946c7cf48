"""Taking a fixture's name, as reports print it, for its path."""

import os
from pathlib import Path

from bc_suite.golden.corpus import bundled


def file_or_fixture(path: Path) -> Path:
    """The bundled fixture of that name, such as `1.6.0/eye.pt`, unless there is something at the path itself."""
    is_name = len(path.parts) == 2 and path.parts[0] not in ("/", "..") and path.suffix in (".pt", ".ptl")
    if is_name and not os.path.lexists(path) and os.path.isfile(bundled() / path):
        return bundled() / path
    return path
