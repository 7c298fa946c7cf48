"""`gate`: which stored calls does a schema change break? The real loader and lite interpreter are asked."""

import os
import shlex
import sys
from pathlib import Path

from bc_suite import releases
from bc_suite.golden.corpus import Corpus, bundled
from bc_suite.jobs.gate import fields, panel, scope, waivers
from bc_suite.jobs.gate.comparison import compare
from bc_suite.jobs.gate.evidence import Evidence
from bc_suite.jobs.gate.options import GateOptions, GateReport
from bc_suite.jobs.gate.trial import public_first
from bc_suite.known_breaks import KnownBreaks
from bc_suite.readers.reader import Reader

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
        findings += panel.judge(reader, comparison, evidence, forward=options.forward)
        evidence.write([*options.files, *reader.settings.files])
        command = _cover_command(None if comparison.described else python, corpus, options.baseline)
        findings += fields.judge(comparison.changes, corpus, command, options)
    if entries := [entry for entry in known.operators if releases.within(reader.build.version, entry.readers)]:
        findings = waivers.Waivers(entries, comparison, options.forward).apply(findings)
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


def _cover_command(python: str | None, corpus: Corpus, baseline: str | None) -> str:
    """`python` is None while no build has the field."""
    command = [sys.executable, "-m", "generators", "--cover", "--python", python or "BUILD/bin/python"]
    if corpus.folder != bundled():
        command += ["--corpus", os.path.abspath(corpus.folder)]
    if baseline:
        command += ["--baseline", os.path.abspath(baseline) if os.path.exists(baseline) else baseline]
    lead = "In" if python else "Once a build of torch has the field, in"
    return f"{lead} a checkout of bc-suite, make its twins and update the baseline with: {shlex.join(command)}"
