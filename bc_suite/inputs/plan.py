"""The calls that a user asks to record, and turning them into an archive's examples."""

from collections.abc import Iterable, Sequence
from dataclasses import KW_ONLY, dataclass
from pathlib import Path

import msgspec

from bc_suite.archive import code
from bc_suite.archive.read import Archive
from bc_suite.findings import BcSuiteError, count
from bc_suite.golden.record import Expected, RecordedCall
from bc_suite.golden.values import Value
from bc_suite.inputs.binding import Wanted, bind
from bc_suite.inputs.conversion import Inputs
from bc_suite.inputs.named_files import InputFile, named_in, read_arrays, read_json
from bc_suite.script.signature import parameter_type

# Of a recording's examples, and of one example's calls.
MOST_EXAMPLES = 10_000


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


def read_plan(path: Path) -> list[list[Call]]:
    """A JSON list of examples, each one call or a list of calls."""
    try:
        plan = msgspec.convert(read_json(path), list[_PlannedCall | list[_PlannedCall]])
    except msgspec.ValidationError as error:
        step = 'Write it like [{"inputs": ["float32[2]"]}].'
        raise BcSuiteError(f"{path} is not a plan: {error}", next_step=step) from None
    examples = []
    for example in plan:
        calls = example if isinstance(example, list) else [example]
        if max(len(plan), len(calls)) > MOST_EXAMPLES:
            message = f"{path} is over the limit of {MOST_EXAMPLES:,} examples, and of as many calls in one"
            raise BcSuiteError(message, id="limit-exceeded", next_step="Record fewer.")
        examples.append([Call(call.inputs, method=call.method, raises=call.raises) for call in calls])
    return examples


def _given(call: Call) -> list[object]:
    return [call.inputs] if isinstance(call.inputs, str) else list(call.inputs)


def files_read(calls: Iterable[Call], folder: Path) -> list[Path]:
    """Every file that recording the calls may read, those that a JSON input names included. Some may not exist."""
    return named_in([_given(call) for call in calls], folder)


def parameters_of(archive: Archive, method: str) -> list[Wanted] | None:
    """None if the method's code can't be parsed."""
    function = archive.root.functions.get(method)
    if function:
        return [Wanted(node.arg, parameter_type(node), default) for node, default in function.parameters]
    if archive.unparsed:
        return None
    listed = "".join(f"\n  {code.signature(archive, name)}" for name in archive.root.functions) or " none"
    message = f"the archive has no method {method!r}; it has:{listed}"
    raise BcSuiteError(message, next_step="Choose one with --method.")


def _spread_npz(given: list[object], parameters: list[Wanted], folder: Path) -> list[object]:
    """A lone .npz file gives every input, unless the method takes a dict."""
    file = InputFile.named_by(given[0], folder) if len(given) == 1 else None
    if not (file and file.has_suffix(".npz") and file.key is None and parameters):
        return given
    if parameters[0].type.required.name == "Dict":
        return given
    arrays = read_arrays(file.path)
    return bind(str(file.path), arrays, parameters) if isinstance(arrays, dict) else [arrays]


def _check_count(method: str, given: list[object], parameters: list[Wanted]) -> None:
    required = sum(parameter.default is None for parameter in parameters)
    if required <= len(given) <= len(parameters):
        return
    takes = required if len(given) < required else len(parameters)
    message = f"{method} takes {count(takes, 'input')}, not {len(given)}"
    raise BcSuiteError(message, next_step="Give one --input for each.")


def _values(archive: Archive, call: Call, source: Inputs) -> list[Value]:
    given = _given(call)
    parameters = parameters_of(archive, call.method)
    if parameters is None:
        parameters = [Wanted("")] * len(given)
    try:
        given = _spread_npz(given, parameters, source.folder)
        _check_count(call.method, given, parameters)
        pairs = zip(given, parameters, strict=False)
        inputs = [source.convert(value, parameter.type) for value, parameter in pairs]
    except BcSuiteError as error:
        message = f"{error}\n  signature: {code.signature(archive, call.method)}"
        raise BcSuiteError(message, id=error.id, next_step=error.next_step) from None
    source.admit(inputs)
    return inputs


def prepared(archive: Archive, call: Call, source: Inputs) -> RecordedCall:
    """The call with its inputs drawn or read, and the error that it must give, if any."""
    results: list[Expected | None] = [Expected(raises=[call.raises])] if call.raises else []
    return RecordedCall(method=call.method, inputs=_values(archive, call, source), results=results)
