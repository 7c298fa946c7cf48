"""The releases that could have written an archive. None names its writer, so this goes by what each left behind."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from bc_suite import releases
from bc_suite.archive.read import Archive
from bc_suite.releases import Minor
from bc_suite.schemas.history import saved_by, shape

FIRST, OPEN_ENDED = (1, 0), (99, 0)
_NEWEST = releases.minor(releases.RELEASES[-1])
# The oldest and newest release that a sign allows, and the sign in words.
Clue = tuple[Minor, Minor, str]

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


def _legacy_clues(archive: Archive, proto: int) -> Iterator[Clue]:
    oldest, newest = _PROTO_VERSIONS.get(proto, ((1, 2), (1, 3)))
    if "libs.py" in archive.container:
        yield (1, 0), (1, 1), "it has libs.py, as nightly builds between these had"
    else:
        yield oldest, newest, f"model.json has protoVersion {proto}"


def _container_clues(archive: Archive, code: str) -> Iterator[Clue]:
    version, records = archive.format_version, archive.container
    oldest, newest = _FORMAT_VERSIONS.get(version, ((1, 6) if version < 8 else (1, 11), OPEN_ENDED))
    yield oldest, newest, f"it has format version {version}"
    if "byteorder" in records or ".data/serialization_id" in records:
        yield (2, 1), OPEN_ENDED, "it records its byte order or a serialization id"
    else:
        yield FIRST, (2, 0), "it records no byte order"
    if "traced_inputs.pkl" in records:
        yield (2, 0), OPEN_ENDED, "it has traced_inputs.pkl"
    debug = [name for name in records if name.endswith(".debug_pkl")][:1]
    if debug and b"FORMAT_WITH_STRING_TABLE" in next(records.chunks(debug[0]), b"")[:64]:
        yield (1, 12), OPEN_ENDED, "its debug records have a string table"
    if re.search(r"[:>\[,(] ?NoneType\b", code):
        yield (1, 9), OPEN_ENDED, "its code spells NoneType"
    elif re.search(r"(-> None:| : None)$", code, re.MULTILINE):
        yield FIRST, (1, 8), "its code spells NoneType as None"
    if "_is_full_backward_hook" in code:
        yield (1, 8), OPEN_ENDED, "its modules have _is_full_backward_hook"


def _call_clues(archive: Archive) -> Iterator[Clue]:
    calls = {
        (each.name, shape(each.node)): each for each in reversed(archive.operators) if each.name.startswith("aten::")
    }
    for operator in calls.values():
        # Before 1.3 a release can't list its schemas, so its snapshot may lack some.
        if able := [release for release in saved_by(operator.name, operator.node) if release >= (1, 3)]:
            yield (
                able[0],
                OPEN_ENDED if able[-1] >= _NEWEST else able[-1],
                f"{operator.place} spells {operator.text[:70]}",
            )


def _clues(archive: Archive) -> Iterator[Clue]:
    """The surest first: one that contradicts those before it is passed over."""
    if archive.container.root == "crafted" and archive.root.type in ("crafted", "__torch__.Crafted"):
        yield FIRST, OPEN_ENDED, "it was crafted from templates, so no release wrote it"
        return
    if archive.legacy:
        yield from _legacy_clues(archive, archive.legacy.proto_version)
        return
    code = "".join(source.text for source in archive.sources.values())
    yield from _container_clues(archive, code)
    yield from _call_clues(archive)
    # Saved functions and frozen modules lack the hook in every release.
    if "training : bool" in code and "_is_full_backward_hook" not in code and "PlaceholderModule" not in code:
        yield FIRST, (1, 7), "its modules lack _is_full_backward_hook"


def writer_range(archive: Archive) -> WriterRange:
    oldest, newest = FIRST, OPEN_ENDED
    reasons: dict[str, str] = {}
    for low, high, sign in _clues(archive):
        if low <= newest and high >= oldest:
            only_upper = low == FIRST and (1, 1) < high < OPEN_ENDED
            text = f"{sign}: {releases.show(high)} or earlier" if only_upper else f"{sign}: {span_text(low, high)}"
            reasons |= {"from": text} if low > oldest or not reasons else {}
            reasons |= {"to": text} if high < newest else {}
            oldest, newest = max(oldest, low), min(newest, high)
    return WriterRange(oldest, newest, list(dict.fromkeys(reasons.values())))
