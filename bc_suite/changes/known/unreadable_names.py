"""Names and strings that torch saves in code, and that its own parser then rejects."""

import re
from collections.abc import Iterator, Mapping

from bc_suite.archive import rebuild
from bc_suite.archive.objects import Global, Instance, Pairs, PickledCall
from bc_suite.archive.read import Archive
from bc_suite.changes.change import ArchiveChange, Edit, Sample
from bc_suite.changes.draft import Draft
from bc_suite.changes.respell_names import Respelling
from bc_suite.script.source import Source

# The words that each release added to the keywords.
_RESERVED = {"1.0": "", "1.5": "del", "1.6": "as|with", "1.7": "Ellipsis", "1.9": "NoneType"}


def _texts(sources: Mapping[str, Source]) -> dict[str, str]:
    return {name: source.text for name, source in sources.items()}


def _in_data(value: object, respelling: Respelling) -> object:
    def renamed(kind: Global) -> Global:
        module, _, name = respelling.type(str(kind)).rpartition(".")
        return Global(module, name)

    match value:
        case Instance(kind, Pairs(items)):
            names = respelling.assigned
            state = [(names.get(key, key) if isinstance(key, str) else key, item) for key, item in items]
            return Instance(renamed(kind), Pairs(state))
        case Instance(kind, other):
            return Instance(renamed(kind), other)
        case PickledCall(kind, arguments) if kind.is_scripted:
            return PickledCall(renamed(kind), arguments)
    return rebuild.retagged(value, respelling.type)


def _repair(draft: Draft) -> None:
    respelling = Respelling(_texts(draft.sources))
    for source in list(draft.sources.values()):
        if (name := respelling.file(source.name)) != source.name:
            draft.set_source(source.name, None)
        draft.set_source(name, respelling.text(source.text))
    if respelling.qualified or respelling.assigned:
        for folder in ("data", "constants"):
            draft.store(folder, rebuild.replaced(draft.load(folder).root, lambda value: _in_data(value, respelling)))


def _places(texts: Mapping[str, str]) -> Iterator[str]:
    respelling = Respelling(texts)
    for name, text in texts.items():
        if (respelled := respelling.text(text)) != text:
            lines = enumerate(zip(text.split("\n"), respelled.split("\n"), strict=True), 1)
            yield from (f"{name}:{number}  {old.strip()[:160]}" for number, (old, new) in lines if old != new)


def _first_to_refuse(texts: Mapping[str, str]) -> str:
    """Found by disguising, for each release in turn, the words that it had not yet reserved."""
    releases = list(_RESERVED)
    for number, release in enumerate(releases[:-1]):
        free = re.compile(rf"\b(?:{'|'.join(_RESERVED[later] for later in releases[number + 1 :])})\b")
        if any(_places({free.sub(r"\g<0>_", name): free.sub(r"\g<0>_", text) for name, text in texts.items()})):
            return release
    return releases[-1]


def spot(archive: Archive) -> Iterator[Edit]:
    texts = _texts(archive.sources)
    if places := list(_places(texts)):
        yield Edit(places, _repair, since=_first_to_refuse(texts))


CHANGE = ArchiveChange(
    id="unreadable-names",
    effect="load",
    since="1.0",
    explanation="torch's parser rejects some names and strings that torch saves: keywords, and those with a dash or a "
    "character outside ASCII.",
    spot=spot,
    example=Sample("as : __torch__.torch.nn", '__annotations__["as"] = __torch__.torch.nn'),
    cases=("break-unreadable-names",),
)
