"""`--freeze-results`: storing what this torch gives where a known break applies."""

from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

from bc_suite import files, releases
from bc_suite.findings import Finding, make
from bc_suite.golden.known import KnownResult, KnownResults
from bc_suite.jobs.check.known.holding import Holding
from bc_suite.readers.workers import Torch, Worker

_IF_IT_VARIES = "If torch leaves that result open, as with uninitialised memory, list the method under `unspecified`."


class Freezer:
    """Gathers the results of a run, which threads may add at once. Nothing is written before `save`.

    A new result must come again from `second_torch`: the workers of one start find the same in uninitialised memory.
    """

    def __init__(self, second_torch: Torch) -> None:
        self._second_torch = second_torch
        self._changed: dict[Path, KnownResults] = {}
        self._sources: list[Path] = []

    def freeze(self, holding: Holding, look_again: Callable[[Worker], Holding]) -> list[Finding]:
        """For an archive whose errors are all declared. `look_again` examines it in another worker."""
        refusal = holding.of_refusal()
        if refusal:
            return refusal
        known = holding.frozen_that_holds() if holding.runs else {}
        if known is None:
            known = holding.as_seen()
            with Worker(self._second_torch) as worker:
                faults = look_again(worker).faults(known)
            if faults:
                lead = "nothing was frozen, since a second run gave another result: "
                return [replace(fault, message=lead + fault.message, next_step=_IF_IT_VARIES) for fault in faults]
        if known == holding.frozen.get(holding.reader, {}):
            return []
        self._put(holding, known)
        release = releases.show(holding.reader)
        return [make("known-result-frozen", f"what torch {release} gives is now its known result; review the diff")]

    def _put(self, holding: Holding, known: KnownResult) -> None:
        """Beside the user's own known-breaks file, if they gave one."""
        results, *_ = [file.results for file in holding.declared if file.results]
        by_reader = {**results.archives.get(holding.key, {}), holding.reader: known}
        if not known:
            by_reader.pop(holding.reader)
        results.archives[holding.key] = by_reader
        self._changed[results.path] = results
        self._sources.append(holding.subject.path)

    def save(self) -> None:
        for results in self._changed.values():
            results.save(files.mode_for([results.path, *self._sources]))
