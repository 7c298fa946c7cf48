"""Whose meaning an archive has, and the record that `upgrade` leaves so that no repair is made twice."""

from dataclasses import dataclass
from typing import NamedTuple

import msgspec

from bc_suite import releases
from bc_suite.archive import problems
from bc_suite.archive.read import Archive
from bc_suite.changes.writers import WriterRange, writer_range

Span = tuple[releases.Minor, releases.Minor]
RECORD = ".data/bc_suite_upgrade.json"


class AlikeCalls(NamedTuple):
    """The calls that one change reaches and that have one `form`. Their repairs load, or fail to, together."""

    change: str
    form: str


class Upgraded(msgspec.Struct, omit_defaults=True):
    """`left_out` are the exceptions to `repaired`."""

    format: int
    written: Span
    repaired: list[str]
    left_out: list[AlikeCalls] = []


@dataclass(frozen=True)
class Provenance:
    writers: WriterRange
    meant: Span
    repaired: frozenset[str]
    left_out: frozenset[AlikeCalls] = frozenset()

    @property
    def written(self) -> Span:
        return self.writers.oldest, self.writers.newest

    @classmethod
    def of(cls, archive: Archive, *, meaning: str | None = None, written_by: str | None = None) -> "Provenance":
        """`meaning` is the release that recorded the golden."""
        earlier = _earlier_upgrade(archive)
        if written_by:
            writers = WriterRange(releases.minor(written_by), releases.minor(written_by), ["--written-by says so"])
        elif earlier:
            writers = WriterRange(*earlier.written, ["bc-suite upgrade rewrote it, and recorded this"])
        else:
            writers = writer_range(archive)
        meant = writers.oldest, writers.newest
        if meaning and not written_by:
            meant = releases.minor(meaning), releases.minor(meaning)
        if earlier is None:
            return cls(writers, meant, frozenset())
        return cls(writers, meant, frozenset(earlier.repaired), frozenset(earlier.left_out))

    def record(self, repaired: set[str]) -> bytes:
        return msgspec.json.encode(Upgraded(1, self.meant, sorted(self.repaired | repaired), sorted(self.left_out)))


def differ_only_in_record(first: Archive, second: Archive) -> bool:
    """Whether two upgrades made the same model. Their records differ if one knew of more changes."""
    names = set(first.container) - {RECORD}
    if names != set(second.container) - {RECORD}:
        return False
    return all(first.container.read(name) == second.container.read(name) for name in names)


def _earlier_upgrade(archive: Archive) -> Upgraded | None:
    if RECORD not in archive.container:
        return None
    try:
        return msgspec.json.decode(archive.container.read(RECORD, 1 << 20), type=Upgraded)
    except (msgspec.DecodeError, UnicodeDecodeError):
        raise problems.damaged(f"the record {RECORD} is malformed") from None
