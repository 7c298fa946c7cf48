"""What has been seen of an archive's calls, visit by visit."""

import ast
from collections import Counter
from dataclasses import dataclass, field

from bc_suite.archive.read import Archive
from bc_suite.golden.values import Tensor, Value, show
from bc_suite.locate.evidence import verified_repro
from bc_suite.locate.judge import Discrepancy, Rerun, Weight
from bc_suite.locate.location import CallPlace, ChangedCall, PassedOver
from bc_suite.locate.lone import operand_name
from bc_suite.script.source import Invocation

_MOST_SHOWN = 200


def _described(operand: Value) -> str:
    text = str(operand) if isinstance(operand, Tensor) else show(operand)
    return text if len(text) <= _MOST_SHOWN else f"{text[:_MOST_SHOWN]}..."


@dataclass
class Tally:
    """Each table goes by the call in the code. `subtle` calls are blamed only if nothing else can be."""

    archive: Archive
    changed: dict[ast.Call, ChangedCall] = field(default_factory=dict)
    subtle: dict[ast.Call, ChangedCall] = field(default_factory=dict)
    arbitrary: dict[ast.Call, PassedOver] = field(default_factory=dict)
    skipped: dict[ast.Call, PassedOver] = field(default_factory=dict)
    visits: Counter[ast.Call] = field(default_factory=Counter)
    rounded: int = 0
    _occasion: str = ""
    _visits_before: Counter[ast.Call] = field(default_factory=Counter)

    def begin(self, occasion: str) -> None:
        """Says which example is played from here on."""
        self._occasion, self._visits_before = occasion, self.visits.copy()

    def begin_again(self) -> None:
        """Forgets the visits since `begin`, which will be made again."""
        self.visits = self._visits_before.copy()

    def skip(self, call: Invocation, why: str) -> None:
        if call.node not in self.skipped:
            self.skipped[call.node] = PassedOver(self._place(call), why)

    def add(self, call: Invocation, callers: list[Invocation], rerun: Rerun) -> None:
        self.visits[call.node] += 1
        discrepancy = rerun.discrepancy()
        match discrepancy:
            case Discrepancy(Weight.ROUNDING):
                self.rounded += 1
            case Discrepancy(Weight.ARBITRARY) if call.node not in self.arbitrary:
                self.arbitrary[call.node] = PassedOver(self._place(call), discrepancy.text)
            case Discrepancy(Weight.SUBTLE | Weight.CHANGE):
                self._blame(call, callers, rerun, discrepancy)

    def counted(self, table: dict[ast.Call, ChangedCall]) -> list[ChangedCall]:
        for node, changed in table.items():
            changed.visits = self.visits[node]
            changed.failures = min(changed.failures, changed.visits)
        return list(table.values())

    def _blame(self, call: Invocation, callers: list[Invocation], rerun: Rerun, discrepancy: Discrepancy) -> None:
        table = self.changed if discrepancy.weight == Weight.CHANGE else self.subtle
        if call.node in table:
            table[call.node].failures += 1
            return
        operands = {}
        for position, operand in enumerate(rerun.operands.values):
            if operand is not None:
                operands[operand_name(position)] = _described(operand)
        table[call.node] = ChangedCall(
            place=self._place(call),
            callers=self._innermost(call, callers),
            difference=discrepancy.text,
            old=discrepancy.old,
            new=discrepancy.new,
            spelled=rerun.call.text,
            operands=operands,
            occasion=self._occasion,
            visit=self.visits[call.node] - self._visits_before[call.node],
            repro=verified_repro(rerun, discrepancy),
        )

    def _innermost(self, call: Invocation, callers: list[Invocation]) -> list[CallPlace]:
        """As many callers as it takes to reach code that only one module runs."""
        places = []
        for caller in reversed(callers):
            if len(self._modules(call)) == 1:
                break
            places.append(self._place(caller))
            call = caller
        return places

    def _modules(self, call: Invocation) -> tuple[str, ...]:
        owner = call.function.member.owner if call.function else None
        return tuple(module.path for module in self.archive.root.walk() if module.owner == owner)

    def _place(self, call: Invocation) -> CallPlace:
        modules = self._modules(call)
        module = modules[0] if len(modules) == 1 else None
        return CallPlace(call.name, call.source.name, call.node.lineno, call.text, module)
