"""Keeping the output folder's side files and folders as the input has them, under the ledger's rule."""

import os
import stat
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from pathlib import Path

from bc_suite import files
from bc_suite.files import Content
from bc_suite.findings import BcSuiteError, Finding, Progress, during, make
from bc_suite.folders import manifest_key
from bc_suite.jobs.migrate.entry import heading
from bc_suite.jobs.migrate.output import in_the_way
from bc_suite.jobs.migrate.sources import Tree
from bc_suite.ledger import Ledger, LedgerEntry, Origin


class Mirror:
    """From the input to the ledger's folder. `failures` has a finding for each path that could not be made the same."""

    def __init__(self, ledger: Ledger, tree: Tree, progress: Progress) -> None:
        self._ledger = ledger
        self._root = tree.root
        self._is_one_file = tree.is_one_file
        self._progress = progress
        self.failures: dict[Path, Finding] = {}

    def copy(self, relative: Path) -> None:
        source = self._root / relative
        with self._noting_failure(relative), during(self._progress, f"copying {relative}"):
            origin = self._ledger.origin_of(source, files.sha256(source))
            mode = files.mode_for([source]) | (source.stat().st_mode & files.EXECUTABLE)
            self._put(relative, origin, source, mode)

    def write_notice(self, relative: Path, text: str) -> None:
        """A file that the input does not have."""
        with self._noting_failure(relative):
            self._put(relative, Origin("", files.sha256(text)), text, files.PUBLIC)

    def make_folder(self, relative: Path) -> None:
        """Even an empty one can mean something, such as a version of a model."""
        source, target = self._root / relative, self._ledger.folder / relative
        with self._noting_failure(relative):
            self._ledger.require_inside(target)
            if not target.is_dir():
                entry = LedgerEntry(relative.as_posix(), self._ledger.origin_of(source, ""), kind="folder")
                target.mkdir(stat.S_IMODE(source.stat().st_mode) | stat.S_IRWXU)
                self._ledger.note(entry, files.PUBLIC)

    def withdraw_all_but(self, side_files: set[Path], folders: set[Path]) -> None:
        """The side files and the empty folders that came from this input, and that are no longer to be there."""
        if self._is_one_file:
            return  # It says nothing of its neighbours.
        root = Path(os.path.relpath(self._root, self._ledger.folder))
        # A folder comes after what it holds.
        for entry in reversed(self._ledger.entries()):
            is_from_here = entry.origin.path in ("", os.path.normpath(root / entry.name))
            wanted = folders if entry.kind == "folder" else side_files
            if entry.kind == "model" or Path(entry.name) in wanted or not is_from_here:
                continue
            place = self._ledger.folder / entry.name
            with suppress(OSError):  # The folder is not empty.
                if entry.kind == "folder" and place.is_dir() and not self._ledger.link_on_the_way(place):
                    place.rmdir()
                self._ledger.withdraw(entry.name, entry.origin)

    def fail(self, relative: Path, cause: str, step: str | None) -> None:
        way_out = f"To do without it, put skip = true under {heading(manifest_key(relative))} in the manifest."
        next_step = f"{step} {way_out}" if step else way_out
        self.failures[relative] = make("file-not-copied", f"{relative} was not copied: {cause}", next_step=next_step)

    def _put(self, relative: Path, origin: Origin, content: Content, mode: int) -> None:
        name, target = relative.as_posix(), self._ledger.folder / relative
        entry = self._ledger.entry(name)
        if entry and self._is_current(entry, origin, mode):
            # A server that polls its repository would load the model again if the file were written again.
            if entry.origin != origin:
                self._ledger.note(replace(entry, origin=origin), mode)
            return
        obstacles = self._ledger.put(name, origin, {target: content}, mode, "side file")
        if obstacles:
            self.fail(relative, in_the_way(obstacles).message, "Move that away, or make the same change in the input.")

    def _is_current(self, entry: LedgerEntry, origin: Origin, mode: int) -> bool:
        target = self._ledger.folder / entry.name
        if entry.kind != "side file" or entry.digests != {target.name: [origin.sha256]}:
            return False
        if not self._ledger.written(entry.name):
            return False
        present = stat.S_IMODE(target.stat().st_mode)
        return not present & ~mode and present & stat.S_IXUSR == mode & stat.S_IXUSR

    @contextmanager
    def _noting_failure(self, relative: Path) -> Iterator[None]:
        try:
            yield
        except BcSuiteError as error:
            self.fail(relative, str(error), error.next_step)
        except OSError as error:
            self.fail(relative, f"{error.filename}: {error.strerror}", None)
