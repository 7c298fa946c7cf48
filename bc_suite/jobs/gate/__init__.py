"""`gate`: which stored calls does a schema change break? The real loader and lite interpreter are asked."""

import os
import shlex
import sys
from collections.abc import Iterator
from contextlib import ExitStack
from pathlib import Path

from bc_suite import releases
from bc_suite.findings import Finding, Step, count
from bc_suite.golden.corpus import Corpus, bundled
from bc_suite.jobs.gate import candidates, fields, scope, waivers
from bc_suite.jobs.gate.bytecode import BytecodeJudge
from bc_suite.jobs.gate.comparison import SchemaComparison, compare
from bc_suite.jobs.gate.defaults import DefaultsJudge
from bc_suite.jobs.gate.evidence import Evidence
from bc_suite.jobs.gate.forward import ForwardJudge
from bc_suite.jobs.gate.judge import SchemaJudge, is_never_saved
from bc_suite.jobs.gate.loader import Loader, ScratchLoader
from bc_suite.jobs.gate.options import GateOptions, GateReport
from bc_suite.jobs.gate.scratch import SCRATCH_SINCE
from bc_suite.jobs.gate.source import SourceJudge
from bc_suite.jobs.gate.trial import SchemaTrial, about, public_first
from bc_suite.known_breaks import KnownBreaks, OperatorBreak
from bc_suite.readers.reader import Reader
from bc_suite.readers.settings import RunSettings
from bc_suite.readers.workers import Worker
from bc_suite.schemas import difference, snapshots, witnesses

__all__ = ["GateOptions", "GateReport", "gate"]

_SEVERITIES = ("error", "warning", "note")


def gate(reader: Reader, options: GateOptions) -> GateReport:
    python = reader.torch.python  # Starts torch, which is imported while the files are read.
    corpus = Corpus.open(Path(options.corpus) if options.corpus else None)
    known = KnownBreaks.of(corpus) + KnownBreaks.given(options.known_breaks)
    comparison = compare(reader, options, corpus, whole=options.all_ops or bool(known.operators))
    findings = list(scope.unavailable(list(comparison.unavailable), comparison.candidate))
    if comparison.changes or comparison.additions:
        evidence = Evidence(corpus, Path(options.witness_dir) if options.witness_dir else None)
        findings += _judge(reader, options, comparison, evidence)
        evidence.write([*options.files, *reader.settings.files])
        command = _cover_command(None if comparison.described else python, corpus, options.baseline)
        findings += fields.judge(comparison.changes, corpus, command, options)
    if entries := [entry for entry in known.operators if releases.within(reader.build.version, entry.readers)]:
        findings = _waivers(entries, comparison, options).apply(findings)
    findings.sort(key=lambda finding: (_SEVERITIES.index(finding.severity), finding.id, public_first(finding.operator)))
    return GateReport(
        torch=reader.build.version,
        baseline=comparison.baseline.label,
        candidate=comparison.candidate.label,
        compared=len(comparison.compared),
        changed=len(comparison.changes),
        findings=findings,
        not_compared=comparison.not_compared,
        waivers=waivers.accepting(findings),
    )


def _scratch_worker(reader: Reader, stack: ExitStack) -> Worker:
    """A fresh worker of a torch with scratch namespaces: the chosen one, the running one or the reference."""
    for settings in (RunSettings(python=sys.executable), RunSettings(torch=releases.REFERENCE)):
        if releases.minor(reader.build.version) < SCRATCH_SINCE:
            reader = stack.enter_context(Reader(settings, reader.progress))
    return stack.enter_context(Worker(reader.torch))


def _schema_judge(reader: Reader, scratch: Worker, comparison: SchemaComparison, evidence: Evidence) -> SchemaJudge:
    release = comparison.baseline.release
    version = witnesses.format_version(release, comparison.snapshot.operator_version)
    baseline = difference.by_operator(comparison.baseline.schemas)
    changed = [change for change in comparison.changes if not change.old.is_method]
    touched = [change.old for change in changed] + [each for each in comparison.additions if not each.is_method]
    olds = [old for schema in touched for old in baseline.get(schema.operator, [])]
    control = ScratchLoader(scratch, version, "bc_baseline", olds)
    candidate = Loader(reader.worker, version)
    if comparison.described:
        news = [schema for change in changed for schema in change.overloads]
        candidate = ScratchLoader(scratch, version, "bc_candidate", news)
    return SchemaJudge(
        baseline=baseline,
        oldest=min(releases.minor(release), releases.minor(comparison.candidate.release)),
        worker=scratch,
        source=SourceJudge(release, control, candidate, evidence),
        bytecode=BytecodeJudge(scratch, release, evidence),
        defaults=DefaultsJudge(reader.worker, release),
    )


def _judge(reader: Reader, options: GateOptions, comparison: SchemaComparison, evidence: Evidence) -> list[Finding]:
    release = comparison.baseline.release
    total = len(comparison.changes) + len(comparison.additions)
    with ExitStack() as stack:
        scratch = _scratch_worker(reader, stack)
        if comparison.described:
            candidates.validate(scratch, comparison.described, comparison.additions)
        judge = _schema_judge(reader, scratch, comparison, evidence)
        trials = []
        for done, change in enumerate(comparison.changes, 1):
            trials.append(judge.judge(change))
            reader.progress(Step("witnesses", done, total))
        findings = [finding for trial in trials for finding in trial.findings]
        findings += _acceptance(trials, release)

        writer = comparison.candidate.release
        forward = ForwardJudge(
            judge.baseline, judge.source.control, release, writer, "error" if options.forward else "note"
        )
        for done, schema in enumerate(comparison.additions, len(trials) + 1):
            if not is_never_saved(schema) and (finding := forward.judge(schema)):
                findings.append(finding)
            reader.progress(Step("witnesses", done, total))
    return findings


def _acceptance(trials: list[SchemaTrial], release: str) -> Iterator[Finding]:
    whole = [trial for trial in trials if trial.accepted and not trial.rejected]
    if whole:
        loaded = count(sum(trial.accepted for trial in whole), "witness")
        message = (
            f"source as torch {release} saved it is still accepted: "
            f"{loaded} of {count(len(whole), 'changed schema')} load"
        )
        first = min((trial.change.old.full_name for trial in whole), key=public_first)
        yield about(first, "calls-accepted", message)


def _waivers(entries: list[OperatorBreak], comparison: SchemaComparison, options: GateOptions) -> waivers.Waivers:
    def is_covered(name: str) -> bool:
        """A namespace that no torch has had is a typo. Of another, a side that does not list it can say nothing."""
        namespace = name.partition("::")[0]
        if namespace not in snapshots.namespaces():
            return True
        is_method = any(schema.is_method for schema in snapshots.through_time(name.partition(".")[0]))
        return comparison.is_shared(scope.CLASSES if is_method else f"{namespace}::")

    return waivers.Waivers(
        entries,
        compared={schema.full_name for schema in comparison.compared + comparison.additions},
        existing={schema.full_name for schema in comparison.baseline.schemas + comparison.candidate.schemas},
        is_covered=is_covered,
        forward=options.forward,
    )


def _cover_command(python: str | None, corpus: Corpus, baseline: str | None) -> str:
    """`python` is None while no build has the field."""
    command = [sys.executable, "-m", "generators", "--cover", "--python", python or "BUILD/bin/python"]
    if corpus.folder != bundled():
        command += ["--corpus", os.path.abspath(corpus.folder)]
    if baseline:
        command += ["--baseline", os.path.abspath(baseline) if os.path.exists(baseline) else baseline]
    lead = "In" if python else "Once a build of torch has the field, in"
    return f"{lead} a checkout of bc-suite, make its twins and update the baseline with: {shlex.join(command)}"
