"""One file to migrate: where it is, where it goes, and what the user has said of it."""

import os
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

from bc_suite import files
from bc_suite.findings import BcSuiteError
from bc_suite.folders import manifest_key
from bc_suite.golden import store
from bc_suite.inputs import requests
from bc_suite.jobs import record
from bc_suite.jobs.migrate.entry import ModelEntry, heading
from bc_suite.jobs.migrate.manifest import Manifest
from bc_suite.jobs.migrate.triton.config import ModelConfig
from bc_suite.readers.settings import RunSettings


@dataclass(frozen=True)
class Task:
    """`relative` is the file's path within the input folder, and so within the output folder.

    If Triton serves it, that is `served_under` a config, or under one that can't be read.
    """

    relative: Path
    source: Path
    manifest: Manifest
    served_under: ModelConfig | BcSuiteError | None = None
    has_gpu: bool = False

    @property
    def config(self) -> ModelConfig | None:
        return self.served_under if isinstance(self.served_under, ModelConfig) else None

    @property
    def batches(self) -> tuple[int | None, int | None]:
        """The smallest and the largest that it is run at, if its config says that it takes a batch."""
        if self.config is None or not self.config.batch_limit:
            return None, None
        return 1, min(self.config.batch_limit, self.wishes.max_batch or self.config.batch_limit)

    @cached_property
    def name(self) -> str:
        return manifest_key(self.relative)

    @property
    def folder(self) -> Path:
        return self.manifest.path.parent

    @property
    def target(self) -> Path:
        return self.folder / self.relative

    @property
    def wishes(self) -> ModelEntry:
        """Its entry in the manifest, if the user has edited that."""
        return self.manifest.edited.get(self.name) or ModelEntry()

    @property
    def has_own_inputs(self) -> bool:
        if self.wishes.requests:
            return True
        return bool(self.wishes.sequences) and "calls" not in self.manifest.kept[self.name]

    @cached_property
    def request_folder(self) -> Path | None:
        """The one that the manifest names, or else that of the golden beside it."""
        if self.wishes.requests is None:
            return store.request_folder(self.source)
        named = store.followed(self.folder, self.wishes.requests)
        # The output's copy of a folder may be yet to be made.
        return _counterpart(named, self.folder, self._input_folder) or named

    @property
    def copied_requests(self) -> Path | None:
        """The output's copy of that folder, if it is part of the input and has been carried over."""
        return self.request_folder and _counterpart(self.request_folder, self._input_folder, self.folder)

    @property
    def _input_folder(self) -> Path:
        return self.source.parents[len(self.relative.parts) - 1]

    @property
    def own_release(self) -> str | None:
        """An entry that was edited for another key still has the release that an earlier run chose."""
        if self.wishes.release is None or "release" in self.manifest.kept[self.name]:
            return None
        return self.wishes.release

    @cached_property
    def input_files(self) -> list[Path]:
        """Those that hold the model and the user's calls of it. Some may not exist."""
        calls = [call for sequence in calls_of(self.wishes) for call in sequence]
        config = [self.config.path] if self.config else []
        named = record.files_read(calls, self.folder) + requests.guards(self.request_folder, self.target)
        return [self.source, *store.companions(self.source), *config, *named]

    @cached_property
    def mode(self) -> int:
        """The permissions of all that is made from it."""
        typed_inputs = [self.manifest.path] if self.has_own_inputs else []
        return files.mode_for([*self.input_files, *typed_inputs])

    def in_manifest(self, change: str) -> str:
        """A next step that is an edit of its entry."""
        return f"Under {heading(self.name)} in {self.manifest.path}, {change}"

    def settings(self, common: RunSettings, *, trusted: bool = False) -> RunSettings:
        """For the target torch, or for the `trusted` one, which may need other builds of the libraries."""
        wishes = self.wishes
        libraries = wishes.load_libraries
        if trusted and wishes.trusted_libraries is not None:
            libraries = wishes.trusted_libraries
        imports = [self.folder / name if name.endswith(".py") else name for name in wishes.imports]
        served_on = self.config.device(has_gpu=self.has_gpu and not wishes.to_cpu) if self.config else None
        return replace(
            common,
            load_libraries=(*common.load_libraries, *(self.folder / name for name in libraries)),
            imports=(*common.imports, *imports),
            device=wishes.device or common.device or served_on,
            engine=wishes.engine or common.engine,
            no_optimiser=not self.config.optimised if self.config else wishes.no_optimiser,
        )


def _counterpart(folder: Path, root: Path, other_root: Path) -> Path | None:
    """The folder that lies under another root as this one does under its own, if there is one."""
    root = Path(os.path.abspath(root))
    if not folder.is_relative_to(root):
        return None
    other = Path(os.path.abspath(other_root / folder.relative_to(root)))
    return other if other.is_dir() else None


def calls_of(entry: ModelEntry) -> list[list[record.Call]]:
    sequences = []
    for planned in entry.sequences:
        sequences.append([record.Call(call.inputs, method=call.method, raises=call.raises) for call in planned])
    return sequences
