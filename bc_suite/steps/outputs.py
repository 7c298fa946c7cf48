"""The files in which a model that has passed is handed over."""

from pathlib import Path

from msgspec.structs import replace

from bc_suite.files import Content
from bc_suite.golden import store
from bc_suite.golden.snapshot import GraphSnapshot
from bc_suite.steps.model_file import ModelFile
from bc_suite.steps.verification import Verification


def files_of(model: ModelFile, verification: Verification, target: Path) -> dict[Path, Content]:
    """The archive at `target`, after the golden that it was compared with and its graph, if it was."""
    golden, seen = verification.trial.golden, verification.seen
    if golden is None or seen is None or not verification.has_compared:
        return {target: model.path}
    if golden.sha256 != model.sha256:
        golden = replace(golden, sha256=model.sha256, writer=None)
    build = verification.trial.worker.torch.build
    remark = "" if seen.graph else "This release gives no graph."
    snapshot = GraphSnapshot(build.release, build.operator_version, seen.graph, remark)
    return store.as_files(target, golden, snapshot.text()) | {target: model.path}
