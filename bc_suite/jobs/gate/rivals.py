"""New overloads that take the saved calls of an unchanged one: archived source names no overload."""

import ast
from collections.abc import Iterator
from dataclasses import dataclass

from bc_suite.findings import Finding
from bc_suite.jobs.gate.loader import Loaded, Loader, ScratchLoader
from bc_suite.jobs.gate.ruling import about
from bc_suite.schemas.history import bind
from bc_suite.schemas.schema import Schema
from bc_suite.schemas.witnesses import Unbuildable, Witness, witnesses


def _may_fit(witness: Witness, rivals: list[Schema]) -> bool:
    call = ast.parse(witness.call(), mode="eval").body
    return isinstance(call, ast.Call) and any(bind(call, rival) is not None for rival in rivals)


@dataclass(frozen=True)
class RivalJudge:
    """`control` has the baseline's overloads. A `candidate` in a scratch namespace has the new ones first."""

    release: str
    control: Loader
    candidate: Loader

    def judge(self, old: Schema, rivals: list[Schema]) -> Iterator[Finding]:
        try:
            calls = witnesses(old, self.release) + witnesses(old, self.release, scalar="int")
        except Unbuildable:
            return
        contested = [witness for witness in dict.fromkeys(calls) if _may_fit(witness, rivals)]
        sound = [loaded.witness for loaded in self.control.load(contested) if not loaded.rejection]
        answers = self.candidate.load(sound)
        signatures = {rival.signature for rival in rivals if rival.meaning != old.meaning}
        rejected = [loaded for loaded in answers if loaded.rejection]
        taken = [loaded for loaded in answers if loaded.overload and loaded.overload.signature in signatures]
        if rejected or taken:
            yield self._finding(old, (rejected or taken)[0])

    def _finding(self, old: Schema, loaded: Loaded) -> Finding:
        is_certain = not isinstance(self.candidate, ScratchLoader)
        outcome = "no longer loads" if loaded.rejection else "may not mean the same"
        message = f"a saved call goes to a new overload, and {outcome}"
        if not is_certain:
            message = f"unless this overload is registered first, {message}"
        detail = f"call:   {loaded.witness.call()}"
        if loaded.rejection:
            detail += f"\nloader: {loaded.rejection}"
        id = "call-rejected" if loaded.rejection and is_certain else "call-captured"
        return about(old.full_name, id, message, old=old, new=loaded.overload, detail=detail)
