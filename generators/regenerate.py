"""The two jobs: regenerating a corpus, and covering a field that a new torch has added."""

from pathlib import Path

from bc_suite import releases
from bc_suite.archive.read import LEGACY
from bc_suite.findings import BcSuiteError, Finding, Progress, Step, errors
from bc_suite.golden.corpus import Corpus
from bc_suite.jobs.gate import GateOptions, gate
from bc_suite.keywords import matcher
from bc_suite.readers.reader import Reader
from bc_suite.readers.settings import RunSettings
from bc_suite.schemas import snapshots
from bc_suite.schemas.live import take
from generators import catalogue
from generators.catalogue import overloads
from generators.freezer import LAST_LEGACY_READER, RECORDERS, Freezer


def _freeze_schemas(freezer: Freezer, release: str) -> None:
    folder = freezer.corpus.folder
    live, path = take(freezer.torches.recorder(release).first), snapshots.path_of(release, folder)
    if path.exists():
        frozen = snapshots.read(path)
        # Other operators come and go with the build, such as those for CUDA or distributed work.
        if set(frozen.options()) != set(live.options()):
            freezer.problems.append(
                Finding("fixture-changed", "error", f"torch {release}'s TensorOptions schemas differ from {path}")
            )
        return
    older = [each for each in snapshots.stored(folder) if releases.order(each) <= releases.order(release)]
    whole = not older or release == releases.REFERENCE
    snapshots.write(path, live, None if whole else snapshots.read(snapshots.path_of(older[-1], folder)))


def regenerate(
    freezer: Freezer, wanted: list[str], keyword: str | None, replace: list[str], progress: Progress
) -> None:
    corpus, own, matches = freezer.corpus, freezer.torches.own, matcher(keyword)
    wanted = sorted(wanted or [own], key=releases.order)
    cases = [case for case in catalogue.cases(snapshots.baseline(None, corpus).options()) if matches(case.name)]
    rewrites: dict[str, list[str]] = {}
    for name in replace:
        if name not in corpus.index.cases:
            raise BcSuiteError(f"the corpus has no case {name!r} to replace")
        entry = corpus.index.cases[name]
        rewrites[name] = [
            each for writers in (*entry.fixtures.values(), *entry.inexpressible.values()) for each in writers
        ]
        freezer.forget(name)
    if replace:
        cases = [case for case in cases if case.name in replace]
        wanted = sorted({*wanted, *(each for writers in rewrites.values() for each in writers)}, key=releases.order)
    crafted = [case for case in cases if case.how == "craft"]
    for done, case in enumerate(crafted, 1):
        recorders = [*RECORDERS[:3], LAST_LEGACY_READER] if case.container == LEGACY else [*RECORDERS, own]
        freezer.craft(case, wanted, list(dict.fromkeys(recorders)))
        progress(Step("crafted", done, len(crafted)))
    written = [case for case in cases if case.how != "craft"]
    for release in wanted:
        _freeze_schemas(freezer, release)
        for done, case in enumerate(written, 1):
            freezer.write(case, release)
            progress(Step(f"torch {release}", done, len(written)))
        corpus.save()
        if release != releases.REFERENCE:
            freezer.torches.close(release)


def cover(freezer: Freezer, baseline: str | None, progress: Progress) -> None:
    """Freezes twins for each field and operator that the corpus lacks, then makes this torch the baseline."""
    corpus: Corpus = freezer.corpus
    own = freezer.torches.own
    worker = freezer.torches.recorder(own).first
    live = take(worker)
    cases = [
        case for schema in live.options() for case in overloads.twins(schema) if case.name not in corpus.index.cases
    ]
    for done, case in enumerate(cases, 1):
        freezer.craft(case, [own], [own])
        progress(Step("twins", done, len(cases)))
    corpus.save()
    with Reader(RunSettings(python=worker.torch.python)) as reader:
        report = gate(reader, GateOptions(baseline=baseline, corpus=corpus.folder))
    if broken := errors(report.findings):
        # Moving the baseline now would hide them for good.
        freezer.problems += [
            *broken,
            Finding("baseline-kept", "error", "the gate still fails, so the baseline was not updated"),
        ]
    elif (
        baseline
        and Path(baseline).is_file()
        and Path(baseline).parent.resolve() != (corpus.folder / snapshots.FOLDER).resolve()
    ):
        snapshots.write(Path(baseline), live)
    else:
        _freeze_schemas(freezer, own)
        corpus.index.baseline = own
