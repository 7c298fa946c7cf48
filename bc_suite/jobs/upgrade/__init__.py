"""`upgrade`: rewrite an archive so that plain torch computes today what its writer computed."""

import difflib
import os
import re
import shutil
from collections.abc import Iterable
from contextlib import ExitStack
from dataclasses import dataclass, replace
from pathlib import Path

from msgspec import structs

from bc_suite import releases
from bc_suite.archive import write
from bc_suite.archive.read import Archive
from bc_suite.changes.repair import Repaired, repair
from bc_suite.steps.trial import comparison
from bc_suite.files import StrPath
from bc_suite.readers.reader import loader_note
from bc_suite.readers.reader import open_torch
from bc_suite.files import claimed, refuse_overwrite, settled, staged
from bc_suite.findings import EXIT_INCOMPATIBLE, EXIT_OK, BcSuiteError, Finding, Progress, errors, quiet
from bc_suite.golden import snapshot, store
from bc_suite.golden.record import Golden
from bc_suite.readers import messages
from bc_suite.compare import runs
from bc_suite.steps import seeds
from bc_suite.readers.observation import Observation
from bc_suite.readers.replay import replay
from bc_suite.readers.settings import DEFAULT_TIMEOUT
from bc_suite.readers.workers import Worker
from bc_suite.readers.observation import WorkerDied


@dataclass(frozen=True)
class UpgradeReport:
    """`output` is None if nothing was written. `verified` says that the outputs matched a golden."""

    archive: str
    output: str | None
    torch: str | None
    verified: bool
    repairs: list[Finding]
    dropped: list[str]
    findings: list[Finding]
    diff: str

    @property
    def exit_code(self) -> int:
        return EXIT_INCOMPATIBLE if errors(self.findings) else EXIT_OK


class _Unverified(Exception):
    """Leaves the staging block, so that the new file is discarded."""


def _code_diff(repaired: Repaired) -> str:
    return "\n".join(
        line
        for name, after in repaired.after.items()
        for line in difflib.unified_diff(
            repaired.before[name].splitlines(), after.splitlines(), name, name, lineterm="", n=1
        )
    )


def _check_target(source: Path, target: Path, other_inputs: list[StrPath], force: bool) -> None:
    outputs = [target, store.golden_path(target), store.graph_path(target)]
    refuse_overwrite(outputs, [source, *store.companions(source), *other_inputs])
    for path in outputs:
        if os.path.lexists(path) and not force:
            raise BcSuiteError(f"{path} exists", next_step="Use --force to replace it.")


def _golden(source: Path) -> Golden | None:
    if not store.golden_path(source).exists():
        return None
    golden = store.load(source)
    if golden.sha256 != store.sha256(source):
        step = "Record it again with --force under the torch that you trust."
        raise BcSuiteError(
            f"{store.golden_path(source)} was recorded from another file: the SHA-256 differs", next_step=step
        )
    return golden


def _write(archive: Archive, repaired: Repaired, source: Path, target: Path) -> None:
    with target.open("wb") as file:
        if repaired.repairs:
            write.write(
                file, re.sub(r"[^\w.-]", "_", archive.container.root, flags=re.ASCII) or "archive", repaired.records
            )
        else:
            with source.open("rb") as unchanged:
                shutil.copyfileobj(unchanged, file)
        file.flush()
        os.fsync(file.fileno())


def _verify(worker: Worker, path: Path, golden: Golden | None) -> tuple[list[Finding], Observation | None]:
    comparable = golden is not None and not golden.needs_accelerator
    try:
        seen = replay(worker, path, golden.examples if golden and comparable else [])
    except WorkerDied as died:
        return [runs.death(died)], None
    if seen.load_error and (custom := messages.missing_custom(seen.load_error)):
        step = "Register it with --load-library LIB.so or --import MODULE."
        raise BcSuiteError(
            f"nothing was written: loading it needs {custom}, which is not part of torch", next_step=step
        )
    for error in (outcome.error for rounds in seen.outcomes for outcome in rounds[0] if outcome.error):
        if messages.lacks_device(error):
            step = "Use --device cpu, or a machine with that device."
            raise BcSuiteError(
                f"nothing was written: running it needs a device that this machine lacks: {messages.reason(error)}",
                next_step=step,
            )
    found = list(runs.load(golden, seen))
    if golden:
        compare = comparison(golden, worker.torch.build)
        found += runs.calls(golden, seen, compare)
        found += seeds.explain(worker, path, golden, found, compare)
    return found, seen


def upgrade(
    archive: StrPath,
    output: StrPath | None,
    *,
    written_by: str | None = None,
    device: str | None = None,
    dry_run: bool = False,
    force: bool = False,
    python: StrPath | None = None,
    torch: str | None = None,
    timeout: float = DEFAULT_TIMEOUT,
    load_libraries: Iterable[StrPath] = (),
    imports: Iterable[StrPath] = (),
    progress: Progress = quiet,
) -> UpgradeReport:
    source = Path(archive)
    if output is None and not dry_run:
        raise BcSuiteError("name the new file with -o, or look first with --dry-run")
    load_libraries, imports = list(load_libraries), list(imports)
    with Archive.open(source) as old, ExitStack() as claims:
        if output is not None and not dry_run:
            target = settled(Path(output))
            if target.is_dir():
                raise BcSuiteError(f"{target} is a folder", next_step="Give -o the new file's name.")
            claims.enter_context(claimed(target))
            claims.enter_context(claimed(store.golden_path(target)))
            _check_target(source, target, [*load_libraries, *imports, *([python] if python else [])], force)
        old.verify()
        golden = _golden(source)
        try:
            repaired = repair(
                old,
                meaning=golden.torch if golden else None,
                written_by=written_by and releases.resolve(written_by),
                to_cpu=device == "cpu",
            )
        except RecursionError:
            raise BcSuiteError("the code is nested too deeply to rewrite", id="limit-exceeded") from None
        report = UpgradeReport(
            str(source), None, None, False, repaired.repairs, repaired.dropped, repaired.left, _code_diff(repaired)
        )
        if dry_run or output is None:
            return report
        if golden and device == "cpu":
            golden = golden.with_tensors(lambda t: t if t.device == "meta" else structs.replace(t, device="cpu"))
        with (
            open_torch(
                python, torch, load_libraries=load_libraries, imports=imports, timeout=timeout, progress=progress
            ) as reader,
            Worker(reader) as worker,
        ):
            try:
                with staged(target) as partial:
                    _write(old, repaired, source, partial)
                    problems, seen = _verify(worker, partial, golden)
                    if errors(problems) or seen is None:
                        raise _Unverified
                    if golden:
                        # Before the archive, which a check would pass if it stood there without them.
                        build = reader.build
                        graph = snapshot.GraphSnapshot(
                            build.release, build.operator_version, seen.graph, "" if seen.graph else "No graph."
                        )
                        store.save(
                            target, structs.replace(golden, sha256=store.sha256(partial), writer=None), graph.text()
                        )
            except _Unverified:
                return replace(report, torch=reader.build.version, findings=[*repaired.left, *problems])
            build = reader.build
    verified = golden is not None and not golden.needs_accelerator
    # What can't be repaired is no error once a golden shows that it doesn't matter here.
    findings = [replace(each, severity="warning", next_step=None) if verified else each for each in repaired.left]
    if not golden and store.golden_path(target).exists():
        findings.append(
            Finding("stale-golden", "warning", f"{store.golden_path(target)} belongs to the file that was replaced")
        )
    return replace(
        report, output=str(target), torch=build.version, verified=verified, findings=findings + loader_note(build)
    )
