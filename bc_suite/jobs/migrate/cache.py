"""Where `migrate` keeps what only saves time."""

from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from bc_suite.folders import OWN_PREFIX


@dataclass(frozen=True)
class Cache:
    """One hidden folder in the output; or if `flat`, hidden files, since Triton takes any folder for a model."""

    output: Path
    flat: bool

    @property
    def folder(self) -> Path:
        return self.output / OWN_PREFIX

    def path(self, *parts: str) -> Path:
        if self.flat:
            return self.output / ".".join([OWN_PREFIX, *parts])
        return self.folder.joinpath(*parts)

    def clear_folder_if_flat(self) -> None:
        """Of what an earlier run kept in it. Anything else there stays, and so the folder does too."""
        if not self.flat or not self.folder.is_dir():
            return
        for model in self.folder.glob("[0-9a-f]" * 16):
            recorded = model / "recorded"
            if model.is_symlink() or recorded.is_symlink():
                continue
            for path in [*model.glob("state.json"), *recorded.glob("model.golden.*")]:
                path.unlink()
            _remove_if_empty(recorded)
            _remove_if_empty(model)
        _remove_if_empty(self.folder)


def _remove_if_empty(folder: Path) -> None:
    with suppress(OSError):
        folder.rmdir()
