"""A case as one release wrote and recorded it, before it is frozen; and why there may be none."""

import hashlib
import re
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from bc_suite.archive.read import Archive
from bc_suite.compare import runs
from bc_suite.compare.outputs import Comparison
from bc_suite.golden import store
from bc_suite.golden.record import Example, Expected, Golden, RecordedCall
from bc_suite.readers import messages
from bc_suite.readers.observation import Observation, Outcome, Played

_LONGEST_REASON = 160


class Inexpressible(Exception):
    """A release can't write, load or run a case. The text is short, and free of paths and addresses.

    `complaint` is all that the release said.
    """

    def __init__(self, cause: object) -> None:
        self.complaint = str(cause).strip()
        text = re.sub(r"(?<![\w.])/[\w.+/-]+|0x[0-9a-f]{6,}", "...", messages.reason(str(cause)))
        super().__init__(text if len(text) <= _LONGEST_REASON else text[: _LONGEST_REASON - 3] + "...")


class Unreadable(Inexpressible):
    """A release raises on loading or running an archive."""


class LostInSaving(Exception):
    """A module gave one thing before it was saved, and another after it was loaded."""


def is_debug(record: str) -> bool:
    return record.endswith(".debug_pkl") or record.startswith("debug/")


def records_identity(path: Path) -> str:
    """Equal for two archives with the same records, but for the contents of debug records and the random id."""
    digest = hashlib.sha256()
    with Archive.open(path) as archive:
        for name in sorted(archive.container):
            incidental = is_debug(name) or name == ".data/serialization_id"
            digest.update(repr((name, b"" if incidental else archive.container.read(name))).encode())
    return digest.hexdigest()


def _outcome(call: RecordedCall, turn: int) -> Outcome:
    result = call.results[turn % len(call.results)] or Expected(raises=["an error"])
    error = result.raises[0] if result.raises else None
    return Outcome(output=result.output, mutated=result.mutated, gradients=result.gradients, error=error)


def _calls(golden: Golden) -> list[Example]:
    return [example.without_results() for example in golden.examples]


def _first_difference(golden: Golden, examples: list[Played]) -> str | None:
    findings = runs.calls(golden, Observation(examples=examples), Comparison(golden.tolerance))
    return findings[0].message if findings else None


@dataclass(frozen=True)
class Draft:
    """Two archives count as the same if `identity` gives the same for both."""

    path: Path
    golden: Golden
    identity: Callable[[Path], str] = records_identity

    def difference_from(self, fixture: Path) -> str | None:
        if self.identity(fixture) != self.identity(self.path):
            return "its records differ"
        frozen, fresh = store.load(fixture), self.golden
        if frozen.rejected or frozen.needs_accelerator or fresh.rejected or fresh.needs_accelerator:
            same = (frozen.rejected, frozen.examples) == (fresh.rejected, fresh.examples)
            return None if same else "the case itself has changed"
        if _calls(frozen) != _calls(fresh):
            return "the case's inputs have changed"
        replayed = [
            Played([[_outcome(call, turn) for call in example.calls] for turn in range(fresh.rounds)])
            for example in fresh.examples
        ]
        return _first_difference(frozen, replayed)

    def require_same_as(self, unsaved: Played) -> None:
        """`unsaved` is what the module gave in memory. Without this, a broken `save` would make its own golden."""
        if difference := _first_difference(self.golden, [unsaved]):
            raise LostInSaving(difference)
