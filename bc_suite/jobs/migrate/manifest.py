"""The manifest: what `migrate` chose for each file, which the user may edit."""

import io
import re
import tomllib
import unicodedata
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import msgspec

from bc_suite import releases
from bc_suite.files import read_text, write_file
from bc_suite.findings import BcSuiteError
from bc_suite.jobs.migrate.entry import ModelEntry

NAME = "migrate.toml"
FORMAT = 1
_HEAD = f"""\
# What bc-suite migrate chose for each model. Edit an entry, then run the command again.
# An entry that you have edited is never rewritten: delete it to have it chosen afresh.
#
#   release = "1.12"                           the torch whose results you trust
#   inputs = ["float32[1,3,224,224]", 16000]   one call of forward, as `bc-suite record --input` takes them
#   examples = [{{ method = "encode", inputs = ["real.npy"] }}]   more calls; a list of calls shares one load
#   eval = true, grad = true, engine = "fbgemm", device = "cuda", to_cpu = true
#   rtol = 1e-3, atol = 1e-4, min_cosine = 0.999
#   load_libraries = ["ops.so"], imports = ["ops.py"]
#   skip = true                                leave the file out
#
# Give each key a line of its own. Files are looked for beside this one.
format = {FORMAT}
"""


@dataclass(frozen=True)
class _Section:
    """The lines of one model's table. `start` is the number of the first."""

    name: str
    start: int
    lines: list[str]


class Manifest:
    """`edited` holds the entries that are the user's: those that differ from the checksum written with them.

    `kept` says, for each entry, which of its parts are still as `migrate` chose them.
    """

    def __init__(self, path: Path) -> None:
        self.path = path
        self._text = read_text(path) if path.exists() else ""
        self._lines = io.StringIO(self._text if self._text.strip() else _HEAD).readlines()
        self._sections = _sections(self._lines)
        self.entries: dict[str, ModelEntry] = {}
        self.edited: dict[str, ModelEntry] = {}
        self.kept: dict[str, set[str]] = {}
        for name, table in self._tables().items():
            checksum = table.pop("checksum", None)
            self.entries[name] = self._entry(name, table)
            self.kept[name] = self.entries[name].kept(checksum)
            if "whole" not in self.kept[name] or name not in self._sections:
                self.edited[name] = self.entries[name]

    def place(self, name: str | None, *clues: str) -> str:
        """`path:line` of the first clue, a pattern, that occurs in a model's entry; or else of the entry."""
        section = self._sections.get(name or "", _Section("", 1, self._lines))
        for clue in clues:
            for offset, line in enumerate(section.lines):
                if not line.lstrip().startswith("#") and re.search(clue, line):
                    return f"{self.path}:{section.start + offset}"
        return f"{self.path}:{section.start}"

    def _mistake(self, name: str | None, key: str, message: str, step: str | None = None) -> BcSuiteError:
        return BcSuiteError(f"{self.place(name, key_pattern(key), re.escape(key))}: {message}", next_step=step)

    def _tables(self) -> dict[str, dict[str, Any]]:
        try:
            document = tomllib.loads("".join(self._lines))
        except tomllib.TOMLDecodeError as error:
            cause, _, where = str(error).rpartition(" (at ")
            line = min(int(at[0]) if (at := re.search(r"\d+", where)) else len(self._lines), len(self._lines))
            pasted = re.search("[\u00a0\u2018\u2019\u201c\u201d]", self._lines[line - 1])
            step = f"Retype its {unicodedata.name(pasted[0]).lower()} as a plain one." if pasted else None
            raise BcSuiteError(f"{self.path}:{line}: not TOML: {cause}", next_step=step) from None
        version = document.pop("format", None)
        if isinstance(version, int) and version > FORMAT:
            message = f"format {version} is newer than this bc-suite reads ({FORMAT})"
            raise self._mistake(None, "format", message, "Upgrade bc-suite.")
        if version != FORMAT:
            raise self._mistake(None, "format", f"a manifest starts with format = {FORMAT}")
        tables = document.pop("models", {})
        form = 'Put it under a model\'s heading, such as [models."net.pt"].'
        # No heading could be added to a table that is written inline.
        inline = [line for line in self._lines if re.match(key_pattern("models"), line)]
        for key in ["models"] if inline else document:
            raise self._mistake(None, key, f"{key} is out of place", form)
        for key, table in tables.items() if isinstance(tables, dict) else [("models", None)]:
            if not isinstance(table, dict):
                raise self._mistake(None, key, f"{key} is out of place", form)
        return dict(tables)

    def _entry(self, name: str, table: dict[str, Any]) -> ModelEntry:
        for key, value in table.items():
            if isinstance(value, dict) and key not in ModelEntry.__struct_fields__:
                step = f'A file\'s name needs quotes: [models."{name}.{key}"].'
                raise self._mistake(None, f"{name}.{key}", f"unknown table {name}.{key}", step)
            if key not in ModelEntry.__struct_fields__:
                keys = ", ".join(ModelEntry.__struct_fields__)
                raise self._mistake(name, key, f"unknown key {key}", f"The keys are {keys}.")
            try:
                msgspec.convert({key: value}, ModelEntry)
            except msgspec.ValidationError as error:
                hint = 'Write a release in quotes, as "1.10".' if key == "release" else None
                if index := re.search(r"\$\.examples\[(\d+)\]", str(error)):
                    raise BcSuiteError(f"{self.place_of_example(name, int(index[1]))}: {error}") from None
                raise self._mistake(name, key, str(error), hint) from None
        entry = msgspec.convert(table, ModelEntry)
        try:
            # A source build's version is no release, but can be that of --from-python.
            check = releases.resolve if re.fullmatch(r"[\d.]+", entry.release or "") else releases.order
            check(entry.release or releases.REFERENCE)
        except BcSuiteError as error:
            raise self._mistake(name, "release", str(error), error.next_step) from None
        return entry

    def place_of_example(self, name: str, index: int) -> str:
        """The example's own line if each has one, as they are written; or else the line where they begin."""
        section = self._sections.get(name, _Section(name, 1, []))
        starts = [offset for offset, line in enumerate(section.lines) if re.match(r"\s*\[?\s*\{", line)]
        if index < len(starts):
            return f"{self.path}:{section.start + starts[index]}"
        return self.place(name, key_pattern("examples"), "examples")

    def save(self, chosen: Mapping[str, ModelEntry]) -> None:
        """Makes the unedited entries those in `chosen`. The user's entries and comments stay as they are."""
        lines = list(self._lines)
        for name, section in sorted(self._sections.items(), key=lambda item: -item[1].start):
            if name not in self.edited and chosen.get(name) != self.entries.get(name):
                comments = [line for line in section.lines if line.lstrip().startswith("#")]
                written = [chosen[name].text(name)] if name in chosen else []
                lines[section.start - 1 : section.start - 1 + len(section.lines)] = comments + written
        added = [f"\n{entry.text(name)}" for name, entry in chosen.items() if name not in self.entries]
        text = "".join(lines).rstrip("\n") + "\n" + "".join(added)
        if text != self._text:
            write_file(self.path, text)


def key_pattern(key: str) -> str:
    return rf"^\s*{re.escape(key)}\s*="


def _sections(lines: list[str]) -> dict[str, _Section]:
    starts: list[tuple[str, int]] = []
    for index, line in enumerate(lines):
        if re.match(r"\s*\[\s*models\s*\.", line):
            try:
                starts.append((next(iter(tomllib.loads(line)["models"])), index))
            except tomllib.TOMLDecodeError:
                continue  # Reading the whole file names the mistake.
    sections: dict[str, _Section] = {}
    for (name, start), (_, end) in zip(starts, [*starts[1:], ("", len(lines))], strict=False):
        # Comments and blank lines before a heading belong with it.
        while lines[end - 1].strip()[:1] in ("", "#"):
            end -= 1
        sections.setdefault(name, _Section(name, start + 1, lines[start:end]))
    return sections
