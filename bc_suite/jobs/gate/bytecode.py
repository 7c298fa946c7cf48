"""Judging a changed schema by what the lite interpreter does with saved bytecode that calls it.

Bytecode names its overload and passes arguments by position. A witness passes each argument's own name as its value, to
a probe: an operator with the candidate's overload name, parameters, defaults and outputs, whose kernel notes what came.
"""

import re
from dataclasses import dataclass, field

import msgspec

from bc_suite import releases
from bc_suite.archive.craft import craft
from bc_suite.archive.craft.bytecode import COUNTS_ARGUMENTS, BytecodeCall, CraftedBytecode
from bc_suite.jobs.gate import scratch
from bc_suite.jobs.gate.evidence import Evidence
from bc_suite.jobs.gate.ruling import SchemaRuling
from bc_suite.readers import messages
from bc_suite.readers.observation import WorkerDied
from bc_suite.readers.requests import Request
from bc_suite.readers.workers import Worker
from bc_suite.schemas.difference import counterpart
from bc_suite.schemas.schema import Argument, Schema
from bc_suite.schemas.witnesses import omissible, parameter_name, witnesses

# No supported interpreter reads the bytecode of earlier releases.
WRITTEN_SINCE = (1, 7)
_VERSIONS = (4, 5, 6, 7, 8)
_OMITS_BEFORE_OUT = 7
_NAMESPACE = "bc_probe"
_STRAY = "a stray value"


class _DefineProbe(Request[None], frozen=True):
    handler = "witnesses.define_probe"
    answer = None

    namespace: str
    schema: str


class _Arrival(msgspec.Struct):
    received: dict[str, str] = {}
    error: str | None = None


class _RunBytecode(Request[dict[str, _Arrival]], frozen=True):
    handler = "witnesses.run_bytecode"
    answer = dict[str, _Arrival]

    path: str
    calls: dict[str, list[str]]


@dataclass(frozen=True)
class _Fault:
    """A saved call that went wrong: `what` in words, and what the kernel or the interpreter made of it."""

    version: int
    given: list[Argument]
    what: str
    seen: str


def _spellings(old: Schema, version: int) -> list[list[Argument]]:
    """The arguments that a call in this version may pass, the longest call first."""
    has_outputs = any(argument.is_out for argument in old.arguments)
    omits_defaults = version >= (_OMITS_BEFORE_OUT if has_outputs else COUNTS_ARGUMENTS)
    droppable = omissible(old, releases.REFERENCE) if omits_defaults else []
    spellings = [list(old.arguments)]
    for dropped in droppable:
        spellings.append([argument for argument in spellings[-1] if argument != dropped])
    return spellings


def _probe_text(name: str, target: Schema) -> str:
    parameters = []
    for index, argument in enumerate(target.arguments):
        kind = f"Tensor(a{index}!)" if argument.keyword and argument.is_written else "str"
        has_default = argument.default is not None and kind == "str"
        parameters.append(f'{kind} {argument.name}="its default"' if has_default else f"{kind} {argument.name}")
    overload = f".{target.overload}" if target.overload else ""
    return f"{name}{overload}({', '.join(['*', *parameters] if parameters else [])}) -> ()"


def _intended(argument: Argument, old: Schema, target: Schema) -> Argument | None:
    """The parameter that should get an argument. To bytecode, any argument may be renamed in its place."""
    if same := counterpart(argument, old, target):
        return same
    index = old.arguments.index(argument)
    in_its_place = target.arguments[index] if index < len(target.arguments) else None
    return in_its_place if in_its_place and in_its_place.name not in old.by_name else None


def _misrouting(given: list[Argument], old: Schema, target: Schema, received: dict[str, str]) -> str | None:
    """In words, the first argument that reached the wrong parameter."""
    if _STRAY in received.values():
        return "passes too few arguments, so the kernel takes other values off the stack"
    reached = {value: parameter for parameter, value in received.items()}
    for argument in given:
        intended = _intended(argument, old, target)
        if argument.name not in reached:
            return f"passes {argument.name}, which reaches no parameter"
        if not intended or reached[argument.name] != intended.name:
            return f"passes its {argument.name} as {reached[argument.name]}"
    return None


def _kernel_line(target: Schema, received: dict[str, str]) -> str:
    values = []
    for argument in target.arguments:
        value = f"<{received[argument.name]}>" if argument.name in received else argument.written_default
        values.append(f"{argument.name}={value}")
    return f"kernel: {target.name}({', '.join(values)})"


def _versions(faults: list[_Fault]) -> str:
    numbers = sorted({fault.version for fault in faults})
    if len(numbers) == 1:
        return f"version {numbers[0]}"
    if len(numbers) > 2 and numbers == list(range(numbers[0], numbers[-1] + 1)):
        return f"versions {numbers[0]} to {numbers[-1]}"
    return f"versions {', '.join(map(str, numbers[:-1]))} and {numbers[-1]}"


@dataclass
class BytecodeJudge:
    worker: Worker
    release: str
    evidence: Evidence
    _probes: int = field(default=0, init=False)

    def try_calls(self, ruling: SchemaRuling) -> bool:
        """Whether saved bytecode could be tried at all."""
        old, namesakes = ruling.change.old, ruling.change.namesakes
        if releases.minor(self.release) < WRITTEN_SINCE or len(namesakes) > 1:
            return False
        target = namesakes[0] if namesakes else None
        if old.variadic or (target and target.variadic):
            return False
        build = self.worker.torch.build
        if not build.has_lite_interpreter:
            ruling.add("unproven", f"saved bytecode was not tried: torch {build.release} has no lite interpreter")
            return False
        probe = self._define_probe(target)
        try:
            faults = [fault for version in _VERSIONS for fault in self._faults(probe, old, target, version)]
        except WorkerDied as died:
            ruling.add("unproven", f"saved bytecode could not be tried: the lite interpreter {died}")
            return False
        if faults:
            self._report(ruling, target, faults)
        return True

    def _define_probe(self, target: Schema | None) -> str:
        """The probe's name. Without a target it stays undefined, as the saved overload is."""
        self._probes += 1
        name = f"probe{self._probes}"
        if target:
            request = _DefineProbe(_NAMESPACE, _probe_text(name, target))
            self.worker.ask(request)
            self.worker.on_restart.append(request)
        return f"{_NAMESPACE}::{name}"

    def _faults(self, probe: str, old: Schema, target: Schema | None, version: int) -> list[_Fault]:
        spellings = {f"call{number}": given for number, given in enumerate(_spellings(old, version))}
        # A kernel that wants more than it was given reads below its arguments, which must not be off the stack.
        strays = [_STRAY] * len(target.arguments if target else ())
        calls = [
            BytecodeCall(method, probe, old.overload, list(map(parameter_name, given)), beneath=strays)
            for method, given in spellings.items()
        ]
        inputs = {method: [argument.name for argument in given] for method, given in spellings.items()}
        with self.worker.torch.scratch_file() as path:
            path.write_bytes(craft([], bytecode=CraftedBytecode(version, calls)))
            arrivals = self.worker.ask(_RunBytecode(str(path), inputs))
        faults = []
        for method, given in spellings.items():
            arrival = arrivals[method]
            if arrival.error or not target:
                reason = messages.reason(arrival.error or "").replace(probe, old.operator)
                reason = re.split(" Please check| Debug info", reason)[0]
                what = "fails" if target else f"names {old.full_name}, which is gone"
                faults.append(_Fault(version, given, what, f"interpreter: {reason}"))
            elif harm := _misrouting(given, old, target, arrival.received) or self._mistyping(given, old, target):
                faults.append(_Fault(version, given, harm, _kernel_line(target, arrival.received)))
        return faults

    def _mistyping(self, given: list[Argument], old: Schema, target: Schema) -> str | None:
        """The loader converts some arguments, such as an int to a list. Bytecode converts none."""
        for argument in given:
            intended = _intended(argument, old, target)
            if intended and not scratch.fits(self.worker, argument.type, intended.type):
                return f"passes its {argument.written_type} unconverted, as `{intended.written_type} {intended.name}`"
        return None

    def _report(self, ruling: SchemaRuling, target: Schema | None, faults: list[_Fault]) -> None:
        old = ruling.change.old
        shown = max(faults, key=lambda fault: fault.version)
        passed = ", ".join(f"<{argument.name}>" for argument in shown.given)
        lines = [f"call:   {old.full_name}({passed})", shown.seen]
        if self.evidence.folder:
            lines.append(f"witness: {self.evidence.keep(old, self._archive(old, shown), '.ptl')}")
        message = f"in mobile bytecode of {_versions(faults)}, a saved call {shown.what}"
        detail = "\n".join(lines)
        if shown.version >= _OMITS_BEFORE_OUT:
            step = "Add arguments last, with a default, and keep each overload's name and types."
            ruling.add("bytecode-broken", message, new=target, detail=detail, next_step=step)
        else:
            message += ". Later versions, which torch writes since 1.10, survive"
            ruling.add("bytecode-broken", message, severity="warning", new=target, detail=detail)

    def _archive(self, old: Schema, fault: _Fault) -> bytes:
        """The call with the real operator's name and types, for a build that has the change."""
        witness = next(built for built in witnesses(old, releases.REFERENCE) if list(built.given) == fault.given)
        arguments = [None if argument.name in witness.nones else parameter_name(argument) for argument in witness.given]
        call = BytecodeCall("forward", old.operator, old.overload, arguments, len(old.results))
        return craft([witness.method()], bytecode=CraftedBytecode(fault.version, [call]))
