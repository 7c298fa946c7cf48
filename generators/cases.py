"""What a case is, and the short ways to write one."""

import re
from collections.abc import Mapping
from dataclasses import KW_ONLY, dataclass, field
from textwrap import dedent, indent
from typing import Any, Literal

import numpy as np
from msgspec.structs import replace

from bc_suite import releases
from bc_suite.archive.read import CURRENT
from bc_suite.golden import values
from bc_suite.golden.corpus import Twin
from bc_suite.golden.record import ROUNDS, Action, Conditions, Example, Expected, GradMode, RecordedCall, Tolerance
from bc_suite.golden.values import Value

# For results that no summation order can move.
TIGHT = Tolerance(rtol=1e-6, atol=1e-6)


def tensor(data: object, dtype: str = "float32", **properties: Any) -> values.Tensor:
    return replace(values.from_array(np.array(data, dtype=dtype)), **properties)


def ramp(*shape: int, dtype: str = "float32", **properties: Any) -> values.Tensor:
    """Small values of both signs in no order, exact in every float type."""
    steps = (np.arange(int(np.prod(shape))) * 7 % 17 - 8).reshape(shape)
    return tensor(steps / 4 if "float" in dtype else steps, dtype, **properties)


def ints(*items: int) -> values.List:
    return values.List(list(items))


def is_writer(release: str, writers: tuple[str, ...]) -> bool:
    """With `writers` given, only they write a case, and any torch that is newer than them or built from source."""
    if not writers or release in writers or not re.fullmatch(r"[\d.]+", release):
        return True
    return releases.order(release) > releases.order(writers[-1])


def type_of(value: Value) -> str:
    """The TorchScript annotation for a value."""
    match value:
        case values.List(items):
            return f"List[{type_of(items[0])}]"
        case values.Tuple(items):
            return f"Tuple[{', '.join(map(type_of, items))}]"
        case values.Dict(pairs):
            return f"Dict[{type_of(pairs[0][0])}, {type_of(pairs[0][1])}]"
        case values.Float():
            return "float"
        case values.Complex():
            return "complex"
    return type(value).__name__


@dataclass(frozen=True)
class Case:
    """One program. `code` is the body of `forward`, whose parameters are `inputs`; or a whole `class Model`.

    script, trace: each release compiles the Python. craft: it is archived code, put in `container` without torch.
    `raises` holds phrases, one of which the run's error must have; with `may_raise`, a run may also succeed.
    `rejected` does the same for loading. `then` is more calls on the same load, each a method and its inputs.
    The calls are made `rounds` times in each of `modes`, and all that again after each sequence in `after_loading`.
    `mobile` saves it with bytecode. `gradients` records those of the inputs that require grad, and `aliases`
    the inputs that each output shares memory with.
    `writers` are the past releases that write it, or that may record a crafted one, if not all do. `unreadable` is for
    a break in which today's releases can't load what they save, which is otherwise a fault to stop at. So is a module
    that is `changed_by_saving`, and a case that no release can express, unless it `may_be_inexpressible`.
    """

    name: str
    code: str
    inputs: Mapping[str, Value] = field(default_factory=dict)
    _: KW_ONLY
    how: Literal["script", "trace", "craft"] = "script"
    container: str = CURRENT
    format_version: int | None = None
    returns: str | None = "Tensor"
    twin: Twin | None = None
    raises: tuple[str, ...] = ()
    may_raise: bool = False
    rejected: tuple[str, ...] = ()
    needs_accelerator: bool = False
    metadata_only: bool = False
    tolerance: Tolerance | None = None
    then: tuple[tuple[str, list[Value]], ...] = ()
    rounds: int = ROUNDS
    modes: tuple[GradMode, ...] = ("grad",)
    after_loading: tuple[list[Action], ...] = ([],)
    extra_files: Mapping[str, str] = field(default_factory=dict)
    mobile: bool = False
    gradients: bool = False
    aliases: bool = False
    writers: tuple[str, ...] = ()
    unreadable: bool = False
    changed_by_saving: bool = False
    may_be_inexpressible: bool = False

    def completed(self) -> "Case":
        """With whatever is too slow to work out before the case is to be written."""
        return self

    @property
    def conditions(self) -> Conditions | None:
        conditions = Conditions(gradients=self.gradients, aliases=self.aliases)
        return None if conditions == Conditions() else conditions

    @property
    def parameters(self) -> list[tuple[str, str]]:
        return [(name, type_of(value)) for name, value in self.inputs.items()]

    @property
    def source(self) -> str:
        code = dedent(self.code).strip() + "\n"
        if "class Model(" in code:
            return code
        parameters = ["self", *(name if kind == "Tensor" else f"{name}: {kind}" for name, kind in self.parameters)]
        return f"class Model(Module):\n    @method\n    def forward({', '.join(parameters)}):\n{indent(code, ' ' * 8)}"

    @property
    def calls(self) -> list[RecordedCall]:
        results: list[Expected | None] = [Expected(raises=list(self.raises))] if self.raises else []
        calls = []
        for method, given in [("forward", list(self.inputs.values())), *self.then]:
            calls.append(RecordedCall(method=method, inputs=given, metadata_only=self.metadata_only, results=results))
        return calls

    @property
    def examples(self) -> list[Example]:
        modes, calls = list(self.modes), self.calls
        return [Example(modes=modes, after_loading=actions, calls=calls) for actions in self.after_loading]
