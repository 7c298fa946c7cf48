"""What is kept of each model between runs, so that a rerun does only what is left or has changed."""

import json
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

import msgspec

from bc_suite.files import write_file
from bc_suite.jobs.migrate.entry import ModelEntry
from bc_suite.jobs.migrate.results import InputSource, Migrated
from bc_suite.jobs.migrate.trusted import Age

_FILE = "state.json"


@dataclass(frozen=True)
class Survey:
    """What reading a file tells. It `behaves_as_training` if it was saved in that mode, and has layers that care."""

    age: Age
    behaves_as_training: bool
    has_weights: bool


@dataclass(frozen=True, kw_only=True)
class Baseline:
    """The attempt to get a golden. If `problem` is None there is one, recorded as `entry` says.

    `stage` is where torch itself failed. A problem is `lasting` if trying again with nothing changed would only meet
    it again. `caveats` say what the golden leaves open.
    """

    entry: ModelEntry
    inputs: InputSource | None = None
    calls: list[str] = field(default_factory=list)
    caveats: list[str] = field(default_factory=list)
    problem: str | None = None
    next_step: str | None = None
    stage: Literal["load", "run"] | None = None
    lasting: bool = True


@dataclass(kw_only=True)
class State:
    """Each part holds for as long as what it was made from is the same.

    The survey and the baseline come from what `origin` sums up; the row from those and from the torch in `goal`.
    `recorded` and `written` have the SHA-256 of each file of the baseline and of the output, by name.
    """

    format: Literal[1] = 1
    name: str = ""
    origin: str = ""
    survey: Survey | None = None
    baseline: Baseline | None = None
    recorded: dict[str, str] = field(default_factory=dict)
    goal: str = ""
    row: Migrated | None = None
    written: dict[str, str] = field(default_factory=dict)

    @classmethod
    def load(cls, folder: Path) -> "State":
        """It only saves time, so one that can't be read counts as none."""
        try:
            return msgspec.convert(json.loads((folder / _FILE).read_bytes()), cls)
        except (OSError, ValueError, msgspec.DecodeError):
            return cls()

    def save(self, folder: Path) -> None:
        # Unlike msgspec, json can write the stray bytes of a file's name.
        write_file(folder / _FILE, json.dumps(msgspec.to_builtins(self)))
