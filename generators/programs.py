"""A case made of many short programs, each a method of one module, so that a failure is named after its program."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from textwrap import dedent, indent

from bc_suite import releases
from bc_suite.golden.record import Expected, RecordedCall
from bc_suite.golden.values import Value
from bc_suite.readers.messages import ANY_WORDS
from generators.cases import Case, type_of

WRITERS = ("1.12.1", releases.REFERENCE)
# For what 1.12 gets wrong in its optimiser, or only on some CPUs.
RECENT_WRITERS = (releases.REFERENCE,)
_FUNCTION = re.compile(r"def (\w+)\((.*?)\):\n((?:(?: .*)?\n)+)")


@dataclass(frozen=True)
class Program:
    name: str
    parameters: list[str]
    body: str


@dataclass(frozen=True, kw_only=True)
class Programs(Case):
    """`code` is functions. A parameter gets the value of its name in `inputs`, or in turn each of those in `series`.

    A function whose name ends in `_raises` must raise, in any words. All may use `self`, whose `__init__` is `members`,
    and what `helpers` defines.
    """

    series: Mapping[str, list[Value]] = field(default_factory=dict)
    members: str = ""
    helpers: str = ""
    writers: tuple[str, ...] = WRITERS

    @property
    def programs(self) -> list[Program]:
        programs = []
        for text in re.split(r"\n(?=\S)", dedent(self.code).strip()):
            match = _FUNCTION.fullmatch(text + "\n")
            if match is None:
                raise ValueError(f"{self.name} has something other than a plain function: {text}")
            name, parameters, body = match.groups()
            programs.append(Program(name, re.findall(r"\w+", parameters), body))
        return programs

    def _values(self, parameter: str) -> list[Value]:
        return self.series.get(parameter) or [self.inputs[parameter]]

    def _method(self, program: Program) -> str:
        typed = [f"{name}: {type_of(self._values(name)[0])}" for name in program.parameters]
        return f"@method\ndef {program.name}({', '.join(['self', *typed])}):\n{program.body}"

    @property
    def source(self) -> str:
        members = indent("super().__init__()\n" + dedent(self.members), "    ")
        methods = "\n".join([f"def __init__(self):\n{members}", *map(self._method, self.programs)])
        return f"{dedent(self.helpers)}\nclass Model(Module):\n{indent(methods, '    ')}"

    @property
    def calls(self) -> list[RecordedCall]:
        calls = []
        for program in self.programs:
            results: list[Expected | None] = []
            if program.name.endswith("_raises"):
                results.append(Expected(raises=[ANY_WORDS]))
            choices = [self._values(name) for name in program.parameters]
            for turn in range(max(map(len, choices), default=1)):
                inputs = [values[turn % len(values)] for values in choices]
                calls.append(RecordedCall(method=program.name, inputs=inputs, results=results))
        return calls
