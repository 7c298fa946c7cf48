"""The manifest: what `migrate` chose for each file, which the user may edit."""

import re
import tomllib
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import msgspec

from bc_suite import files, releases
from bc_suite.findings import BcSuiteError
from bc_suite.folders import MANIFEST
from bc_suite.jobs.migrate.entry import ModelEntry, PlannedExample
from bc_suite.jobs.migrate.manifest_edit import with_entries
from bc_suite.jobs.migrate.manifest_lines import ManifestLines

NAME = MANIFEST
FORMAT = 1
_HEAD = f"""\
# What bc-suite migrate chose for each model. Edit an entry, then run the command again.
# An entry that you have edited is never rewritten: delete it to have it chosen afresh.
#
#   release = "1.12"                           the torch whose results you trust
#   inputs = ["float32[1,3,224,224]", 16000]   one call of forward, as `bc-suite record --input` takes them
#   examples = [{{ method = "encode", inputs = ["real.npy"] }}]   more calls; a list of calls shares one load
#   requests = "../requests/net"               a folder of real requests: each file or subfolder is one call
#   eval = true, grad = true, engine = "fbgemm", device = "cuda", to_cpu = true, no_optimiser = true
#   rtol = 1e-3, atol = 1e-4, min_cosine = 0.999
#   accept = ["tie-order"]                     write it although other inputs may meet this change
#   load_libraries = ["ops.so"], imports = ["ops.py"]
#   skip = true                                leave the file out
#   copy = true                                copy it as it is, unjudged
#
# Give each key a line of its own. Files are looked for beside this one.
format = {FORMAT}
"""
_UNDER_A_HEADING = 'Put it under a model\'s heading, such as [models."net.pt"].'


class Manifest:
    """`edited` holds the entries that are the user's: those that differ from the checksum written with them.

    `kept` says, for each entry, which of its parts are still as `migrate` chose them.
    """

    def __init__(self, path: Path) -> None:
        self.path = path
        self._stored = files.read_text(path) if path.exists() else ""
        self._text = self._stored if self._stored.strip() else _HEAD
        self.lines = ManifestLines(path, self._text)
        self.entries: dict[str, ModelEntry] = {}
        self.edited: dict[str, ModelEntry] = {}
        self.kept: dict[str, set[str]] = {}
        for name, table in self._tables().items():
            checksum = table.pop("checksum", None)
            entry = self.entries[name] = self._entry(name, table)
            self.kept[name] = entry.kept(checksum)
            if "whole" not in self.kept[name] or not self.lines.has_heading(name):
                self.edited[name] = entry

    def save(self, chosen: Mapping[str, ModelEntry], mode: int = files.PUBLIC) -> None:
        """Makes the unedited entries those in `chosen`. The user's entries and comments stay as they are."""
        changes: dict[str, ModelEntry | None] = {}
        for name in [*chosen, *self.entries]:
            if name not in self.edited and chosen.get(name) != self.entries.get(name):
                changes[name] = chosen.get(name)
        text = with_entries(self._text, changes) if changes else self._text
        if text != self._stored:
            files.write_file(self.path, text, mode)

    def _mistake(self, name: str | None, key: str, message: str, step: str | None = None) -> BcSuiteError:
        return BcSuiteError(f"{self.lines.place(name, key)}: {message}", next_step=step)

    def _document(self) -> dict[str, Any]:
        try:
            return tomllib.loads(self._text)
        except tomllib.TOMLDecodeError as error:
            # Its message is all that it has of the place, which is a line or the end of the document.
            cause, _, where = str(error).rpartition(" (at ")
            number = re.search(r"\d+", where)
            line = int(number[0]) if number else self._text.rstrip("\n").count("\n") + 1
            raise BcSuiteError(f"{self.path}:{line}: not TOML: {cause}") from None

    def _tables(self) -> dict[str, dict[str, Any]]:
        document = self._document()
        version = document.pop("format", None)
        if isinstance(version, int) and version > FORMAT:
            message = f"format {version} is newer than this bc-suite reads ({FORMAT})"
            raise self._mistake(None, "format", message, "Upgrade bc-suite.")
        if version != FORMAT:
            raise self._mistake(None, "format", f"a manifest starts with format = {FORMAT}")
        tables = document.pop("models", {})
        # No heading could be added to a table that is written inline.
        if self.lines.has_key("models") or not isinstance(tables, dict):
            raise self._mistake(None, "models", "models is out of place", _UNDER_A_HEADING)
        strays = [*document, *(key for key, table in tables.items() if not isinstance(table, dict))]
        if strays:
            raise self._mistake(None, strays[0], f"{strays[0]} is out of place", _UNDER_A_HEADING)
        return tables

    def _entry(self, name: str, table: dict[str, Any]) -> ModelEntry:
        for key, value in table.items():
            self._check_key(name, key, value)
            self._check_value(name, key, value)
        entry = msgspec.convert(table, ModelEntry)
        if entry.release is not None:
            self._check_release(name, entry.release)
        return entry

    def _check_key(self, name: str, key: str, value: object) -> None:
        known = ModelEntry.__struct_fields__
        if key in known:
            return
        if isinstance(value, dict):
            step = f'A file\'s name needs quotes: [models."{name}.{key}"].'
            raise self._mistake(None, f"{name}.{key}", f"unknown table {name}.{key}", step)
        raise self._mistake(name, key, f"unknown key {key}", f"The keys are {', '.join(known)}.")

    def _check_value(self, name: str, key: str, value: object) -> None:
        if key == "examples" and isinstance(value, list):
            for number, example in enumerate(value):
                try:
                    msgspec.convert(example, PlannedExample)
                except msgspec.ValidationError as error:
                    raise BcSuiteError(f"{self.lines.place_of_example(name, number)}: {error}") from None
        try:
            msgspec.convert({key: value}, ModelEntry)
        except msgspec.ValidationError as error:
            hint = 'Write a release in quotes, as "1.10".' if key == "release" else None
            raise self._mistake(name, key, str(error), hint) from None

    def _check_release(self, name: str, release: str) -> None:
        try:
            if re.fullmatch(r"[\d.]+", release):
                releases.resolve(release)
            else:
                releases.order(release)  # A source build's version is no release, but can be that of --from-python.
        except BcSuiteError as error:
            raise self._mistake(name, "release", str(error), error.next_step) from None
