"""One operator call as an archive of its own, and what comes of making it under one torch."""

from collections.abc import Collection
from dataclasses import dataclass, replace
from pathlib import Path
from typing import NamedTuple

import msgspec

from bc_suite.archive import write
from bc_suite.archive.craft import Method, craft
from bc_suite.archive.read import LEGACY
from bc_suite.changes.call_repairs import Respelled
from bc_suite.golden.values import Dict, List, Tuple, Value, show, tensors_in
from bc_suite.locate.operands import Operands
from bc_suite.readers import bulk
from bc_suite.readers.observation import WorkerDied
from bc_suite.readers.requests import Request
from bc_suite.readers.workers import Worker

# How far worker/lone.py moves an element of a nudged operand, as a share of it.
NUDGE = 2.0**-40
CODE_RECORD = "call/code/__torch__.py"


def operand_name(position: int) -> str:
    return f"a{position}"


@dataclass(frozen=True)
class LoneCall:
    """A call in the dialect of archived code, such as `torch.div(a0, 2)`, with the types of a0, a1 and so on.

    Its meaning also depends on the archive's format version and on whether a method or a function makes it, since
    torch's upgraders skip functions. `grad` is the grad mode, and `engine` a quantized engine that was chosen.
    `files` are the code that a repaired call needs, each with its name.
    """

    operator: str
    text: str
    types: tuple[str, ...]
    format_version: int
    in_function: bool = False
    grad: bool = True
    engine: str | None = None
    files: tuple[tuple[str, str], ...] = ()

    def respelled(self, repair: Respelled | None) -> "LoneCall":
        return replace(self, text=repair.text, files=repair.files) if repair else self

    def archive(self, *, legacy: bool) -> bytes:
        if legacy:
            parameters = [(operand_name(position), kind) for position, kind in enumerate(self.types)]
            return craft([Method(f"return {self.text}", parameters, returns=None)], container=LEGACY)
        records = {name.removeprefix("call/"): data for name, data in self.records.items()}
        return write.to_bytes("call", records | {name: code.encode() for name, code in self.files})

    @property
    def code(self) -> str:
        names = [operand_name(position) for position in range(len(self.types))]
        parameters = [f"{name}: {kind}" for name, kind in zip(names, self.types, strict=True)]
        method = f"class Call(Module):\n  __parameters__ = []\n  def forward({', '.join(['self', *parameters])}):\n"
        if not self.in_function:
            return f"{method}    return {self.text}\n"
        function = f"def call({', '.join(parameters)}):\n  return {self.text}\n"
        return f"{method}    return __torch__.call({', '.join(names)})\n{function}"

    @property
    def records(self) -> dict[str, bytes]:
        """Those of an archive whose `forward` makes the call."""
        return {
            "call/version": str(self.format_version).encode(),
            "call/data.pkl": b"\x80\x02c__torch__\nCall\n)\x81}b.",
            "call/constants.pkl": b"\x80\x02).",
            CODE_RECORD: self.code.encode(errors="surrogateescape"),
        }


class Part(NamedTuple):
    """Something that a call gives: as people are told of it, and as a repro reaches it."""

    label: str
    expression: str


RESULT = Part("the result", "result")


class LoneResult(msgspec.Struct):
    """What a call gave, or its error. `mutated` and `gradients` go by the operand's position.

    `drew` says that it took random numbers, and `is_view` that its result shares an operand's memory. With `packs`,
    the result is packed weights, which are compared only by what the calls that use them give.
    """

    output: Value = None
    mutated: dict[int, Value] = {}
    gradients: dict[int, Value] = {}
    gradient_error: str | None = None
    drew: bool = False
    is_view: bool = False
    packs: bool = False
    error: str | None = None
    loads: bool = True
    death: str | None = None

    @property
    def failed(self) -> bool:
        return self.error is not None or self.death is not None

    def parts(self) -> dict[Part, Value]:
        """Each tensor and plain value in it."""
        parts = _leaves(RESULT, self.output)
        for position, value in self.mutated.items():
            name = operand_name(position)
            parts |= _leaves(Part(f"{name} after the call", name), value)
        for position, value in self.gradients.items():
            name = operand_name(position)
            parts[Part(f"the gradient for {name}", f"gradient({name})")] = value
        return parts


def item_of(whole: Part, key: object) -> Part:
    return Part(f"item {key} of {whole.label}", f"{whole.expression}[{key}]")


def _leaves(part: Part, value: Value) -> dict[Part, Value]:
    items: list[tuple[object, Value]]
    match value:
        case List(values) | Tuple(values) if values:
            items = list(enumerate(values))
        case Dict(pairs) if pairs:
            items = [(show(key), item) for key, item in pairs]
        case _:
            return {part: value}
    leaves: dict[Part, Value] = {}
    for key, item in items:
        leaves |= _leaves(item_of(part, key), item)
    return leaves


class _MakeCall(Request[LoneResult], frozen=True):
    handler = "lone.call"
    answer = LoneResult

    records: dict[str, bytes]
    operands: list[Value]
    source: str
    target: str
    most_bytes: int
    grad: bool
    gradients: bool
    engine: str | None
    wide: bool
    nudge: int
    watched: list[int]


@dataclass(frozen=True)
class Caller:
    """Makes calls alone under one torch. With `gradients`, it differentiates them too."""

    worker: Worker
    scratch: Path
    gradients: bool

    def make(
        self, call: LoneCall, operands: Operands, watched: Collection[int] = (), *, wide: bool = False, nudge: int = 0
    ) -> LoneResult:
        """The operands at the positions `watched` count as mutated, whether or not they are.

        With `wide`, floats are float64. Each `nudge` from 1 up then moves every one of them a little, in its own way.
        """
        request = _MakeCall(
            call.records,
            operands.values,
            str(operands.file),
            str(self.scratch),
            bulk.MOST_RESULT_BYTES,
            call.grad,
            self.gradients,
            call.engine,
            wide,
            nudge,
            list(watched),
        )
        try:
            result = self.worker.ask(request)
            results_file = bulk.BulkFile(self.scratch)
            for tensor in tensors_in(result.output, *result.mutated.values(), *result.gradients.values()):
                results_file.fill(tensor)
            return result
        except WorkerDied as died:
            return LoneResult(death=died.how)
        finally:
            self.scratch.unlink(missing_ok=True)
