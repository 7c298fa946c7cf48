"""`gate`: which stored calls does a schema change break? The real loader is asked."""

import os
import shlex
import sys
from collections.abc import Iterator
from contextlib import ExitStack
from dataclasses import dataclass, replace
from pathlib import Path

from bc_suite import releases
from bc_suite.files import StrPath, refuse_overwrite, write_files
from bc_suite.findings import EXIT_INCOMPATIBLE, EXIT_OK, BcSuiteError, Finding, Progress, Step, count, errors, quiet
from bc_suite.golden.corpus import Corpus, bundled
from bc_suite.jobs.gate import candidates, fields
from bc_suite.jobs.gate.affected import Affected
from bc_suite.jobs.gate.schema_changes import SchemaJudge, Trial, load
from bc_suite.known_breaks import KnownBreaks, excuse
from bc_suite.readers.reader import open_torch
from bc_suite.readers.settings import RunSettings
from bc_suite.readers.workers import Worker
from bc_suite.schemas import difference, snapshots, witnesses
from bc_suite.schemas.live import take
from bc_suite.schemas.loader import SCRATCH_SINCE, Loader
from bc_suite.schemas.schema import Schema
from bc_suite.schemas.snapshots import Snapshot

_SEVERITIES = ("error", "warning", "note")


@dataclass(frozen=True)
class GateReport:
    """`compared` counts the baseline's schemas in scope, and `changed` those that the candidate lacks as they were."""

    torch: str
    baseline: str
    candidate: str
    compared: int
    changed: int
    findings: list[Finding]

    @property
    def exit_code(self) -> int:
        return EXIT_INCOMPATIBLE if errors(self.findings) else EXIT_OK


def gate(
    *,
    baseline: str | None = None,
    settings: RunSettings | None = None,
    schemas: StrPath | None = None,
    add_field: str | None = None,
    all_ops: bool = False,
    witness_dir: StrPath | None = None,
    known_breaks: StrPath | None = None,
    corpus: StrPath | None = None,
    progress: Progress = quiet,
) -> GateReport:
    if schemas is not None and add_field is not None:
        raise BcSuiteError("--schemas and --add-field both describe the candidate; give only one")
    with ExitStack() as stack:
        live = stack.enter_context(open_torch(settings, progress))
        worker = stack.enter_context(Worker(live))
        stored = Corpus.open(Path(corpus) if corpus else None)
        accepted = KnownBreaks.of(stored) + (KnownBreaks.load(Path(known_breaks)) if known_breaks else KnownBreaks())
        before = snapshots.baseline(baseline, stored)
        old = before.parsed()
        typed: dict[Schema, str] | None = None
        if schemas is not None:
            typed = candidates.from_file(Path(schemas), before, stored)
        elif add_field is not None:
            typed = candidates.with_field(add_field, old)
        new = take(worker, with_yaml=False).parsed() if typed is None else list(typed)

        scope = [schema for schema in old if all_ops or schema.takes_options]
        if not scope:
            raise BcSuiteError(
                "the baseline has no TensorOptions operator", next_step="Use --all-ops to compare every schema."
            )
        changes = [change for change in difference.changes(old, new) if all_ops or change.old.takes_options]
        added = [schema for schema in difference.additions(old, new) if all_ops or schema.takes_options]
        findings: list[Finding] = []
        if changes or added:
            scratch = (
                worker if releases.minor(live.build.version) >= SCRATCH_SINCE else _scratch_worker(stack, progress)
            )
            if typed is not None:
                candidates.validate(scratch, {schema: typed[schema] for schema in added})
            judge = _judge(before, old, changes, added, worker if typed is None else None, scratch)
            trials = []
            for done, change in enumerate(changes, 1):
                trials.append(judge.trial(change))
                progress(Step("witnesses", done, len(changes)))
            kept: dict[Path, bytes] = {}
            findings += _with_proof(trials, judge, stored, Path(witness_dir) if witness_dir else None, kept)
            _keep(kept, [path for path in (baseline, schemas, known_breaks) if path], stored)
            command = _cover_command(live.python if typed is None else None, stored, baseline)
            findings += fields.judge(changes, stored, command, trial_only=add_field is not None)
            findings += _forward(added, judge, live.build.release)
        for name in {schema.full_name for schema in scope}:
            if entries := [
                e for e in accepted.operators if e.name == name and releases.within(live.build.version, e.readers)
            ]:
                findings = [f for f in findings if f.operator != name] + excuse(
                    [f for f in findings if f.operator == name], entries
                )
        findings.sort(key=lambda finding: (_SEVERITIES.index(finding.severity), finding.id, finding.operator or ""))
        candidate = (
            f"torch {live.build.release}" if typed is None else str(schemas or f"the baseline with `{add_field}`")
        )
        return GateReport(
            live.build.version, before.release or str(baseline), candidate, len(scope), len(changes), findings
        )


def _scratch_worker(stack: ExitStack, progress: Progress) -> Worker:
    """An old torch has no scratch namespaces, so the running one lends its own."""
    torch = stack.enter_context(open_torch())
    if releases.minor(torch.build.version) < SCRATCH_SINCE:
        torch = stack.enter_context(open_torch(RunSettings(torch=releases.REFERENCE), progress))
    return stack.enter_context(Worker(torch))


def _judge(
    before: Snapshot,
    old: list[Schema],
    changes: list[difference.Change],
    added: list[Schema],
    live: Worker | None,
    scratch: Worker,
) -> SchemaJudge:
    def newest_format(worker: Worker) -> int:
        return witnesses.format_version(worker.torch.build.version, worker.torch.build.operator_version)

    release = before.release or releases.REFERENCE
    version = witnesses.format_version(release, before.operator_version)
    touched = {change.old.operator for change in changes} | {schema.operator for schema in added}
    control = Loader(scratch, min(version, newest_format(scratch)), "bc_baseline")
    control.register(schema for schema in old if schema.operator in touched)
    candidate = Loader(live or scratch, min(version, newest_format(live or scratch)), None if live else "bc_candidate")
    if not live:
        candidate.register(dict.fromkeys(schema for change in changes for schema in change.overloads))
    return SchemaJudge(release, control, candidate, candidate.worker.torch.build.upgraders)


def _keep(archives: dict[Path, bytes], inputs: list[StrPath], corpus: Corpus) -> None:
    names = {path.name for path in archives}
    fixtures = [corpus.folder / name for entry in corpus.index.cases.values() for name in entry.fixtures]
    refuse_overwrite(archives, inputs + [path for path in fixtures if path.name in names])
    write_files(archives)


def _with_proof(
    trials: list[Trial], judge: SchemaJudge, corpus: Corpus, folder: Path | None, kept: dict[Path, bytes]
) -> Iterator[Finding]:
    affected = Affected(corpus)
    for number, trial in enumerate(trials):
        proof = ""
        if trial.rejected:
            names = affected.by(trial)
            proof = f"\nstored fixtures with such a call: {len(names)}" + "".join(f"\n  {name}" for name in names)
            for index, witness in enumerate(trial.rejected if folder else (), 1):
                name = trial.change.old.full_name.partition("::")[2]
                unique = sum(each.change.old.full_name == trial.change.old.full_name for each in trials) == 1
                path = Path(folder or "", f"{name}{'' if unique else f'-{number}'}-{index}.pt")
                # Kept with the real operator's name, so that a build with the change can be asked too.
                kept[path] = judge.candidate.archive(witness, scratch=False)
                proof = (f"\nwitness: {path}" if index == 1 else "") + proof
        for finding in trial.findings:
            yield (
                replace(finding, detail=f"{finding.detail}{proof}")
                if finding.id in ("call-rejected", "operator-removed")
                else finding
            )
    whole = [trial for trial in trials if trial.accepted and not trial.rejected]
    if whole:
        message = (
            f"calls as torch {judge.release} saved them are still accepted: "
            f"{count(sum(t.accepted for t in whole), 'witness')} of {count(len(whole), 'changed schema')} load"
        )
        yield Finding("calls-accepted", "note", message, operator=whole[0].change.old.full_name)


def _forward(added: list[Schema], judge: SchemaJudge, release: str) -> Iterator[Finding]:
    """Whether archives saved by the candidate load in the baseline."""
    refused = []
    for schema in added:
        try:
            witness = witnesses.witnesses(schema, release)[0]
        except witnesses.Unbuildable:
            continue
        if reason := load(judge.control, witness)[0]:
            refused.append((witness, reason))
    if refused:
        witness, reason = refused[0]
        schemas = count(len(refused), "new or changed schema")
        message = f"new archives that use {schemas} in full won't load in torch {judge.release}"
        yield Finding(
            "baseline-cannot-load",
            "note",
            message,
            detail=f"call:   {witness.call()}\nloader: {reason}",
            operator=witness.schema.full_name,
        )


def _cover_command(python: str | None, corpus: Corpus, baseline: str | None) -> str:
    command = [sys.executable, "-m", "generators", "--cover", "--python", python or "BUILD/bin/python"]
    command += ["--corpus", os.path.abspath(corpus.folder)] if corpus.folder != bundled() else []
    command += ["--baseline", os.path.abspath(baseline) if os.path.exists(baseline) else baseline] if baseline else []
    lead = "In" if python else "Once a build of torch has the field, in"
    return f"{lead} a checkout of bc-suite, make its twins and update the baseline with: {shlex.join(command)}"
