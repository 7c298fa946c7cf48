"""What an archive meets under the newest torch, as far as reading it can tell."""

import re
import shlex
from collections.abc import Iterator

from bc_suite import changes
from bc_suite.archive import bytecode
from bc_suite.archive.read import Archive
from bc_suite.changes import devices
from bc_suite.changes.provenance import Provenance
from bc_suite.findings import Finding, make

# What torch's own pickles name. It would refuse any other, but Python's pickle module would call it.
_OWN_MODULE = re.compile(r"__torch__(\.|$)|(torch|torch\._utils|torch\._tensor|torch\.jit\._pickle|collections)$")
_OWN_GLOBALS = {"builtins.complex", "__main__.TensorID", "__main__.IntList"}
_MOST_NAMED = 5


def _foreign_globals(archive: Archive) -> list[str]:
    outside = {str(name) for name in archive.globals if not _OWN_MODULE.match(name.module)}
    return sorted(outside - _OWN_GLOBALS)


def findings(archive: Archive, provenance: Provenance, name: str) -> Iterator[Finding]:
    upgrade_command = f"bc-suite upgrade {shlex.quote(name)} -o NEW.pt"
    if archive.legacy:
        message = "Since torch 1.11 this does not load: the model.json container is no longer read."
        yield Finding("legacy-container", "error", message, next_step=upgrade_command)
    if archive.quirks:
        message = f"torch may refuse this re-zipped archive: {'; '.join(archive.quirks)}"
        yield Finding("rezipped-archive", "warning", message, next_step=upgrade_command)
    for source in archive.sources.values():
        if source.tree is None:
            yield make("code-unparsed", "this code could not be parsed, so its calls are not listed", place=source.name)
    foreign = _foreign_globals(archive)
    if foreign:
        names = ", ".join(foreign[:_MOST_NAMED])
        yield make("foreign-pickle", f"a pickle refers to {names}, which torch never writes; nothing was called")
    yield from bytecode.missing(archive, name)
    yield from devices.fixed(archive, upgrade_command)
    yield from changes.diagnose(archive, provenance, upgrade_command=upgrade_command)
