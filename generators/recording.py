"""A case's golden and graph snapshot."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from msgspec.structs import replace

from bc_suite import releases
from bc_suite.archive.read import Archive
from bc_suite.findings import BcSuiteError
from bc_suite.golden.record import Golden
from bc_suite.golden.snapshot import GraphSnapshot
from bc_suite.jobs.record.recorder import Recorder, Refused
from bc_suite.readers import messages
from bc_suite.readers.observation import WorkerDied
from bc_suite.readers.replay import Replay, replay
from bc_suite.readers.workers import Worker
from bc_suite.steps.lifting import observe
from generators.cases import Case
from generators.drafts import Inexpressible, Unreadable


@contextmanager
def as_inexpressible() -> Iterator[None]:
    """Turns what a release can't do into Inexpressible. A fault of ours stays what it is."""
    try:
        yield
    except WorkerDied as died:
        raise Inexpressible(died) from None
    except Refused as refused:
        raise Unreadable(refused.cause) from None
    except BcSuiteError as error:
        if error.id in ("result-varies", "worker-error"):
            raise Inexpressible(error) from None
        raise


def golden_of(recorder: Recorder, case: Case, path: Path) -> Golden:
    """What this release does with the archive. Raises Inexpressible."""
    with as_inexpressible():
        if case.rejected or case.needs_accelerator:
            return _without_running(recorder, case, path)
        recorded = recorder.record(
            path, case.examples, tolerance=case.tolerance, conditions=case.conditions, rounds=case.rounds
        )
    golden = recorded.golden
    for asked, example in zip(case.examples, golden.examples, strict=True):
        if example.modes != asked.modes:
            raise Inexpressible(recorded.notes[0].message)
        for wanted, call in zip(asked.calls, example.calls, strict=True):
            if wanted.first.raises and not (call.first.raises or case.may_raise):
                raise Inexpressible(f"{call.method} does not raise")
    return golden


def raised(golden: Golden) -> bool:
    return any(call.first.raises for example in golden.examples for call in example.calls)


def _without_running(recorder: Recorder, case: Case, path: Path) -> Golden:
    error = replay(recorder.first, path, [], graph=False).load_error
    if case.rejected and error and messages.mentions(error, list(case.rejected)):
        return replace(recorder.blank(path), rejected=list(case.rejected))
    if error:
        raise Inexpressible(f"the archive does not load: {messages.reason(error)}")
    if case.rejected:
        raise Inexpressible("it is not rejected")
    return replace(recorder.blank(path), needs_accelerator=True, tolerance=case.tolerance, examples=case.examples)


def snapshot_of(path: Path, reference: Worker, writer: Worker) -> GraphSnapshot:
    """By the reference release, or by a newer writer whose archive the reference can't read."""
    is_newer = releases.order(writer.torch.build.version) > releases.order(reference.torch.build.version)
    for worker in (reference, writer) if is_newer else (reference,):
        build, seen = worker.torch.build, observe(worker, Replay(path, []))
        if seen.graph:
            return GraphSnapshot(build.release, build.operator_version, seen.graph)
    with Archive.open(path) as archive:
        code = "".join(source.text for source in archive.sources.values())
    remark = f"No graph: {Inexpressible(seen.load_error or seen.graph_error)}\nThe archived code:\n{code.rstrip()}"
    return GraphSnapshot(build.release, build.operator_version, None, remark)
