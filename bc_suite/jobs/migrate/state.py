"""What is kept of each model between runs, so that a rerun does only what is left or has changed.

It only saves time: what can't be read counts as nothing, and no failure to record is ever kept.
"""

import os
from dataclasses import dataclass, field
from importlib import metadata
from pathlib import Path
from typing import Literal

from bc_suite import files
from bc_suite.archive.read import Archive
from bc_suite.golden import store
from bc_suite.inputs import requests
from bc_suite.jobs.migrate.baseline import Baseline
from bc_suite.jobs.migrate.cache import Cache
from bc_suite.jobs.migrate.entry import ModelEntry
from bc_suite.jobs.migrate.results import InputSource, Migrated
from bc_suite.jobs.migrate.survey import Survey
from bc_suite.jobs.migrate.task import Task
from bc_suite.readers.settings import RunSettings
from bc_suite.steps.reach import Share

FILE = "state.json"


@dataclass(frozen=True)
class _KeptBaseline:
    entry: ModelEntry
    inputs: InputSource
    digests: dict[str, str]
    reached: Share | None = None


@dataclass(frozen=True)
class _KeptRow:
    """`digests` are those of the files that it stands for in the output folder."""

    row: Migrated
    goal: str
    digests: dict[str, str] = field(default_factory=dict)


@dataclass(kw_only=True)
class _Kept:
    format: Literal[2]
    fingerprint: str
    survey: Survey | None = None
    baseline: _KeptBaseline | None = None
    row: _KeptRow | None = None


class State:
    """One model's. All of it is forgotten when its files, its wishes, the options or bc-suite itself change."""

    def __init__(self, task: Task, cache: Cache, settings: RunSettings, production: str) -> None:
        self._task = task
        key = files.sha256(task.name)[:16]
        self._path = cache.path(key, FILE)
        # A golden is named after an archive, though there is none here.
        self.recorded = cache.path(key, "recorded", "model.pt")
        fingerprint = _fingerprint(task, settings, production)
        self._kept = _Kept(format=2, fingerprint=fingerprint)
        stored = files.read_record(self._path, _Kept)
        if stored and stored.fingerprint == fingerprint:
            self._kept = stored
        self.survey = self._kept.survey

    @property
    def entry(self) -> ModelEntry | None:
        """That of its baseline, if it has one."""
        kept = self._kept.baseline
        return kept.entry if kept and _are_intact(self.recorded.parent, kept.digests) else None

    def baseline(self, archive: Archive) -> Baseline | None:
        kept = self._kept.baseline
        if kept is None or self.entry is None:
            return None
        golden = requests.filled(store.load(self.recorded), archive)
        return Baseline(golden, kept.entry, kept.inputs, kept.reached)

    def keep_baseline(self, baseline: Baseline) -> None:
        store.save(self.recorded, baseline.golden, mode=self._task.mode)
        digests = _digests(store.companions(self.recorded))
        self._kept.baseline = _KeptBaseline(baseline.entry, baseline.inputs, digests, baseline.reached)
        self._save()

    def row(self, goal: str) -> Migrated | None:
        """Its row from a run with the same goal, if its output is as that run left it."""
        kept = self._kept.row
        if kept and kept.goal == goal and _are_intact(self._task.target.parent, kept.digests):
            return kept.row
        return None

    def keep_row(self, row: Migrated, goal: str) -> None:
        target = self._task.target
        self._kept.row = _KeptRow(row, goal, _digests([target, *store.companions(target)] if row.output else []))
        self._save()

    def forget_row(self) -> None:
        if self._kept.row:
            self._kept.row = None
            self._save()

    def _save(self) -> None:
        self._kept.survey = self.survey
        files.write_record(self._path, self._kept, self._task.mode)


def _fingerprint(task: Task, common: RunSettings, production: str) -> str:
    target = task.settings(common)
    trusted = task.settings(common, trusted=True)
    read = [*task.input_files, *target.load_libraries, *trusted.load_libraries, *target.imports]
    parts = [
        metadata.version("bc-suite"),
        production,
        task.wishes.checksum,
        task.own_release,
        task.has_own_inputs,
        task.mode,
        target.device,
        target.engine,
        target.memory_cap,
        [os.path.basename(name) for name in target.imports],
        [_digest(Path(path)) for path in read],
    ]
    if task.request_folder:
        # A golden has their names, and the way to their folder.
        ways = [os.path.relpath(path, task.folder) for path in requests.guards(task.request_folder, task.target)]
        parts += [ways, task.copied_requests is None]
    return files.sha256(ascii(parts))


def _digest(path: Path) -> str | None:
    return files.sha256(path) if os.path.isfile(path) and os.access(path, os.R_OK) else None


def _digests(paths: list[Path]) -> dict[str, str]:
    return {path.name: files.sha256(path) for path in paths if path.is_file()}


def _are_intact(folder: Path, digests: dict[str, str]) -> bool:
    return all(_digest(folder / name) == digest for name, digest in digests.items())
