"""`upgrade`: rewrite an archive so that plain torch computes today what its writer computed."""

import os
import re
import shutil
from dataclasses import dataclass, replace
from pathlib import Path

from msgspec import structs

from bc_suite import linediff, releases
from bc_suite.archive import write
from bc_suite.archive.read import Archive
from bc_suite.changes.repair import Repaired, repair
from bc_suite.compare import runs
from bc_suite.files import StrPath, claimed, refuse_overwrite, settled, staged
from bc_suite.findings import EXIT_INCOMPATIBLE, EXIT_OK, BcSuiteError, Finding, errors, make
from bc_suite.golden import snapshot, store
from bc_suite.golden.record import Golden
from bc_suite.readers import lacks
from bc_suite.readers.observation import Observation, WorkerDied
from bc_suite.readers.reader import Reader, loader_note
from bc_suite.readers.replay import replay
from bc_suite.readers.workers import Worker
from bc_suite.steps import seeds
from bc_suite.steps.trial import comparison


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


@dataclass(frozen=True, kw_only=True)
class UpgradeOptions:
    """What an upgrade can be asked to do differently. Each field is named after its option."""

    written_by: str | None = None
    device: str | None = None
    force: bool = False


class _Unverified(Exception):
    """Leaves the staging block, so that the new file is discarded."""


def _code_diff(repaired: Repaired) -> str:
    return "\n".join(
        line
        for name, after in repaired.after.items()
        for line in linediff.unified(repaired.before[name].splitlines(), after.splitlines(), (name, name), context=1)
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
    if lack := lacks.in_replay(seen):
        step = lack.finding("Use --device cpu, or a machine with that device.").next_step
        raise BcSuiteError(f"nothing was written: it {lack.message}", id=lack.id, next_step=step)
    findings = list(runs.load(golden, seen))
    if golden:
        compare = comparison(golden, worker.torch.build)
        findings += runs.calls(golden, seen, compare)
        findings += seeds.explain(worker, path, golden, findings, compare)
    return findings, seen


def _planned(source: Path, archive: Archive, options: UpgradeOptions) -> tuple[Golden | None, Repaired, UpgradeReport]:
    archive.verify()
    golden = _golden(source)
    try:
        repaired = repair(
            archive,
            meaning=golden.torch if golden else None,
            written_by=options.written_by and releases.resolve(options.written_by),
            to_cpu=options.device == "cpu",
        )
    except RecursionError:
        raise BcSuiteError("the code is nested too deeply to rewrite", id="limit-exceeded") from None
    if golden and options.device == "cpu":
        golden = golden.with_tensors(lambda t: t if t.device == "meta" else structs.replace(t, device="cpu"))
    report = UpgradeReport(
        str(source), None, None, False, repaired.repairs, repaired.dropped, repaired.left, _code_diff(repaired)
    )
    return golden, repaired, report


def dry_run(source: Path, options: UpgradeOptions) -> UpgradeReport:
    """The repairs and their code diff. Nothing is written or loaded."""
    with Archive.open(source) as archive:
        _, _, report = _planned(source, archive, options)
    return report


def upgrade(reader: Reader, source: Path, output: Path, options: UpgradeOptions) -> UpgradeReport:
    target = settled(output)
    if target.is_dir():
        raise BcSuiteError(f"{target} is a folder", next_step="Give -o the new file's name.")
    with Archive.open(source) as archive, claimed(target), claimed(store.golden_path(target)):
        _check_target(source, target, reader.settings.files, options.force)
        golden, repaired, report = _planned(source, archive, options)
        reader.worker.stop()  # An earlier archive may have left its mark on it.
        try:
            with staged(target) as partial:
                _write(archive, repaired, source, partial)
                problems, seen = _verify(reader.worker, partial, golden)
                if errors(problems) or seen is None:
                    raise _Unverified
                if golden:
                    # Before the archive, which a check would pass if it stood there without them.
                    remark = "" if seen.graph else "No graph."
                    graph = snapshot.GraphSnapshot(
                        reader.build.release, reader.build.operator_version, seen.graph, remark
                    )
                    store.save(target, structs.replace(golden, sha256=store.sha256(partial), writer=None), graph.text())
        except _Unverified:
            return replace(report, torch=reader.build.version, findings=[*repaired.left, *problems])
    verified = golden is not None and not golden.needs_accelerator
    # What can't be repaired is no error once a golden shows that it doesn't matter here.
    findings = [replace(each, severity="warning", next_step=None) if verified else each for each in repaired.left]
    if not golden and store.golden_path(target).exists():
        findings.append(make("stale-golden", f"{store.golden_path(target)} belongs to the file that was replaced"))
    findings += loader_note(reader.build)
    return replace(report, output=str(target), torch=reader.build.version, verified=verified, findings=findings)
