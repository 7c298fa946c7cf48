"""A folder of requests as a golden's examples. The golden names them, and gets their inputs from the folder."""

import hashlib
from collections.abc import Sequence
from pathlib import Path

import msgspec
from msgspec.structs import replace

from bc_suite.archive import code
from bc_suite.archive.read import Archive
from bc_suite.findings import BcSuiteError, Finding, count, make
from bc_suite.golden.record import Example, Golden, RecordedCall, RequestFile
from bc_suite.golden.values import Tensor, Value, map_tensors
from bc_suite.inputs import arguments
from bc_suite.inputs.binding import Wanted
from bc_suite.inputs.conversion import Inputs
from bc_suite.inputs.plan import MOST_EXAMPLES, parameters_of
from bc_suite.inputs.request_folder import FORMS, RequestFolder, SavedRequest

# So many are also played as any example is: in both grad modes, in rounds, and in float64.
_THOROUGH = 4
_MOST_NAMED = 3


def examples(
    archive: Archive, folder: RequestFolder, method: str = "forward", seed: int = 0, served_as: Sequence[str] = ()
) -> list[Example]:
    """The first few as a usual example, and then all of them once, in order and on one load, as a server would."""
    if not folder.requests:
        others = f", only {_listed([path.name for path in folder.passed_over])}" if folder.passed_over else ""
        raise BcSuiteError(f"{folder.path} holds no request{others}", next_step=FORMS)
    calls = _calls(archive, folder, method, served_as)
    where = str(folder.path.absolute())
    first_few = Example(
        seed=seed, modes=["grad", "no_grad"], requests=where, served_as=list(served_as), calls=calls[:_THOROUGH]
    )
    if len(calls) <= _THOROUGH:
        return [first_few]
    return [first_few, replace(first_few, modes=["no_grad"], once=True, calls=calls)]


def notes(folder: RequestFolder) -> list[Finding]:
    if not folder.passed_over:
        return []
    names = [str(path.relative_to(folder.path)) for path in folder.passed_over]
    return [make("files-ignored", f"in {folder.path}, these hold no request: {_listed(names)}")]


def filled(golden: Golden, archive: Archive) -> Golden:
    """With the inputs of its requests. Raises BcSuiteError unless the folder has just those that were recorded."""
    if golden.request_folder is None:
        return golden
    recorded = {call.request.name: call for call in golden.calls if call.request}
    try:
        folder = RequestFolder.read(golden.request_folder)
        _require_same(folder, "are missing", [*(recorded.keys() - {request.name for request in folder.requests})])
        _require_same(folder, "were added", [each.name for each in folder.requests if each.name not in recorded])
        served_as = next(example.served_as for example in golden.examples if example.requests)
        calls = _calls(archive, folder, next(iter(recorded.values())).method, served_as)
        now = {call.request.name: call for call in calls if call.request}
        _require_same(folder, "have changed", [name for name in now if now[name].request != recorded[name].request])
    except BcSuiteError as error:
        step = "Restore the requests, or record them again with --force, under the torch that you trust."
        raise BcSuiteError(str(error), id="requests-changed", next_step=step) from None

    def with_inputs(call: RecordedCall) -> RecordedCall:
        if call.request is None:
            return call
        call = replace(call, inputs=now[call.request.name].inputs)
        return call.requiring_grad(call.first.mutated) if golden.conditions and golden.conditions.gradients else call

    return replace(
        golden, examples=[replace(each, calls=list(map(with_inputs, each.calls))) for each in golden.examples]
    )


def _listed(names: list[str]) -> str:
    return ", ".join(names[:_MOST_NAMED]) + (", ..." if len(names) > _MOST_NAMED else "")


def _require_same(folder: RequestFolder, change: str, names: list[str]) -> None:
    if names:
        raise BcSuiteError(f"since they were recorded, requests in {folder.path} {change}: {_listed(sorted(names))}")


def _calls(archive: Archive, folder: RequestFolder, method: str, served_as: Sequence[str]) -> list[RecordedCall]:
    """Raises BcSuiteError for the first request that doesn't fit, once it is known how many more don't."""
    if len(folder.requests) > MOST_EXAMPLES:
        message = f"{folder.path} is over the limit of {MOST_EXAMPLES:,} requests"
        raise BcSuiteError(message, id="limit-exceeded", next_step="Record fewer.")
    parameters = parameters_of(archive, method)
    if parameters is None:
        raise BcSuiteError("the archive's code can't be parsed, so requests can't be bound to its parameters")
    for position, name in enumerate(served_as[: len(parameters)]):
        parameters[position] = parameters[position]._replace(served_as=name)
    source = Inputs(0, folder.path)
    calls = []
    misfits: dict[str, BcSuiteError] = {}
    for request in folder.requests:
        try:
            inputs = _inputs(request, parameters, source)
        except BcSuiteError as error:
            misfits[request.name] = error
            continue
        source.admit(inputs)
        named = RequestFile(name=request.name, sha256=_fingerprint(inputs))
        calls.append(RecordedCall(method=method, request=named, inputs=inputs))
    if misfits:
        raise _misfit(misfits, str(code.signature(archive, method)))
    return calls


def _inputs(request: SavedRequest, parameters: list[Wanted], source: Inputs) -> list[Value]:
    given = arguments.of(request, parameters)
    required = sum(parameter.default is None for parameter in parameters)
    if not required <= len(given) <= len(parameters):
        raise BcSuiteError(f"{request.path} holds {count(len(given), 'input')}, which the method does not take")
    try:
        # As within a value, where text is not read for quotes.
        return [source.convert(value, wanted.type, depth=1) for value, wanted in zip(given, parameters, strict=False)]
    except BcSuiteError as error:
        raise BcSuiteError(f"{request.path}: {error}", id=error.id) from None


def _misfit(misfits: dict[str, BcSuiteError], signature: str) -> BcSuiteError:
    first, *others = misfits
    error = misfits[first]
    message = f"{error}\n  signature: {signature}"
    if others:
        message += f"\n  {count(len(others), 'more request')} can't be used either: {_listed(others)}"
    return BcSuiteError(message, id=error.id, next_step=error.next_step or "Correct it, or move it out of the folder.")


def _fingerprint(inputs: list[Value]) -> str:
    """Of the values, and not of their files: a clone may have other line ends."""
    digest = hashlib.sha256()

    def outline(tensor: Tensor) -> Tensor:
        digest.update(tensor.array().data)
        return Tensor(tensor.dtype, tensor.shape, quantization=tensor.quantization)

    outlines = [map_tensors(value, outline) for value in inputs]
    try:
        digest.update(msgspec.json.encode(outlines))
    except UnicodeEncodeError:
        raise BcSuiteError("a request holds text that is not Unicode") from None
    return digest.hexdigest()


def guards(folder: Path | None, output: Path) -> list[Path]:
    """For the permissions of an `output` that is made from requests. A folder that can't be read is its own guard."""
    if folder is None:
        return []
    try:
        return RequestFolder.read(folder).guards(output)
    except BcSuiteError:
        return [folder]
