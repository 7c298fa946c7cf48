"""Declared breaks: the file that lists them, and excusing exactly what it names."""

import datetime
import tomllib
from collections import defaultdict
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

FORMAT = 1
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
    """Applies to the archives named in `cases`, or to all in a `container`, within the ranges of releases."""

    id: str = ""
    cases: list[_Text] = []
    container: Literal["model.json", "data.pkl"] | None = None
    writers: str = ""

    @property
    def label(self) -> str:
        return self.id or self.findings[0]

    def covers(self, names: list[str], container: str | None, writers: list[str], reader: str) -> bool:
        return (
            self.container in (None, container)
            and (not self.cases or any(_matches(name, pattern) for pattern in self.cases for name in names))
            and releases.within(reader, self.readers)
            and (not self.writers or any(releases.within(writer, self.writers) for writer in writers))
        )


def _matches(name: str, pattern: str) -> bool:
    return name == pattern or ("*" in pattern and fnmatchcase(name, pattern))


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
    ranges = [entry.writers for entry in file.breaks] + [entry.readers for entry in (*file.breaks, *file.operators)]
    for span in ranges:
        releases.within(releases.REFERENCE, span)  # Raises if it is no range.
    return file


@dataclass(frozen=True)
class KnownBreaks:
    breaks: tuple[Break, ...] = ()
    operators: tuple[OperatorBreak, ...] = ()

    @classmethod
    def load(cls, path: Path) -> "KnownBreaks":
        try:
            file = _parsed(read_text(path))
        except (ValueError, RecursionError, msgspec.ValidationError, BcSuiteError) as error:
            raise BcSuiteError(f"the known-breaks file {path} cannot be used: {error}") from None
        return cls(tuple(file.breaks), tuple(file.operators))

    @classmethod
    def given(cls, path: StrPath | None) -> "KnownBreaks":
        """The user's own file, if they name one."""
        return cls.load(Path(path)) if path else cls()

    @classmethod
    def of(cls, corpus: Corpus) -> "KnownBreaks":
        path = corpus.folder / "known-breaks.toml"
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

    def __add__(self, other: "KnownBreaks") -> "KnownBreaks":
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
