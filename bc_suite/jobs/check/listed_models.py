"""What the manifests of `migrate` say that a folder should hold."""

import os
import re
import tomllib
from dataclasses import dataclass, field
from pathlib import Path

import msgspec

from bc_suite import files
from bc_suite.findings import BcSuiteError
from bc_suite.folders import MANIFEST


class _Entry(msgspec.Struct):
    skip: bool = False
    copy: bool = False


class _Manifest(msgspec.Struct):
    models: dict[str, _Entry] = {}


@dataclass
class Listed:
    """`missing` has the manifest that lists each model which is not there. The others were `verified` or `copied`."""

    missing: dict[Path, Path] = field(default_factory=dict)
    verified: set[Path] = field(default_factory=set)
    copied: set[Path] = field(default_factory=set)


def within(folder: Path, met: list[Path]) -> Listed:
    """By the manifests that were `met` in the folder, and the nearest one above it."""
    listed = Listed()
    whole = Path(os.path.abspath(folder))
    for manifest in [*_above(whole), *met]:
        entries = _entries(manifest)
        skipped = {Path(name) for name, entry in entries.items() if entry.skip}
        for name, entry in entries.items():
            place = Path(os.path.abspath(_path_of(name, manifest)))
            if not place.is_relative_to(whole) or not skipped.isdisjoint([Path(name), *Path(name).parents]):
                continue
            path = folder / place.relative_to(whole)
            if not os.path.lexists(path):
                listed.missing[path] = manifest
            elif entry.copy:
                listed.copied.add(path)
            else:
                listed.verified.add(path)
    return listed


def _above(folder: Path) -> list[Path]:
    for parent in folder.parents:
        if os.path.isfile(parent / MANIFEST):
            return [parent / MANIFEST]
    return []


def _path_of(name: str, manifest: Path) -> Path:
    """A key spells the stray bytes of a name as escapes."""
    if os.path.lexists(manifest.parent / name):
        return manifest.parent / name
    stray = re.sub(r"\\x([89a-f][0-9a-f])", lambda byte: os.fsdecode(bytes.fromhex(byte[1])), name)
    return manifest.parent / stray


def _entries(manifest: Path) -> dict[str, _Entry]:
    try:
        document = tomllib.loads(files.read_text(manifest))
        if "format" not in document:
            return {}  # Another tool's file of that name.
        return msgspec.convert(document, _Manifest).models
    except (tomllib.TOMLDecodeError, msgspec.ValidationError) as error:
        message = f"{manifest} is no sound manifest, so nothing shows that its folder is whole: {error}"
        raise BcSuiteError(message, next_step="Correct it.") from None
