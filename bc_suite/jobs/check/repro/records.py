"""The records of a fixture that its script carries."""

from collections.abc import Mapping

from bc_suite.archive import code, lift
from bc_suite.archive.read import Archive
from bc_suite.archive.write import Copy


def whole(archive: Archive, *, lifted: bool = False) -> dict[str, bytes]:
    """With `lifted`, those of the copy that was run in place of a legacy container."""
    records: Mapping[str, bytes | Copy] = {name: Copy(archive.container, name) for name in archive.container}
    if lifted and archive.legacy:
        records = lift.lift(archive, archive.legacy)
    return {name: _bytes(record) for name, record in records.items()}


def _bytes(record: bytes | Copy) -> bytes:
    return record.container.read(record.name) if isinstance(record, Copy) else record


def without_debug(records: dict[str, bytes]) -> dict[str, bytes]:
    """Debug records only map the code to the Python that it came from."""
    return {name: data for name, data in records.items() if not name.endswith(".debug_pkl")}


def for_method(archive: Archive, method: str) -> dict[str, bytes]:
    """Without the root module's other methods. An operator's fixture has dozens."""
    records = without_debug(whole(archive))
    source = archive.root.source
    if source is None:
        return records
    left_out: set[int] = set()
    for name in code.unreached_methods(archive, [method]):
        node = archive.root.functions[name].node
        left_out.update(range(node.lineno, (node.end_lineno or node.lineno) + 1))
    lines = source.data.splitlines(keepends=True)
    records[source.name] = b"".join(line for number, line in enumerate(lines, 1) if number not in left_out)
    return records
