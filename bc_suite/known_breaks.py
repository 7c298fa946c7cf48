"""Declared breaks: the file that lists them, and excusing exactly what it names."""

import datetime
import json
import re
import tomllib
from collections import defaultdict
from collections.abc import Collection, Iterable
from dataclasses import dataclass, replace
from fnmatch import fnmatchcase
from functools import cached_property
from pathlib import Path
from typing import Annotated, Literal

import msgspec

from bc_suite import releases
from bc_suite.files import StrPath, read_text
from bc_suite.findings import BcSuiteError, Finding, make
from bc_suite.golden.corpus import Corpus
from bc_suite.golden.known import KnownResult, KnownResults, path_beside

# An entry of format 1 excuses its findings even while no result is frozen for it.
FORMAT = 2
FILE_NAME = "known-breaks.toml"
PLACEHOLDER = "Say here why this is acceptable."
_NO_REASON = re.compile(r"\W*(say here why.*|(todo|tbd|fixme)\b.*|x+|n/a|none|reason|why|placeholder)?\W*", re.I | re.S)
_Text = Annotated[str, msgspec.Meta(pattern=r"\S")]
_Overload = Annotated[str, msgspec.Meta(pattern=r"^\w+::\w+(\.\w+)?$")]


class _Entry(msgspec.Struct, forbid_unknown_fields=True, kw_only=True):
    finding: _Text | Annotated[list[_Text], msgspec.Meta(min_length=1)]
    reason: _Text
    readers: str = ""

    @property
    def findings(self) -> list[str]:
        return [self.finding] if isinstance(self.finding, str) else self.finding


class Break(_Entry, kw_only=True):
    """Applies to the archives named in `cases`, or to all in a `container`, within the ranges of releases.

    `refusal` is a phrase of the error that refuses the container. The `unspecified` methods have no one result.
    """

    id: str = ""
    cases: list[_Text] = []
    container: Literal["model.json", "data.pkl"] | None = None
    writers: str = ""
    refusal: _Text | None = None
    unspecified: list[_Text] = []

    @property
    def label(self) -> str:
        return self.id or self.findings[0]

    def covers(self, names: list[str], container: str | None, writers: list[str], reader: str) -> bool:
        return (
            self.container in (None, container)
            and (not self.cases or any(names_any(pattern, names) for pattern in self.cases))
            and releases.within(reader, self.readers)
            and (not self.writers or any(releases.within(writer, self.writers) for writer in writers))
        )


def names_any(pattern: str, names: Collection[str]) -> bool:
    return pattern in names or ("*" in pattern and any(fnmatchcase(name, pattern) for name in names))


class OperatorBreak(_Entry, kw_only=True):
    """A schema change that the gate accepts, for exact overloads such as `aten::zeros.names`, up to a last day."""

    name: _Overload | Annotated[list[_Overload], msgspec.Meta(min_length=1)]
    expires: datetime.date | None = None

    @property
    def names(self) -> list[str]:
        return [self.name] if isinstance(self.name, str) else self.name


class _File(msgspec.Struct, forbid_unknown_fields=True):
    format: Annotated[int, msgspec.Meta(ge=1)]
    breaks: list[Break] = msgspec.field(default_factory=list, name="break")
    operators: list[OperatorBreak] = msgspec.field(default_factory=list, name="operator")


def _parsed(text: str) -> _File:
    table = tomllib.loads(text)
    if "format" not in table:
        raise ValueError(f"it must start with the line `format = {FORMAT}`")
    if isinstance(table["format"], int) and table["format"] > FORMAT:
        raise ValueError(f"it has format {table['format']}, newer than this bc-suite reads ({FORMAT})")
    file = msgspec.convert(table, _File)
    for number, entry in enumerate(file.breaks, 1):
        if not entry.cases and not entry.container:
            raise ValueError(f"break {number} names neither `cases` nor a `container`")
    _refuse_placeholders(file)
    ranges = [entry.writers for entry in file.breaks] + [entry.readers for entry in (*file.breaks, *file.operators)]
    for span in ranges:
        releases.within(releases.REFERENCE, span)  # Raises if it is no range.
    return file


def _refuse_placeholders(file: _File) -> None:
    """Format 1 always took any reason, and so refuses only the one that `check` prints."""
    entries: list[_Entry] = [*file.breaks, *file.operators]
    for entry in entries:
        is_printed = isinstance(entry, Break) and entry.reason == PLACEHOLDER
        if is_printed or (file.format > 1 and _NO_REASON.fullmatch(entry.reason)):
            raise ValueError(f'"{entry.reason}" is no reason: say what changed, and why that is acceptable')


@dataclass(frozen=True)
class KnownBreaks:
    """The entries of the file at `path`, and the `results` that are frozen beside it.

    With `needs_results`, a break excuses nothing until its result is frozen.
    """

    breaks: tuple[Break, ...] = ()
    operators: tuple[OperatorBreak, ...] = ()
    path: Path | None = None
    results: KnownResults | None = None
    needs_results: bool = False

    @classmethod
    def load(cls, path: Path) -> "KnownBreaks":
        try:
            file = _parsed(read_text(path))
        except (ValueError, RecursionError, msgspec.ValidationError, BcSuiteError) as error:
            raise BcSuiteError(f"the known-breaks file {path} cannot be used: {error}") from None
        results = KnownResults.load(path_beside(path))
        return cls(tuple(file.breaks), tuple(file.operators), path, results, needs_results=file.format > 1)

    @classmethod
    def given(cls, path: StrPath | None) -> "KnownBreaks":
        """The user's own file, if they name one."""
        return cls.load(Path(path)) if path else cls()

    @classmethod
    def of(cls, corpus: Corpus) -> "KnownBreaks":
        path = corpus.folder / FILE_NAME
        return cls.load(path) if path.exists() else cls()

    @cached_property
    def _by_case(self) -> dict[str | None, list[int]]:
        """Positions in `breaks`. None has those that may cover any name."""
        positions = defaultdict(list)
        for position, entry in enumerate(self.breaks):
            for case in entry.cases or ["*"]:
                positions[None if "*" in case else case].append(position)
        return positions

    def covering(self, names: list[str], container: str | None, writers: list[str], reader: str) -> list[Break]:
        positions = sorted({position for name in (None, *names) for position in self._by_case.get(name, ())})
        return [self.breaks[at] for at in positions if self.breaks[at].covers(names, container, writers, reader)]

    def frozen_for(self, archive: str) -> dict[releases.Minor, KnownResult]:
        return self.results.archives.get(archive, {}) if self.results else {}

    def __add__(self, other: "KnownBreaks") -> "KnownBreaks":
        """Their entries alone."""
        return KnownBreaks(self.breaks + other.breaks, self.operators + other.operators)


def excuse(findings: list[Finding], entries: list[Break]) -> list[Finding]:
    """Turns the errors that `entries` name into notes. An entry that excuses nothing is itself an error."""
    excused, stale = list(findings), []
    for entry in entries:
        has_happened = False
        for position, finding in enumerate(findings):
            if finding.severity == "error" and finding.id in entry.findings:
                excused[position] = replace(finding, severity="note", known_break=entry.label, next_step=None)
                has_happened = True
        if not has_happened:
            message = f"the known break {entry.label} expects {' or '.join(entry.findings)} here, and there is none"
            stale.append(make("stale-known-break", message))
    return excused + stale


def as_toml(values: Iterable[str], *, always_list: bool = False) -> str:
    """The value of a key in an entry that is printed for pasting."""
    quoted = [json.dumps(value, ensure_ascii=False) for value in values]
    if len(quoted) == 1 and not always_list:
        return quoted[0]
    if len(quoted) <= 2:
        return f"[{', '.join(quoted)}]"
    return "[\n" + "".join(f"  {text},\n" for text in quoted) + "]"
