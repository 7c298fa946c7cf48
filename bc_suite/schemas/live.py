"""Taking a snapshot of a running torch's schemas."""

import re
from pathlib import Path

from bc_suite import releases
from bc_suite.golden.corpus import bundled
from bc_suite.readers.workers import Worker
from bc_suite.schemas import native_yaml
from bc_suite.schemas.requests import FindYaml, ListSchemas
from bc_suite.schemas.snapshots import UNDECLARED, Snapshot, path_of, read


def take(worker: Worker, *, with_yaml: bool = True) -> Snapshot:
    """The schemas of a live torch. Marking those that its YAML lacks is slow, and only a baseline needs it."""
    release = worker.torch.build.release
    # Releases that can't list their schemas are asked for each name that the first one that can has.
    hints = read(path_of("1.3.1", bundled())).lines if releases.minor(release) < (1, 3) else {}
    names = sorted({re.split(r"[.(]", line)[0] for line in hints})
    texts = worker.ask(ListSchemas(names))
    if with_yaml and (path := worker.ask(FindYaml())):
        declared = {schema.full_name for schema in native_yaml.read(Path(path))}
        texts = [text if text.partition("(")[0] in declared else text + UNDECLARED for text in texts]
    return Snapshot(release, worker.torch.build.operator_version, dict.fromkeys(sorted(texts), f"torch {release}"))
