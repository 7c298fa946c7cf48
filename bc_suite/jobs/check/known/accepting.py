"""What would accept a run's failures: the entries to add, and the command that freezes their results."""

import os
import shlex
from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from bc_suite import releases
from bc_suite.files import StrPath
from bc_suite.findings.catalogue import KINDS
from bc_suite.jobs.check.locating import torch_flags
from bc_suite.jobs.check.options import CheckOptions
from bc_suite.jobs.check.subjects import Fixture, Subject
from bc_suite.known_breaks import FILE_NAME, FORMAT, PLACEHOLDER, as_toml
from bc_suite.readers.settings import RunSettings

# Each has a remedy of its own.
_NEVER_MEANT = ("stale-known-break", "graph-changed")


class Selection(NamedTuple):
    """What a run was asked to check."""

    paths: list[StrPath]
    keyword: str | None


@dataclass(frozen=True)
class Acceptance:
    """The `entries` to add to the known-breaks `file`, if any are lacking, and the `command` to run after that."""

    file: str
    entries: str
    command: str


def can_be_declared(id: str) -> bool:
    kind = KINDS.get(id)
    # An id that the catalogue lacks is a known change in torch.
    return kind is None or (kind.about_torch and kind.verdict == "fail" and id not in _NEVER_MEANT)


def acceptance(
    failed: list[tuple[Subject, list[str]]],
    reader: str,
    selection: Selection,
    settings: RunSettings,
    options: CheckOptions,
) -> Acceptance:
    """`failed` has each archive with the ids that no entry names yet."""
    own_file = options.known_breaks.path
    file = own_file or _corpus_file([subject for subject, _ in failed])
    if file is None:
        file = own_file = Path(FILE_NAME)
    entries = _entries(failed, reader)
    if entries and not file.exists():
        entries = f"format = {FORMAT}\n\n{entries}"

    paths, keyword = selection
    words = ["bc-suite", "check", *map(str, paths), *torch_flags(settings)]
    flags = {"-k": keyword, "--device": settings.device, "--engine": settings.engine, "--known-breaks": own_file}
    for name, number in options.tolerance.stated.items() if options.tolerance else ():
        flags[f"--{name.replace('_', '-')}"] = f"{number:g}"
    for flag, value in flags.items():
        if value:
            words += [flag, os.fspath(value)]
    return Acceptance(_short(file), entries, shlex.join([*words, "--freeze-results"]))


def _corpus_file(subjects: list[Subject]) -> Path | None:
    """That of the one corpus which has them all, unless it was installed with the package."""
    folders = {subject.corpus.folder if isinstance(subject, Fixture) else None for subject in subjects}
    folder = folders.pop()
    if folder is None or folders or folder.is_relative_to(Path(releases.__file__).parent):
        return None
    return folder / FILE_NAME


def _short(path: Path) -> str:
    return os.fspath(path.relative_to(Path.cwd()) if path.is_relative_to(Path.cwd()) else path)


def _entries(failed: list[tuple[Subject, list[str]]], reader: str) -> str:
    """One for all the archives that have the same errors."""
    subjects_of = defaultdict(list)
    for subject, ids in failed:
        if ids:
            subjects_of[tuple(sorted(ids))].append(subject)
    readers = f">={releases.show(releases.minor(reader))}"
    entries = []
    for finding_ids, subjects in sorted(subjects_of.items()):
        keys = f'cases = {as_toml(_cases(subjects), always_list=True)}\nreaders = "{readers}"'
        entries.append(f'[[break]]\n{keys}\nfinding = {as_toml(finding_ids)}\nreason = "{PLACEHOLDER}"\n')
    return "\n".join(entries)


def _cases(subjects: list[Subject]) -> list[str]:
    """A case is named as a whole only if all its fixtures are among them: on any other, the entry would be stale."""
    names = {subject.name for subject in subjects}
    cases = []
    for subject in subjects:
        if isinstance(subject, Fixture) and names.issuperset(subject.corpus.index.cases[subject.case].fixtures):
            cases.append(subject.case)
        else:
            cases.append(subject.name)
    return list(dict.fromkeys(cases))
