"""One run of the gate: compare the two sides, judge each difference, and apply the known breaks."""

from pathlib import Path

from bc_suite import releases
from bc_suite.findings import Finding
from bc_suite.golden.corpus import Corpus
from bc_suite.jobs.gate import fields, panel, scope, waivers
from bc_suite.jobs.gate.comparison import compare
from bc_suite.jobs.gate.evidence import Evidence
from bc_suite.jobs.gate.next_steps import cover_step
from bc_suite.jobs.gate.options import GateOptions, GateReport
from bc_suite.jobs.gate.ruling import public_first
from bc_suite.known_breaks import KnownBreaks
from bc_suite.readers.reader import Reader

_SEVERITIES = ("error", "warning", "note")


def gate(reader: Reader, options: GateOptions) -> GateReport:
    _ = reader.torch  # It is imported while the files are read.
    corpus = Corpus.open(Path(options.corpus) if options.corpus else None)
    known = KnownBreaks.of(corpus) + KnownBreaks.given(options.known_breaks)
    comparison = compare(reader, options, corpus, whole=options.all_ops or bool(known.operators))

    findings = list(scope.unavailable(list(comparison.unavailable), comparison.candidate))
    findings += scope.without_baseline(comparison.without_baseline, comparison.baseline, reader.settings)
    if comparison.changes or comparison.additions:
        evidence = Evidence(corpus, Path(options.witness_dir) if options.witness_dir else None)
        findings += panel.judge(reader, comparison, evidence, forward=options.forward)
        evidence.write([*options.files, *reader.settings.files])
        findings += fields.judge(comparison, corpus, cover_step(reader, options, corpus), options)

    entries = [entry for entry in known.operators if releases.within(reader.build.version, entry.readers)]
    if entries:
        findings = waivers.Waivers(entries, comparison, options.forward).apply(findings)
    findings.sort(key=_gravest_first)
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


def _gravest_first(finding: Finding) -> tuple[int, str, tuple[bool, str]]:
    return _SEVERITIES.index(finding.severity), finding.id, public_first(finding.operator)
