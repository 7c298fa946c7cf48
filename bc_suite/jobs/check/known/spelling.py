"""Entries whose `cases` name nothing, and so would never apply, nor ever be stale."""

import difflib
from collections.abc import Collection
from pathlib import Path

from bc_suite.findings import BcSuiteError, Finding, make
from bc_suite.golden.corpus import Corpus, bundled
from bc_suite.jobs.check.subjects import Fixture, Subject
from bc_suite.known_breaks import KnownBreaks, names_any

_LIKENESS = 0.85


def refuse_misspelt_cases(subjects: list[Subject], own: KnownBreaks, of_corpora: list[KnownBreaks]) -> None:
    """Raises BcSuiteError. The user's `own` file may also name files of theirs that this run leaves out."""
    corpora = {subject.corpus.folder: subject.corpus for subject in subjects if isinstance(subject, Fixture)}
    if not corpora:
        return
    if bundled() not in corpora:
        corpora[bundled()] = Corpus.open()  # A part of it may have been copied, with all its entries.
    names: set[str] = set()
    for corpus in corpora.values():
        for case, entry in corpus.index.cases.items():
            names.update((case, *entry.fixtures))

    for file in of_corpora:
        for case in _unmatched(file, names):
            raise _refusal(file, case, names)
    file_names = {name for subject in subjects if not isinstance(subject, Fixture) for name in subject.known_as}
    for case in _unmatched(own, names | file_names):
        could_be_a_file = "*" in case or Path(case).suffix
        if not could_be_a_file or _nearest(case, names):
            raise _refusal(own, case, names)


def misspelt_files(failed: list[Subject], subjects: list[Subject], own: KnownBreaks) -> list[Finding]:
    """Names that no archive of the run has, and that nearly name a user's file which fails."""
    failed_names = {name for subject in failed if not isinstance(subject, Fixture) for name in subject.known_as}
    if not failed_names:
        return []
    findings = []
    for case in _unmatched(own, {name for subject in subjects for name in subject.known_as}):
        meant = _nearest(case, failed_names)
        if meant:
            message = f"a known break in {own.path} is for {case}, which is not among these files. Is it {meant}?"
            findings.append(make("stale-known-break", message, next_step="Correct the name."))
    return findings


def _unmatched(file: KnownBreaks, names: Collection[str]) -> list[str]:
    cases = dict.fromkeys(case for entry in file.breaks for case in entry.cases)
    return [case for case in cases if not names_any(case, names)]


def _nearest(case: str, names: Collection[str]) -> str | None:
    # Only a path is like a path: a user's `zeros.pt` is no slip for a fixture.
    alike = [name for name in names if ("/" in name) == ("/" in case)]
    matches = difflib.get_close_matches(case, alike, n=1, cutoff=_LIKENESS)
    return matches[0] if matches else None


def _refusal(file: KnownBreaks, case: str, names: Collection[str]) -> BcSuiteError:
    meant = _nearest(case, names)
    step = f"Did you mean {meant}? If not, remove it." if meant else "Correct the name, or remove it."
    message = f"the known-breaks file {file.path} cannot be used: the corpus has no case {case}"
    return BcSuiteError(message, next_step=step)
