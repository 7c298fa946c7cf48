"""One file of the folder, with its places in the output folder and what is known of it so far."""

import hashlib
import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import cache
from importlib import metadata
from pathlib import Path

import msgspec

from bc_suite.files import StrPath
from bc_suite.findings import BcSuiteError
from bc_suite.findings.catalogue import KINDS
from bc_suite.golden import store
from bc_suite.jobs.migrate.entry import ModelEntry, heading
from bc_suite.jobs.migrate.manifest import Manifest
from bc_suite.jobs.migrate.results import Migrated
from bc_suite.jobs.migrate.state import Baseline, State
from bc_suite.readers.settings import RunSettings

WORK = ".bc-suite"


@dataclass
class Model:
    """`name` is its key in the manifest, and `wishes` its entry there if the user has edited that."""

    name: str
    source: Path
    target: Path
    manifest: Manifest

    def __post_init__(self) -> None:
        self.wishes = self.manifest.edited.get(self.name, ModelEntry())
        self.folder = self.manifest.path.parent
        self.work = self.folder / WORK / hashlib.sha256(self.name.encode()).hexdigest()[:16]
        self.state = State.load(self.work)
        self.state.name = self.name

    @property
    def is_new(self) -> bool:
        return self.name not in self.manifest.entries and not self.work.exists()

    @property
    def has_own_inputs(self) -> bool:
        return bool(self.wishes.sequences) and "calls" not in self.manifest.kept[self.name]

    @property
    def has_own_release(self) -> bool:
        return self.wishes.release is not None and "release" not in self.manifest.kept[self.name]

    @property
    def recorded(self) -> Path:
        """The name under which its trusted golden is kept between runs. There is no archive at it."""
        return self.work / "recorded" / "model.pt"

    def in_manifest(self, change: str) -> str:
        """A next step that is an edit of its entry."""
        return f"Under {heading(self.name)} in {self.manifest.path}, {change}"

    def settings(self, common: RunSettings, entry: ModelEntry) -> RunSettings:
        imports = [self.folder / name if name.endswith(".py") else name for name in entry.imports]
        return replace(
            common,
            load_libraries=(*common.load_libraries, *(self.folder / name for name in entry.load_libraries)),
            imports=(*common.imports, *imports),
            device=entry.device or common.device,
            engine=entry.engine or common.engine,
        )

    def resume(self, settings: RunSettings, production: str) -> None:
        """Forgets whatever was made from files, wishes or options that have since changed."""
        own = self.settings(settings, self.wishes)
        files = [self.source, store.golden_path(self.source), *own.load_libraries, *own.imports]
        files += [self.folder / name for name in _words(msgspec.to_builtins(self.wishes.sequences))]
        files += [self.folder / name for name in self.wishes.trusted_libraries or []]
        parts = [_version(), self.wishes.checksum, production, own.device, own.engine]
        parts += [os.path.basename(each) for each in own.imports]
        origin = hashlib.sha256(ascii([*parts, *map(_content, files)]).encode()).hexdigest()
        baseline = self.state.baseline
        lost = baseline and baseline.problem is None and not _are_intact(self.recorded.parent, self.state.recorded)
        if origin != self.state.origin or lost:
            self.state = State(name=self.name, origin=origin)
        elif baseline and not baseline.lasting:
            self.state = State(name=self.name, origin=origin, survey=self.state.survey)

    def is_done(self, goal: str) -> bool:
        state = self.state
        return state.row is not None and state.goal == goal and _are_intact(self.target.parent, state.written)

    @contextmanager
    def scratch(self) -> Iterator[Path]:
        """A link to the file in a folder of its own, so that a golden is stored there and not in the input folder."""
        folder = self.work / "scratch"
        shutil.rmtree(folder, ignore_errors=True)
        folder.mkdir(parents=True)
        try:
            (folder / self.source.name).symlink_to(self.source.absolute())
            yield folder / self.source.name
        finally:
            shutil.rmtree(folder, ignore_errors=True)

    def settle(self, baseline: Baseline) -> None:
        self.state.baseline = baseline
        self.state.recorded = _digests(store.companions(self.recorded))
        self.state.save(self.work)

    def withdraw(self) -> None:
        """Removes what an earlier run wrote for it, so that the output holds nothing that is no longer verified."""
        self.state.row, self.state.written = None, {}
        self.state.save(self.work)
        # The archive first, since a check would pass it alone. The golden last, since it names its side file.
        for path in [self.target, *reversed(store.companions(self.target))]:
            path.unlink(missing_ok=True)

    def publish(self, verified: Path) -> None:
        """Moves an archive and its golden into place. They are made whole elsewhere, so a kill leaves no part here."""
        copy = verified.parent / "output" / self.target.name
        graph = store.graph_path(verified)
        store.save(copy, store.load(verified), graph.read_text(encoding="utf-8") if graph.exists() else None)
        shutil.copyfile(verified, copy)
        self.target.parent.mkdir(parents=True, exist_ok=True)
        for path in filter(os.path.exists, [*store.companions(copy), copy]):
            shutil.move(path, self.target.with_name(path.name))

    def finish(self, row: Migrated, goal: str) -> None:
        self.state.written = _digests([self.target, *store.companions(self.target)])
        self.state.row, self.state.goal = row, goal
        self.state.save(self.work)


@contextmanager
def contained() -> Iterator[None]:
    """Turns a fault that one file brings out in bc-suite into that file's error, so that the rest are still done."""
    try:
        yield
    except (BcSuiteError, OSError):
        raise
    except Exception as error:
        message = f"bc-suite failed on it: {type(error).__name__}: {error}"
        raise BcSuiteError(message, id="internal-error", next_step=KINDS["internal-error"].next_step) from error


@cache
def _version() -> str:
    return metadata.version("bc-suite")


def _content(path: StrPath) -> str | None:
    return store.sha256(Path(path)) if os.path.isfile(path) and os.access(path, os.R_OK) else None


def _digests(paths: list[Path]) -> dict[str, str]:
    return {path.name: digest for path in paths if (digest := _content(path))}


def _are_intact(folder: Path, digests: dict[str, str]) -> bool:
    return all(_content(folder / name) == digest for name, digest in digests.items())


def _words(value: object) -> Iterator[str]:
    """The strings in an entry's inputs, any of which may name a file."""
    if isinstance(value, str):
        name, suffix, _ = value.removeprefix("@").partition(".npz:")
        yield name + suffix.removesuffix(":")
    elif isinstance(value, list | dict):
        for item in value.values() if isinstance(value, dict) else value:
            yield from _words(item)
