"""What a reader lacks for an archive, and the range of releases that can load it."""

import ast
import textwrap
from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

from bc_suite import releases
from bc_suite.archive.read import Archive
from bc_suite.changes import known
from bc_suite.changes.older import calls, features
from bc_suite.changes.older.calls import CallForm
from bc_suite.changes.older.respell import respelled
from bc_suite.changes.provenance import Provenance
from bc_suite.changes.search import ChangeSearch
from bc_suite.changes.site import Concerns
from bc_suite.findings import Finding, make
from bc_suite.model.analysis import analyse
from bc_suite.releases import Minor
from bc_suite.schemas import overloads

_KNOWN = [releases.minor(release) for release in releases.RELEASES]
_LEGACY_REFUSED: Minor = (1, 11)


@dataclass(frozen=True)
class Novelty:
    """Something that an archive uses and an older reader doesn't have. `mendable` is whether it can do without."""

    what: str
    since: Minor
    mendable: bool
    places: list[str]

    def __str__(self) -> str:
        text = f"{self.what}, from {releases.show(self.since)}"
        if not self.places:
            return text
        more = f" (and {len(self.places) - 1:,} more)" if len(self.places) > 1 else ""
        return f"{text}: {self.places[0]}{more}"


class Loaders(NamedTuple):
    """The releases that can load an archive. `newest` is None if today's can."""

    oldest: Minor
    newest: Minor | None
    evidence: list[str]


class Needs:
    """All that one archive asks of its reader."""

    def __init__(self, archive: Archive) -> None:
        self._archive = archive
        self._features = list(features.features(archive))
        self._calls = calls.by_form(archive.operators, analyse(archive))
        self._accepting = {form: form.accepting() for form in self._calls}

    def _too_new(self, reader: Minor) -> dict[CallForm, Minor]:
        """The forms of call that the reader refuses, each with the next release that accepts it."""
        if reader < calls.LISTED_SINCE:
            return {}
        too_new = {}
        for form, accepting in self._accepting.items():
            later = [release for release in accepting if release > reader]
            if later and reader not in accepting:
                too_new[form] = min(later)
        return too_new

    def too_new_calls(self, reader: Minor) -> dict[ast.Call, CallForm]:
        return {call.node: form for form in self._too_new(reader) for call in self._calls[form]}

    def lacked_by(self, reader: Minor) -> list[Novelty]:
        """The latest arrivals first."""
        novelties: dict[tuple[str, Minor, bool], Novelty] = {}
        for use in [*self._lacked_features(reader), *self._lacked_calls(reader)]:
            first_use = novelties.setdefault((use.what, use.since, use.mendable), use)
            if first_use is not use:
                first_use.places.extend(use.places)
        return sorted(novelties.values(), key=lambda novelty: novelty.since, reverse=True)

    def _lacked_features(self, reader: Minor) -> Iterator[Novelty]:
        for feature in self._features:
            if feature.since > reader:
                mendable = feature.avoidable_from is not None and reader >= feature.avoidable_from
                places = [feature.place] if feature.place else []
                yield Novelty(feature.what, feature.since, mendable, places)

    def _lacked_calls(self, reader: Minor) -> Iterator[Novelty]:
        for form, since in self._too_new(reader).items():
            what = form.lacked_by(reader)
            for call in self._calls[form]:
                mendable = respelled(call.node, form, reader, ast.unparse) is not None
                text = textwrap.shorten(call.text, 70, placeholder=" ...")
                yield Novelty(what, since, mendable, [f"{call.place}  {text}"])

    def oldest_reader(self, after: Minor = (0, 0)) -> Minor | None:
        """The first release that lacks nothing."""
        floor = max((feature.since for feature in self._features), default=after)
        for release in _KNOWN:
            if release > after and release >= floor and not self._too_new(release):
                return release
        return None

    def removals(self, provenance: Provenance) -> Iterator[tuple[Minor, str]]:
        """Each release from which the archive no longer loads, and why."""
        if self._archive.legacy:
            yield _LEGACY_REFUSED, "it has the model.json container"
        search = ChangeSearch(self._archive, provenance, Concerns())
        for change in known.changes():
            if change.effect != "load":
                continue
            for occurrence in search.pending(change):
                if not occurrence.is_remote:
                    yield occurrence.since, f"it meets the change {change.id}"
        for name in sorted({form.operator for form in self._calls}):
            last = max(map(max, overloads.history(name).values()))
            if last < _KNOWN[-1]:
                yield _KNOWN[_KNOWN.index(last) + 1], f"it calls {name}"


def loaders(archive: Archive, provenance: Provenance) -> Loaders | None:
    """None if no release can load it. Custom operators are taken to be registered."""
    needs = Needs(archive)
    oldest = needs.oldest_reader()
    if oldest is None or archive.format_version not in features.FORMAT_VERSIONS:
        return None
    evidence = []
    if archive.legacy:
        # Little is known of what the first releases lack, but each reads what it wrote.
        oldest = max(oldest, min(provenance.written[0], (1, 2)))
    if oldest > _KNOWN[0]:
        evidence += [f"it uses {novelty}" for novelty in needs.lacked_by(_KNOWN[_KNOWN.index(oldest) - 1])[:1]]
    refusing, why = min(needs.removals(provenance), key=lambda removal: removal[0], default=(None, ""))
    if refusing is None:
        return Loaders(oldest, None, evidence)
    if refusing <= oldest:
        return None
    newest = max(release for release in _KNOWN if release < refusing)
    return Loaders(oldest, newest, [*evidence, f"{why}, refused from {releases.show(refusing)}"])


def explanation(novelties: list[Novelty], reader: Minor, enough: Minor | None, upgrade_command: str | None) -> Finding:
    """`enough` is the oldest release that has them all."""
    old = releases.show(reader)
    newer = f"torch {releases.show(enough)} or later" if enough else "a newer torch"
    next_step = f"Use {newer}, or export the model again under {old}."
    if upgrade_command and all(novelty.mendable for novelty in novelties):
        next_step = f"Use {newer}, or: {upgrade_command} --torch {old}"
    message = f"This file needs {newer}. It uses what torch {old} lacks:"
    return make("reader-too-old", message, detail="\n".join(map(str, novelties)), next_step=next_step)


def too_old(archive: Archive, reader: str, upgrade_command: str | None = None) -> Finding | None:
    """Why a release that failed to load the archive is too old for it, if it is."""
    release = releases.minor(reader)
    if archive.format_version > max(features.FORMAT_VERSIONS):
        message = f"This file has format version {archive.format_version}, newer than any release known here reads."
        return make("reader-too-old", message, next_step="Use the torch that wrote it.")
    needs = Needs(archive)
    novelties = needs.lacked_by(release)
    enough = needs.oldest_reader(after=release)
    if not novelties and release < features.STRING_TABLES and archive.container.has_string_table():
        enough = features.STRING_TABLES
        novelties = [Novelty("debug records with a string table", enough, True, [])]
    return explanation(novelties, release, enough, upgrade_command) if novelties else None
