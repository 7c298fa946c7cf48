"""Mobile bytecode for methods that each make one operator call."""

from collections.abc import Sequence
from dataclasses import dataclass

# From this version on, a call says how many arguments it passes, and the interpreter adds the defaults.
COUNTS_ARGUMENTS = 6


@dataclass(frozen=True)
class BytecodeCall:
    """A method that passes its parameters to an overload, in order, and returns what that leaves.

    A None among `arguments` is passed as None. `beneath` are constants that lie on the stack under the call's own.
    """

    method: str
    operator: str
    overload: str
    arguments: Sequence[str | None]
    results: int = 0
    beneath: Sequence[str] = ()


@dataclass(frozen=True)
class CraftedBytecode:
    version: int
    calls: Sequence[BytecodeCall]


def _instructions(call: BytecodeCall, registers: list[str]) -> tuple[tuple[str, int, int], ...]:
    """Registers count from 1. Constant 0 is None, and the others are `call.beneath`."""
    steps = [("STOREN", 1, len(registers)), ("DROPR", 1, 0)]
    steps += [("LOADC", number, 0) for number in range(1, len(call.beneath) + 1)]
    for name in call.arguments:
        steps.append(("LOADC", 0, 0) if name is None else ("MOVE", registers.index(name) + 1, 0))
    steps.append(("OP", 0, 0))
    if call.results == 0:
        steps.append(("LOADC", 0, 0))
    elif call.results > 1:
        steps.append(("TUPLE_CONSTRUCT", call.results, 0))
    return (*steps, ("RET", 0, 0))


def _untyped(name: str) -> tuple[object, ...]:
    return ("name", name), ("type", "Any"), ("default_value", None)


def _function(call: BytecodeCall, owner: str, version: int) -> tuple[object, ...]:
    registers = ["self", *filter(None, call.arguments)]
    operator: tuple[object, ...] = (call.operator, call.overload)
    if version >= COUNTS_ARGUMENTS:
        operator += (len(call.arguments),)
    code = (
        ("instructions", _instructions(call, registers)),
        ("operators", (operator,)),
        ("constants", (None, *call.beneath)),
        ("types", ()),
        ("register_size", len(registers)),
    )
    signature = (("arguments", tuple(map(_untyped, registers))), ("returns", (_untyped(""),)))
    return f"{owner}.{call.method}", code, signature


def table(bytecode: CraftedBytecode, owner: str) -> tuple[object, ...]:
    """What `bytecode.pkl` holds, for methods of the class `owner`."""
    return bytecode.version, *(_function(call, owner, bytecode.version) for call in bytecode.calls)
