"""An archive's records as torch would have written them, ready to be zipped again."""

from bc_suite.archive import bytecode, lift
from bc_suite.archive.read import Archive
from bc_suite.archive.write import Copy
from bc_suite.script.source import Source


def clean_records(archive: Archive) -> dict[str, bytes | Copy]:
    """In today's container, without what re-zipping or an editor added."""
    if archive.legacy:
        return lift.lift(archive, archive.legacy)
    records: dict[str, bytes | Copy] = {}
    for name in archive.container:
        if name in ("version", ".data/version"):
            records[name] = f"{archive.format_version}\n".encode()
        else:
            records[name] = Copy(archive.container, name)
    for name, source in archive.sources.items():
        records[name] = source.data
    return records


def with_code(archive: Archive, edited: dict[str, Source]) -> dict[str, bytes | Copy]:
    """In its own container, with other text in some code files, and without the records that speak of the old text."""
    outdated = (*bytecode.WITH_ITS_RECORDS, *(f"{name}.debug_pkl" for name in edited))
    records: dict[str, bytes | Copy] = {}
    for name in archive.container:
        if name in edited:
            records[name] = edited[name].data
        elif not name.startswith(outdated):
            records[name] = Copy(archive.container, name)
    return records
