"""The calls that a user asks to record, and turning them into an archive's examples."""

import ast
from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass
from pathlib import Path
from typing import NamedTuple

import msgspec

from bc_suite.archive.read import Archive
from bc_suite.findings import BcSuiteError, count
from bc_suite.golden.record import Expected, RecordedCall
from bc_suite.golden.values import Value
from bc_suite.jobs.record.inputs import Inputs, read_arrays, read_json


@dataclass(frozen=True)
class Call:
    """One call to record. Each input is an array, a tensor, a plain value, or text as `--input` takes it.

    With `raises`, the call must fail with an error that contains that phrase.
    """

    inputs: Sequence[object] = ()
    _: KW_ONLY
    method: str = "forward"
    raises: str | None = None


class _PlannedCall(msgspec.Struct, forbid_unknown_fields=True):
    inputs: list[object] = []
    method: str = "forward"
    raises: str | None = None


class _Signature(NamedTuple):
    parameters: list[ast.arg]
    required: int


def read_plan(path: Path) -> list[list[Call]]:
    """A JSON list of examples, each one call or a list of calls."""
    try:
        plan = msgspec.convert(read_json(path), list[_PlannedCall | list[_PlannedCall]])
    except msgspec.ValidationError as error:
        step = 'Write it like [{"inputs": ["float32[2]"]}].'
        raise BcSuiteError(f"{path} is not a plan: {error}", next_step=step) from None
    examples = [each if isinstance(each, list) else [each] for each in plan]
    return [[Call(call.inputs, method=call.method, raises=call.raises) for call in calls] for calls in examples]


def _given(call: Call) -> list[object]:
    return [call.inputs] if isinstance(call.inputs, str) else list(call.inputs)


def input_files(call: Call, folder: Path) -> list[Path]:
    """The files that a call's inputs may name."""
    names = [str(each).removeprefix("@") for each in _given(call) if isinstance(each, str | Path)]
    return [folder / name for name in names if "\0" not in name]


def _signature(archive: Archive, method: str) -> _Signature | None:
    """None if the method's code can't be parsed."""
    methods = archive.root.methods
    if method not in methods:
        if not all(source.tree for source in archive.sources.values()):
            return None
        listed = "".join(f"\n  {signature}" for signature in methods.values()) or " none"
        message = f"the archive has no method {method!r}; it has:{listed}"
        raise BcSuiteError(message, next_step="Choose one with --method.")
    try:
        arguments = ast.parse(f"def {methods[method]}: pass").body[0].args  # type: ignore[attr-defined]
    except SyntaxError:
        return None
    return _Signature(arguments.args, len(arguments.args) - len(arguments.defaults))


def _spread_npz(given: list[object], parameters: list[ast.arg], folder: Path) -> list[object]:
    """A lone .npz file gives every input, by name if its arrays have the parameters' names."""
    only_name = str(given[0]) if len(given) == 1 and isinstance(given[0], str | Path) else ""
    wants_dict = bool(parameters) and ast.unparse(parameters[0].annotation or ast.Name("")).startswith("Dict")
    if wants_dict or not only_name.lower().endswith(".npz"):
        return given
    arrays = read_arrays(folder / only_name)
    named = arrays if isinstance(arrays, dict) else {"": arrays}
    order = [parameter.arg for parameter in parameters[: len(named)]]
    return [named[name] for name in order] if set(order) == set(named) else list(named.values())


def _values(archive: Archive, call: Call, source: Inputs) -> list[Value]:
    given = _given(call)
    parameters, required = _signature(archive, call.method) or _Signature([ast.arg("")] * len(given), 0)
    given = _spread_npz(given, parameters, source.folder)
    signature = f"\n  signature: {archive.root.methods.get(call.method)}"
    if not required <= len(given) <= len(parameters):
        takes = required if len(given) < required else len(parameters)
        message = f"{call.method} takes {count(takes, 'input')}, not {len(given)}{signature}"
        raise BcSuiteError(message, next_step="Give one --input for each.")
    try:
        return [source.convert(value, each.annotation) for value, each in zip(given, parameters, strict=False)]
    except BcSuiteError as error:
        raise BcSuiteError(f"{error}{signature}", next_step=error.next_step) from None


def misfit(path: Path, calls: Sequence[Call], folder: Path) -> bool:
    """Whether any of the calls doesn't fit the archive's signatures, or has an input that can't be read."""
    with Archive.open(path) as archive:
        try:
            for call in calls:
                prepared(archive, call, Inputs(0, folder))
        except BcSuiteError:
            return True
    return False


def prepared(archive: Archive, call: Call, source: Inputs) -> RecordedCall:
    """The call with its inputs drawn or read, and the error that it must give, if any."""
    results: list[Expected | None] = [Expected(raises=[call.raises])] if call.raises else []
    return RecordedCall(method=call.method, inputs=_values(archive, call, source), results=results)
