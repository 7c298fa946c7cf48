"""Upgrading the whole corpus, which is tried under more than one torch."""

from bc_suite import releases
from bc_suite.archive import write
from bc_suite.archive.read import Archive
from bc_suite.changes import known
from bc_suite.changes.repair import repair
from bc_suite.compare import runs
from bc_suite.findings import errors
from bc_suite.golden import store
from bc_suite.known_breaks import KnownBreaks
from bc_suite.readers.workers import Worker
from bc_suite.steps.trial import Trial

# docs/upgrading.md says why for each.
UNREPAIRABLE = {"tie-order", "random-stream"}
PARTLY_REPAIRED = ("operators", "paths", "mobile", "builtins", "promises")


def still_differing(torch, corpus, *, operators=False):
    """The findings on each fixture that needs an upgrade, or is changed by one, and then differs from its golden.

    Not every break in those groups has a repair. Unless a change names one as its proof, it shows only
    that an upgrade does no harm.
    """
    found, reader = {}, torch.build.version
    breaks = KnownBreaks.of(corpus)
    proofs = {case for change in known.changes() for case in change.cases}
    with Worker(torch) as worker:
        for case, entry in corpus.index.cases.items():
            if entry.group in ("operators", "paths") and not operators and case not in proofs:
                continue
            for name, writers in entry.fixtures.items():
                declared = {each.label for each in breaks.covering([case], None, writers, reader)}
                if declared & UNREPAIRABLE or releases.order(writers[0]) > releases.order(reader):
                    continue
                if declared and entry.group in PARTLY_REPAIRED and case not in proofs:
                    continue
                golden = store.load(corpus.folder / name)
                with Archive.open(corpus.folder / name) as archive, torch.scratch_file() as path:
                    repaired = repair(archive, meaning=golden.torch, gradients=golden.has_gradients)
                    if not repaired.repairs and not declared:
                        continue  # It is copied byte for byte.
                    path.write_bytes(write.to_bytes("model", repaired.records))
                    trial = Trial(worker, path, golden)
                    seen = trial.observe()
                findings = [*runs.load(golden, seen), *runs.as_findings(trial.differences(seen))]
                if errors(findings):
                    found[name] = [finding.message for finding in findings]
    return found
