"""Finding what to check: a corpus's fixtures by its index, and a user's archives by their content."""

import os
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from pathlib import Path

from bc_suite import releases
from bc_suite.folders import Found
from bc_suite.folders import Search
from bc_suite.keywords import matcher
from bc_suite.findings import BcSuiteError, Finding
from bc_suite.golden import store
from bc_suite.golden.corpus import Corpus, Twin, is_corpus

StrPath = str | os.PathLike[str]


@dataclass(slots=True)
class Subject:
    """One archive to check. `problem` is set when there is nothing to load."""

    name: str
    path: Path
    corpus: Corpus | None = None
    case: str | None = None
    writers: list[str] = field(default_factory=list)
    problem: Finding | None = None

    @property
    def twin(self) -> Twin | None:
        return self.corpus.index.cases[self.case].twin if self.corpus and self.case else None

    @property
    def anchor(self) -> "Subject | None":
        twin = self.twin
        if not (twin and self.corpus and self.case and (name := self.corpus.anchor(self.case, self.name))):
            return None
        return _fixture(self.corpus, twin.of, name)


def _fixture(corpus: Corpus, case: str, name: str) -> Subject:
    return Subject(name, corpus.folder / name, corpus, case, corpus.index.cases[case].fixtures[name])


def _orphan(name: str, path: Path, message: str) -> Subject:
    step = "Restore what is missing, or delete the leftover file."
    return Subject(name, path, problem=Finding("fixture-orphaned", "error", message, next_step=step))


def fixtures(corpus: Corpus) -> list[Subject]:
    found = [_fixture(corpus, case, name) for case, entry in corpus.index.cases.items() for name in entry.fixtures]
    stems = {subject.name.removesuffix(".pt") for subject in found}
    for folder, _, names in os.walk(corpus.folder):
        prefix = Path(folder).relative_to(corpus.folder).as_posix()
        for name in names:
            stem = name.removesuffix(".pt").removesuffix(".ir").removesuffix(store.GOLDEN_SUFFIX)
            relative = f"{prefix}/{name}".removeprefix("./")
            if stem != name and f"{prefix}/{stem}" not in stems:
                found.append(_orphan(relative, corpus.folder / relative, "the corpus index does not list this file"))
    return sorted(found, key=lambda s: (s.case or s.name, releases.order(s.writers[0]) if s.writers else ()))


def _at(path: Path, search: Search) -> Iterator[Subject]:
    whole = Path(os.path.abspath(path))
    for folder in (whole.parent, whole.parent.parent):
        if is_corpus(folder) and (
            inside := [s for s in fixtures(Corpus.open(folder)) if whole in (s.path, s.path.parent)]
        ):
            yield from inside
            return
    for found in search.walk(path) if path.is_dir() else [Found("archive", path)]:
        if found.kind == "corpus":
            yield from fixtures(Corpus.open(found.path))
        elif found.kind == "orphaned golden":
            yield _orphan(str(found.path), found.path, "this golden's archive is missing")
        else:
            yield Subject(str(found.path), found.path)


def select(paths: Iterable[StrPath], keyword: str | None = None, search: Search | None = None) -> list[Subject]:
    """The archives at `paths`, or the bundled corpus if there are none. `search` learns what was ignored."""
    search = search or Search()
    matches, paths = matcher(keyword), [Path(path) for path in paths]
    found = [subject for path in paths for subject in _at(path, search)] if paths else fixtures(Corpus.open())
    chosen = {os.path.abspath(subject.path): subject for subject in found if matches(subject.name)}
    if not found:
        raise BcSuiteError(f"there is no TorchScript archive in {', '.join(map(str, paths))}")
    if not chosen:
        raise BcSuiteError(f"nothing selected: -k {keyword!r} matches none of {len(found):,} archives")
    return list(chosen.values())
