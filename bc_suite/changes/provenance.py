"""Whose meaning an archive has, and the record that `upgrade` leaves so that no repair is made twice."""

from dataclasses import dataclass

import msgspec

from bc_suite import releases
from bc_suite.archive import problems
from bc_suite.archive.read import Archive
from bc_suite.changes.writers import WriterRange, writer_range

Span = tuple[releases.Minor, releases.Minor]
RECORD = ".data/bc_suite_upgrade.json"


class Upgraded(msgspec.Struct):
    format: int
    written: Span
    repaired: list[str]


@dataclass(frozen=True)
class Provenance:
    writers: WriterRange
    meant: Span
    repaired: frozenset[str]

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
        return cls(writers, meant, frozenset(earlier.repaired if earlier else ()))

    def record(self, repaired: set[str]) -> bytes:
        return msgspec.json.encode(Upgraded(1, self.meant, sorted(self.repaired | repaired)))


def _earlier_upgrade(archive: Archive) -> Upgraded | None:
    if RECORD not in archive.container:
        return None
    try:
        return msgspec.json.decode(archive.container.read(RECORD, 1 << 20), type=Upgraded)
    except (msgspec.DecodeError, UnicodeDecodeError):
        raise problems.damaged(f"the record {RECORD} is malformed") from None
