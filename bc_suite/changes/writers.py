"""The releases that could have written an archive. None names its writer, so this goes by what each left behind."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

from bc_suite import releases
from bc_suite.archive import bytecode
from bc_suite.archive.read import Archive
from bc_suite.releases import Minor
from bc_suite.schemas.history import saved_by, shape
from bc_suite.script.source import Invocation, unmangled

FIRST, OPEN_ENDED = (1, 0), (99, 0)
_NEWEST = releases.minor(releases.RELEASES[-1])
_STRING = re.compile(r'"(?:[^"\\\n]|\\.)*+"')
_HOOK = re.compile(r"^  _is_full_backward_hook : ", re.MULTILINE)

# Between releases, nightly builds wrote the numbers in between.
_PROTO_VERSIONS = {
    1: ((1, 0), (1, 0)),
    2: ((1, 0), (1, 1)),
    3: ((1, 1), (1, 1)),
    4: ((1, 1), (1, 2)),
    5: ((1, 2), (1, 2)),
}
_FORMAT_VERSIONS = {1: ((1, 3), (1, 4)), 2: ((1, 5), (1, 5))}


@dataclass(frozen=True)
class WriterRange:
    oldest: Minor
    newest: Minor
    evidence: list[str]


def span_text(oldest: Minor, newest: Minor) -> str:
    if newest == OPEN_ENDED:
        return f"{releases.show(oldest)} or later"
    return releases.show(oldest) if oldest == newest else f"{releases.show(oldest)} to {releases.show(newest)}"


class Clue(NamedTuple):
    """A sign in the archive, and the releases that could have left it."""

    oldest: Minor
    newest: Minor
    sign: str

    def __str__(self) -> str:
        if self.oldest == FIRST and (1, 1) < self.newest < OPEN_ENDED:
            return f"{self.sign}: {releases.show(self.newest)} or earlier"
        return f"{self.sign}: {span_text(self.oldest, self.newest)}"


def _legacy_clues(archive: Archive, proto: int) -> Iterator[Clue]:
    if "libs.py" in archive.container:
        yield Clue((1, 0), (1, 1), "it has libs.py, as nightly builds between these had")
    else:
        yield Clue(*_PROTO_VERSIONS.get(proto, ((1, 2), (1, 3))), f"model.json has protoVersion {proto}")


def _container_clues(archive: Archive) -> Iterator[Clue]:
    version, records = archive.format_version, archive.container
    open_ended = (1, 6) if version < 8 else (1, 11), OPEN_ENDED
    yield Clue(*_FORMAT_VERSIONS.get(version, open_ended), f"it has format version {version}")
    if "byteorder" in records or ".data/serialization_id" in records:
        yield Clue((2, 1), OPEN_ENDED, "it records its byte order or a serialization id")
    else:
        yield Clue(FIRST, (2, 0), "it records no byte order")
    if "traced_inputs.pkl" in records:
        yield Clue((2, 0), OPEN_ENDED, "it has traced_inputs.pkl")
    if (mobile := bytecode.read(archive)) and mobile.version > 4 and mobile.oldest:
        yield Clue(mobile.oldest, OPEN_ENDED, f"it has bytecode version {mobile.version}")
    if archive.container.has_string_table():
        yield Clue((1, 12), OPEN_ENDED, "its debug records have a string table")


def _type_clues(code: str) -> Iterator[Clue]:
    if re.search(r"[:>\[,(] ?NoneType\b", code):
        yield Clue((1, 9), OPEN_ENDED, "its code spells NoneType")
    elif re.search(r"(-> None:| : None)$", code, re.MULTILINE):
        yield Clue(FIRST, (1, 8), "its code spells NoneType as None")
    if _HOOK.search(code):
        yield Clue((1, 8), OPEN_ENDED, "its modules have _is_full_backward_hook")


def _call_clues(archive: Archive) -> Iterator[Clue]:
    first_of_each_shape: dict[object, Invocation] = {}
    for operator in archive.operators:
        if operator.name.startswith("aten::"):
            first_of_each_shape.setdefault((operator.name, shape(operator.node)), operator)
    for operator in reversed(first_of_each_shape.values()):
        # Before 1.3 a release can't list its schemas, so its snapshot may lack some.
        if able := [release for release in saved_by(operator.name, operator.node) if release >= (1, 3)]:
            newest = OPEN_ENDED if able[-1] >= _NEWEST else able[-1]
            yield Clue(able[0], newest, f"{operator.place} spells {operator.text[:70]}")


def _would_have_hook(archive: Archive) -> bool:
    """A saved function never has it, and freezing removes it. A frozen module is a renamed copy, fully inlined."""
    root = archive.root
    if root.type.endswith(".PlaceholderModule"):
        return False
    return unmangled(root.type) == root.type or any("forward" in child.methods for child in root.children)


def _clues(archive: Archive) -> Iterator[Clue]:
    """The surest first: one that contradicts those before it is passed over."""
    if archive.container.root == "crafted" and archive.root.type in ("crafted", "__torch__.Crafted"):
        yield Clue(FIRST, OPEN_ENDED, "it was crafted from templates, so no release wrote it")
        return
    if archive.legacy:
        yield from _legacy_clues(archive, archive.legacy.proto_version)
        return
    code = "\n".join(_STRING.sub('""', source.text) for source in archive.sources.values())
    yield from _container_clues(archive)
    yield from _type_clues(code)
    yield from _call_clues(archive)
    if "\n  training : bool" in code and not _HOOK.search(code) and _would_have_hook(archive):
        yield Clue(FIRST, (1, 7), "its modules lack _is_full_backward_hook")


def writer_range(archive: Archive) -> WriterRange:
    oldest, newest = FIRST, OPEN_ENDED
    # The clue that set each bound.
    reasons: dict[str, Clue] = {}
    for clue in _clues(archive):
        if clue.oldest > newest or clue.newest < oldest:
            continue
        if clue.oldest > oldest or not reasons:
            oldest, reasons["from"] = clue.oldest, clue
        if clue.newest < newest:
            newest, reasons["to"] = clue.newest, clue
    return WriterRange(oldest, newest, list(dict.fromkeys(map(str, reasons.values()))))
