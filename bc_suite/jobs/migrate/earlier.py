"""Taking over an output folder that has no ledger, since bc-suite 0.1 wrote it.

That release noted the digests of each model's files in a state file of format 1, and nothing of its page.
"""

from pathlib import Path
from typing import Literal

import msgspec

from bc_suite import files
from bc_suite.jobs.migrate import state
from bc_suite.jobs.migrate.cache import Cache
from bc_suite.jobs.migrate.output import PAGE_ORIGIN
from bc_suite.jobs.migrate.results import PAGE
from bc_suite.ledger import Ledger, LedgerEntry

_PAGE_START = b'<!doctype html>\n<html lang="en">\n<meta charset="utf-8">\n'
_PAGE_TITLE = b"\n<h1>Migration to torch "
_PAGE_END = b"\n</html>"


class _Row(msgspec.Struct):
    archive: str
    output: str | None = None


class _State(msgspec.Struct):
    format: Literal[1]
    name: str
    row: _Row | None = None
    written: dict[str, str] = {}


class _Golden(msgspec.Struct):
    sha256: str


def take_over(ledger: Ledger, cache: Cache) -> None:
    has_earlier_state = False
    for path in sorted(cache.folder.glob(f"*/{state.FILE}")):
        earlier = files.read_record(path, _State)
        if earlier:
            has_earlier_state = True
            _take_over_model(ledger, earlier, path)
    if has_earlier_state and ledger.entry(PAGE) is None:
        _take_over_page(ledger, cache)


def _take_over_model(ledger: Ledger, earlier: _State, path: Path) -> None:
    # The state of a model that was not written lists whatever stood in its place.
    if earlier.row is None or earlier.row.output is None or ledger.entry(earlier.name):
        return
    golden = files.read_record(path.parent / "recorded" / "model.golden.json", _Golden)
    origin = ledger.origin_of(Path(earlier.row.archive), golden.sha256 if golden else "")
    digests = {name: [digest] for name, digest in earlier.written.items()}
    ledger.note(LedgerEntry(earlier.name, origin, digests), files.mode_for([earlier.row.archive]))


def _take_over_page(ledger: Ledger, cache: Cache) -> None:
    """Nothing shows that nobody has edited the middle of it, so a copy is kept."""
    page = ledger.folder / PAGE
    if page.is_symlink() or not page.is_file():
        return
    text = page.read_bytes()
    if text.startswith(_PAGE_START) and _PAGE_TITLE in text and text.endswith(_PAGE_END):
        files.write_file(cache.path(f"earlier-{PAGE}"), text, files.PRIVATE)
        ledger.note(LedgerEntry(PAGE, PAGE_ORIGIN, {PAGE: [files.sha256(text)]}), files.PRIVATE)
