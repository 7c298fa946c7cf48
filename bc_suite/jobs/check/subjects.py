"""Finding what to check: a corpus's fixtures by its index, and a user's archives by their content."""

import os
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from pathlib import Path, PurePath

from bc_suite import releases
from bc_suite.files import StrPath
from bc_suite.findings import BcSuiteError
from bc_suite.folders import Search
from bc_suite.golden import store
from bc_suite.golden.corpus import Corpus, Twin, is_corpus
from bc_suite.golden.names import file_or_fixture
from bc_suite.jobs.check import listed_models
from bc_suite.keywords import matcher


@dataclass(slots=True)
class Subject:
    """Something to check. `writers` are the releases that write it, which only a corpus knows."""

    name: str
    path: Path
    writers: list[str] = field(default_factory=list, kw_only=True)

    @property
    def known_as(self) -> list[str]:
        """The names by which a known break may mean it."""
        parts = PurePath(self.path.absolute()).parts
        trailing_paths = ["/".join(parts[start:]) for start in range(1, len(parts))]
        return [self.name, self.path.stem, *trailing_paths]


@dataclass(slots=True)
class UserFile(Subject):
    """An archive outside any corpus."""


@dataclass(slots=True)
class Orphan(Subject):
    """A file whose archive, or whose entry in the index, is missing; or an archive that a manifest lists in vain."""

    problem: str
    finding_id: str = "fixture-orphaned"


@dataclass(slots=True)
class Fixture(Subject):
    """A corpus's archive of one case."""

    corpus: Corpus
    case: str

    @classmethod
    def of(cls, corpus: Corpus, case: str, name: str) -> "Fixture":
        return cls(name, corpus.folder / name, corpus, case, writers=corpus.index.cases[case].fixtures[name])

    @property
    def known_as(self) -> list[str]:
        return [self.case, self.name]

    @property
    def group(self) -> str:
        return self.corpus.index.cases[self.case].group

    @property
    def twin(self) -> Twin | None:
        return self.corpus.index.cases[self.case].twin

    @property
    def anchor(self) -> "Fixture | None":
        """The fixture of its twin case that it is compared with."""
        name = self.corpus.anchor(self.case, self.name)
        return Fixture.of(self.corpus, self.twin.of, name) if self.twin and name else None


def _orphans(corpus: Corpus, listed: list[Fixture]) -> Iterator[Orphan]:
    stems = {fixture.name.removesuffix(".pt") for fixture in listed}
    for folder, _, names in os.walk(corpus.folder):
        prefix = Path(folder).relative_to(corpus.folder).as_posix()
        for name in names:
            stem = name.removesuffix(".pt").removesuffix(".ir").removesuffix(store.GOLDEN_SUFFIX)
            if (stem != name or name.endswith(".ptl")) and f"{prefix}/{stem}" not in stems:
                relative = f"{prefix}/{name}".removeprefix("./")
                yield Orphan(relative, corpus.folder / relative, "the corpus index does not list this file")


def _order(subject: Subject) -> tuple[str, tuple[int, ...]]:
    if isinstance(subject, Fixture):
        return subject.case, releases.order(subject.writers[0])
    return subject.name, ()


def fixtures(corpus: Corpus) -> list[Subject]:
    listed = [Fixture.of(corpus, case, name) for case, entry in corpus.index.cases.items() for name in entry.fixtures]
    return sorted([*listed, *_orphans(corpus, listed)], key=_order)


def _fixtures_at(path: Path) -> list[Subject]:
    """Those that a path inside a corpus names: one fixture, or one writer's folder."""
    whole = Path(os.path.abspath(path))
    for folder in (whole.parent, whole.parent.parent):
        if not is_corpus(folder):
            continue
        corpus, name = Corpus.open(folder), whole.relative_to(folder).as_posix()
        # Looking one up is far quicker than listing them all.
        for case, entry in corpus.index.cases.items():
            if name in entry.fixtures:
                return [Fixture.of(corpus, case, name)]
        return [subject for subject in fixtures(corpus) if whole in (subject.path, subject.path.parent)]
    return []


def _at(path: Path, search: Search) -> Iterator[Subject]:
    if inside := _fixtures_at(path):
        yield from inside
        return
    if path.is_dir():
        yield from _in_folder(path, search)
    else:
        yield UserFile(str(path), path)


def _in_folder(folder: Path, search: Search) -> Iterator[Subject]:
    everything = list(search.walk(folder))
    listed = listed_models.within(folder, search.manifests)
    explained = set(map(store.golden_path, listed.missing))
    for found in everything:
        if found.kind == "corpus":
            yield from fixtures(Corpus.open(found.path))
        elif found.path in listed.copied:
            search.copied.append(found.path)
        elif found.kind == "archive":
            yield UserFile(str(found.path), found.path)
        elif found.path not in explained:
            yield Orphan(str(found.path), found.path, "this golden's archive is missing")
    # What now stands in a model's place may not look like one.
    for path in sorted(listed.verified - {found.path for found in everything}):
        yield UserFile(str(path), path)
    for path, manifest in listed.missing.items():
        yield Orphan(str(path), path, f"{manifest} lists this model, and it is not there", "model-missing")


def _labels(subject: Subject) -> tuple[str, ...]:
    if not isinstance(subject, Fixture):
        return ()
    if subject.group == "paths":
        return subject.case, subject.group, subject.case.removesuffix("-paths")
    return subject.case, subject.group


def matching(subjects: list[Subject], keyword: str | None) -> list[Subject]:
    """Those that `-k` selects. An operator's case means that operator alone: `op-clamp`, not `op-clamp_`."""
    if not keyword:
        return subjects
    fixtures = [subject for subject in subjects if isinstance(subject, Fixture)]
    operators = {each.case.lower().removesuffix("-paths") for each in fixtures if each.group in ("operators", "paths")}
    matches = matcher(keyword, exact=operators)
    return [subject for subject in subjects if matches(subject.name, _labels(subject))]


def select(paths: Iterable[StrPath], keyword: str | None = None, search: Search | None = None) -> list[Subject]:
    """The archives at `paths`, or the bundled corpus if there are none. `search` learns what was ignored."""
    search = search or Search()
    places = [file_or_fixture(Path(path)) for path in paths]
    subjects = [subject for place in places for subject in _at(place, search)] if places else fixtures(Corpus.open())
    if not subjects:
        raise BcSuiteError(f"there is no TorchScript archive in {', '.join(map(str, places))}")
    chosen = {os.path.abspath(subject.path): subject for subject in matching(subjects, keyword)}
    if not chosen:
        raise BcSuiteError(f"nothing selected: -k {keyword!r} matches none of {len(subjects):,} archives")
    return list(chosen.values())
