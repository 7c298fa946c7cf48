"""One archive's way to its repaired records: calls are rewritten, then a draft is edited, then it is tidied."""

from collections.abc import Iterator

from bc_suite.archive import bytecode, repack
from bc_suite.archive.read import Archive
from bc_suite.changes import helpers, rewriting
from bc_suite.changes.change import Change
from bc_suite.changes.draft import Draft
from bc_suite.changes.outcome import Repaired
from bc_suite.changes.search import Occurrence
from bc_suite.changes.site import Site
from bc_suite.changes.spelling import Rewrite
from bc_suite.releases import Minor


class Revision:
    """Rewrites the calls among `met` at once. Edits are then made to `draft`, until `finish`."""

    def __init__(self, archive: Archive, met: dict[Change, list[Occurrence]], meaning: Minor) -> None:
        self._archive = archive
        self._offered_helpers = [change.helpers for change in met]
        self._rewritten, self._wrappers = rewriting.rewritten(_call_repairs(met))
        with_calls_repaired = archive.with_sources(self._rewritten)
        self.draft = Draft(repack.clean_records(with_calls_repaired), with_calls_repaired.sources, meaning)
        self._unedited_records = dict(self.draft.records)
        self._unedited_sources = dict(self.draft.sources)

    def finish(self, result: Repaired) -> None:
        """Gives `result` the new records, the code that differs, and the names of the records that were dropped."""
        self._add_wrappers()
        self._add_helpers()
        self._note_code(result)
        result.records = self.draft.records
        for name in self._stale_records(list(result.after)):
            if name in result.records:
                del result.records[name]
                result.dropped.append(name)
        if self._archive.legacy:
            result.dropped += [name for name in self._archive.container if name.startswith("debug/")]

    def _text_of(self, package: str) -> str:
        source = self.draft.sources.get(helpers.file_of(package))
        return source.text if source else ""

    def _add_wrappers(self) -> None:
        if not self._wrappers:
            return
        definitions = helpers.definitions(self._text_of(rewriting.WRAPPERS))
        definitions.update(sorted(self._wrappers.items()))
        self.draft.set_source(helpers.file_of(rewriting.WRAPPERS), "".join(definitions.values()))

    def _add_helpers(self) -> None:
        code = "".join(source.text for source in self.draft.sources.values())
        text = helpers.source_for(code, self._text_of(helpers.HELPERS), self._offered_helpers)
        if text:
            self.draft.set_source(helpers.file_of(helpers.HELPERS), text)

    def _note_code(self, result: Repaired) -> None:
        """Calls are shown in the files that the owner has, which for a legacy archive are not the draft's."""
        old = self._unedited_sources | self._archive.sources
        new = self._archive.sources | self._rewritten
        for name, source in self.draft.sources.items():
            if source is not self._unedited_sources.get(name):
                new[name] = source
        for name, source in new.items():
            if source is not old.get(name):
                result.before[name] = old[name].text if name in old else ""
                result.after[name] = source.text

    def _stale_records(self, changed_code: list[str]) -> list[str]:
        """Those that describe the code or data as they were."""
        stale = [f"{name}.debug_pkl" for name in changed_code]
        if changed_code or self.draft.records != self._unedited_records:
            stale += [name for name in self.draft.records if name.startswith(bytecode.WITH_ITS_RECORDS)]
        return stale


def _call_repairs(met: dict[Change, list[Occurrence]]) -> Iterator[tuple[Site, Rewrite]]:
    for occurrences in met.values():
        for occurrence in occurrences:
            if occurrence.call and occurrence.settled:
                yield occurrence.call
