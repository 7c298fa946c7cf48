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
        repaired: list[str] = []
        if RECORD in archive.container:
            try:
                earlier = msgspec.json.decode(archive.container.read(RECORD, 1 << 20), type=Upgraded)
            except (msgspec.DecodeError, UnicodeDecodeError):
                raise problems.damaged(f"the record {RECORD} is malformed") from None
            found, repaired = (
                WriterRange(*earlier.written, ["bc-suite upgrade rewrote it, and recorded this"]),
                earlier.repaired,
            )
        else:
            found = writer_range(archive)
        if written_by:
            found = WriterRange(releases.minor(written_by), releases.minor(written_by), ["--written-by says so"])
        meant = (releases.minor(meaning),) * 2 if meaning and not written_by else (found.oldest, found.newest)
        return cls(found, meant, frozenset(repaired))

    def record(self, repaired: set[str]) -> bytes:
        return msgspec.json.encode(Upgraded(1, self.meant, sorted(self.repaired | repaired)))
