"""`inspect --graph`: an archive's canonical graph, as a torch reads it."""

from pathlib import Path

from bc_suite.findings import BcSuiteError
from bc_suite.golden.snapshot import GraphSnapshot
from bc_suite.readers import messages
from bc_suite.readers.observation import WorkerDied
from bc_suite.readers.replay import Replay
from bc_suite.readers.workers import Torch, Worker
from bc_suite.steps.lifting import observe


def graph(torch: Torch, path: Path) -> GraphSnapshot:
    build = torch.build
    try:
        with Worker(torch) as worker:
            seen = observe(worker, Replay(path, []))
    except WorkerDied as died:
        raise BcSuiteError(f"there is no graph: {died}") from None
    if seen.graph is None:
        error = seen.load_error or seen.graph_error
        cause = f"cannot load it: {messages.reason(error)}" if error else "is too old to give one"
        raise BcSuiteError(
            f"there is no graph: torch {build.release} {cause}",
            next_step="Choose another release with --torch, or read --code.",
        )
    remarks = []
    if seen.refusal:
        remarks.append("torch refuses this container, so a lifted copy was read.")
    if build.private_loader:
        remarks.append(f"Read through the private loader {build.private_loader}.")
    return GraphSnapshot(build.release, build.operator_version, seen.graph, "\n".join(remarks))
