"""The corpus index: which fixture holds each case as each release writes it."""

from dataclasses import dataclass
from functools import cached_property
from itertools import chain
from pathlib import Path
from typing import Annotated, Literal

import msgspec

from bc_suite import releases
from bc_suite.files import read_text, write_file
from bc_suite.findings import BcSuiteError
from bc_suite.golden import jsontext

# Format 1 has no `fields`.
FORMAT = 2
INDEX = "index.json"
CRAFTED = "crafted"
_Release = Annotated[str, msgspec.Meta(pattern=r"^\d+\.\d+")]
_Fixture = Annotated[str, msgspec.Meta(pattern=r"^\w[^/]*/[^/]+\.ptl?$")]


class Twin(msgspec.Struct, omit_defaults=True, frozen=True):
    """How a case relates to `of`, which spells the same call without `field`.

    same: equal outputs, and equal graphs but for the field. contrast: the outputs differ.
    pinned: equal outputs, in pinned memory. inert: equal outputs, though the graph has the field.
    """

    of: str
    field: str | None = None
    kind: Literal["same", "contrast", "pinned", "inert"] = "same"
    writers: str = ""


class Spellings(msgspec.Struct, frozen=True):
    """A field's values, as code: those that mean the `same` as leaving it out, and a `contrast` that does not."""

    same: Annotated[tuple[str, ...], msgspec.Meta(min_length=1)]
    contrast: str


class Entry(msgspec.Struct, omit_defaults=True):
    """One case. `fixtures` and `inexpressible` map a file, or an error, to the releases that gave it.

    `group` is the kind of case, such as `constructors`, by which `-k` can select it. With `changed_by_saving`, the
    module's own `__getstate__` alters it, so a round trip has nothing to compare.
    """

    group: str = ""
    twin: Twin | None = None
    changed_by_saving: bool = False
    fixtures: dict[_Fixture, Annotated[list[_Release], msgspec.Meta(min_length=1)]] = {}
    inexpressible: dict[str, list[_Release]] = {}

    @property
    def releases(self) -> list[str]:
        """Those that have written it, or tried to."""
        return list(chain(*self.fixtures.values(), *self.inexpressible.values()))

    @property
    def crafted_fixture(self) -> str | None:
        for name in self.fixtures:
            if name.startswith(f"{CRAFTED}/"):
                return name
        return None

    def fixture_of(self, release: str) -> str | None:
        return _key_of(release, self.fixtures)

    def error_of(self, release: str) -> str | None:
        return _key_of(release, self.inexpressible)


def _key_of(release: str, table: dict[str, list[str]]) -> str | None:
    for key, writers in table.items():
        if release in writers:
            return key
    return None


class Index(msgspec.Struct):
    """`baseline` is a release, or a file among the corpus's snapshots. `fields` are those covered in every spelling."""

    corpus_format: int
    baseline: str = releases.REFERENCE
    fields: dict[str, Spellings] = {}
    cases: dict[str, Entry] = {}


@dataclass
class Corpus:
    folder: Path
    index: Index

    @classmethod
    def open(cls, folder: Path | None = None) -> "Corpus":
        folder = folder or bundled()
        try:
            index = msgspec.json.decode(read_text(folder / INDEX), type=Index)
        except msgspec.DecodeError as error:
            raise BcSuiteError(f"the corpus index {folder / INDEX} is malformed: {error}") from None
        if index.corpus_format > FORMAT:
            raise BcSuiteError(f"{folder / INDEX} has format {index.corpus_format}", next_step="Upgrade bc-suite.")
        return cls(folder, index)

    def save(self) -> None:
        self.index.corpus_format = FORMAT
        self.index.cases = dict(sorted(self.index.cases.items()))
        for entry in self.index.cases.values():
            for writers in (*entry.fixtures.values(), *entry.inexpressible.values()):
                writers.sort(key=releases.order)
        write_file(self.folder / INDEX, jsontext.dumps(msgspec.to_builtins(self.index)) + "\n")

    @cached_property
    def pinning_cases(self) -> frozenset[str]:
        """The cases that show whether memory is pinned: each spelling of a field that pins, and the call without it.

        Only beside an accelerator can a run of one show that its result is pinned, or that it is not.
        """
        twins = {name: entry.twin for name, entry in self.index.cases.items() if entry.twin}
        pinning_fields = {twin.field for twin in twins.values() if twin.kind == "pinned"}
        names: set[str] = set()
        for name, twin in twins.items():
            if twin.field in pinning_fields:
                names.update((name, twin.of))
        return frozenset(names)

    @cached_property
    def twinned_cases(self) -> frozenset[str]:
        """Those that have a twin, or are one."""
        names: set[str] = set()
        for name, entry in self.index.cases.items():
            if entry.twin:
                names.update((name, entry.twin.of))
        return frozenset(names)

    def anchor(self, case: str, fixture: str) -> str | None:
        """The fixture to compare with: the twin case as the same release wrote it, or its crafted archive."""
        entry = self.index.cases[case]
        if not entry.twin or entry.twin.of not in self.index.cases:
            return None
        other = self.index.cases[entry.twin.of]
        for writer in entry.fixtures[fixture]:
            if not releases.within(writer, entry.twin.writers):
                continue
            anchor = other.crafted_fixture or other.fixture_of(writer)
            if anchor:
                return anchor
        return None


def bundled() -> Path:
    """Inside the package when installed from a wheel, beside it in a checkout."""
    package = Path(__file__).parent.parent
    return package / "archives" if (package / "archives").is_dir() else package.parent / "archives"


def is_corpus(folder: Path) -> bool:
    try:
        with (folder / INDEX).open("rb") as file:
            return b'"corpus_format"' in file.read(200)
    except OSError:
        return False
