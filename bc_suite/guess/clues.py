"""What the code behind a test says of the inputs that would make it come out the other way."""

import ast
import math
from dataclasses import dataclass, field

from bc_suite.model.branching import Branching
from bc_suite.script.constants import literal
from bc_suite.script.flow import Slot, Value
from bc_suite.script.source import called_name

_MOST_CONSTANTS = 8
# Further back, a value says little of the test.
_NEAR = 150


@dataclass
class Clues:
    """`numbers` and `texts` are the constants near the test, and `parts` the calls and names there, the nearest first.

    `slots` are all the variables, parameters and attributes that it depends on.
    """

    numbers: list[int | float] = field(default_factory=list)
    texts: list[str] = field(default_factory=list)
    parts: list[ast.expr] = field(default_factory=list)
    slots: set[Slot] = field(default_factory=set)

    @classmethod
    def behind(cls, test: ast.expr, branching: Branching) -> "Clues":
        clues = cls()
        for distance, value in enumerate(branching.behind(test, through_tensors=True)):
            if isinstance(value, Slot):
                clues.slots.add(value)
            if distance < _NEAR:
                clues._note(value, branching)
        return clues

    @property
    def counts(self) -> list[int]:
        """The numbers that may be a size, a length or a number of calls."""
        return [int(number) for number in self.numbers if number >= 0]

    @property
    def reads_attribute(self) -> bool:
        return any(slot.attribute for slot in self.slots)

    def asks(self, *operators: str) -> bool:
        calls = [part for part in self.parts if isinstance(part, ast.Call)]
        return any(called_name(call).removeprefix("prim::") in operators for call in calls)

    def _note(self, value: Value, branching: Branching) -> None:
        if isinstance(value, ast.Call | ast.Name):
            self.parts.append(value)
        if isinstance(value, ast.expr):
            self._note_constant(literal(value))
        elif isinstance(value, Slot) and value.attribute:
            for saved in sorted(branching.analysis.constants_as_saved.of(value), key=repr):
                self._note_constant(saved)

    def _note_constant(self, constant: object) -> None:
        match constant:
            case bool():
                pass
            case int() | float() if math.isfinite(constant) and constant not in self.numbers:
                self.numbers = [*self.numbers, constant][:_MOST_CONSTANTS]
            case str() if constant not in self.texts:
                self.texts = [*self.texts, constant][:_MOST_CONSTANTS]
