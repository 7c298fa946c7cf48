"""`record`: run an archive under the torch you trust, and store a golden beside it."""

import ast
import math
import os
from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import KW_ONLY, dataclass
from pathlib import Path

import msgspec

from bc_suite.archive.read import Archive
from bc_suite.jobs.record.inputs import Inputs
from bc_suite.jobs.record.inputs import read_arrays
from bc_suite.jobs.record.inputs import read_json
from bc_suite.jobs.record.recorder import Recorder
from bc_suite.jobs.record.recorder import Refused
from bc_suite.files import StrPath
from bc_suite.readers.reader import open_torch
from bc_suite.files import claimed, refuse_overwrite
from bc_suite.findings import BcSuiteError, Progress, Step, count, quiet
from bc_suite.golden import record as goldens
from bc_suite.golden import snapshot, store
from bc_suite.golden.corpus import is_corpus
from bc_suite.golden.values import Value, show
from bc_suite.readers import messages
from bc_suite.compare import runs
from bc_suite.readers.settings import DEFAULT_TIMEOUT
from bc_suite.readers.workers import Torch
from bc_suite.readers.workers import Worker
from bc_suite.readers.observation import WorkerDied


@dataclass(frozen=True)
class Call:
    """One call to record. Each input is an array, a tensor, a plain value, or text as `--input` takes it.

    With `raises`, the call must fail with an error that contains that phrase.
    """

    inputs: Sequence[object] = ()
    _: KW_ONLY
    method: str = "forward"
    raises: str | None = None


@dataclass(frozen=True)
class Recording:
    """`calls` has a line for each call: its inputs and what it gave."""

    golden: Path
    torch: str
    calls: list[str]
    stateful: bool


class _PlannedCall(msgspec.Struct, forbid_unknown_fields=True):
    inputs: list[object] = []
    method: str = "forward"
    raises: str | None = None


def read_plan(path: Path) -> list[list[Call]]:
    """A JSON list of examples, each one call or a list of calls."""
    try:
        plan = msgspec.convert(read_json(path), list[_PlannedCall | list[_PlannedCall]])
    except msgspec.ValidationError as error:
        raise BcSuiteError(
            f"{path} is not a plan: {error}", next_step='Write it like [{"inputs": ["float32[2]"]}].'
        ) from None
    return [
        [Call(c.inputs, method=c.method, raises=c.raises) for c in (each if isinstance(each, list) else [each])]
        for each in plan
    ]


def _parameters(archive: Archive, method: str) -> tuple[list[ast.arg], int] | None:
    """The method's parameters and how many are required, or None if its code can't be parsed."""
    methods = archive.root.methods
    if method not in methods:
        if not all(source.tree for source in archive.sources.values()):
            return None
        listed = "".join(f"\n  {signature}" for signature in methods.values()) or " none"
        raise BcSuiteError(
            f"the archive has no method {method!r}; it has:{listed}", next_step="Choose one with --method."
        )
    try:
        arguments = ast.parse(f"def {methods[method]}: pass").body[0].args  # type: ignore[attr-defined]
    except SyntaxError:
        return None
    return arguments.args, len(arguments.args) - len(arguments.defaults)


def _inputs(archive: Archive, call: Call, source: Inputs) -> list[Value]:
    given: list[object] = [call.inputs] if isinstance(call.inputs, str) else list(call.inputs)
    parameters, required = _parameters(archive, call.method) or ([ast.arg("")] * len(given), 0)
    wants_dict = bool(parameters) and ast.unparse(parameters[0].annotation or ast.Name("")).startswith("Dict")
    only_name = str(given[0]) if len(given) == 1 and isinstance(given[0], str | Path) else ""
    if only_name.lower().endswith(".npz") and not wants_dict:
        arrays = read_arrays(source.folder / only_name)
        named = arrays if isinstance(arrays, dict) else {"": arrays}
        order = [parameter.arg for parameter in parameters[: len(named)]]
        given = [named[name] for name in order] if set(order) == set(named) else list(named.values())
    if not required <= len(given) <= len(parameters):
        takes = required if len(given) < required else len(parameters)
        message = f"{call.method} takes {count(takes, 'input')}, not {len(given)}"
        raise BcSuiteError(
            f"{message}\n  signature: {archive.root.methods[call.method]}", next_step="Give one --input for each."
        )
    try:
        return [
            source.convert(value, parameter.annotation) for value, parameter in zip(given, parameters, strict=False)
        ]
    except BcSuiteError as error:
        raise BcSuiteError(
            f"{error}\n  signature: {archive.root.methods.get(call.method)}", next_step=error.next_step
        ) from None


def _tolerance(rtol: float | None, atol: float | None) -> goldens.Tolerance | None:
    if any(value is not None and not 0 <= value < math.inf for value in (rtol, atol)):
        raise BcSuiteError("a tolerance must be a finite number, zero or more")
    if rtol is None and atol is None:
        return None
    return goldens.Tolerance(rtol=rtol, atol=atol)


def _explained(refused: Refused, archive: Archive, release: str) -> BcSuiteError:
    message, step = f"nothing was recorded: under torch {release}, {refused}", None
    if messages.lacks_device(refused.error):
        step = "Record it on a machine with that device, or after bc-suite upgrade --device cpu."
    elif refused.call:
        message += f"\n  signature: {archive.root.methods.get(refused.call.method)}"
        message += (
            f"\n  given:     {refused.call.method}({', '.join(show(value)[:200] for value in refused.call.inputs)})"
        )
    elif messages.missing_custom(refused.error):
        step = "Register it with --load-library LIB.so or --import MODULE."
    elif archive.quirks:
        step = f"It was re-zipped ({'; '.join(archive.quirks)}), which bc-suite upgrade mends."
    else:
        step = "Choose a release that loads it" + (", such as --torch 1.10.2." if archive.legacy else " with --torch.")
    return BcSuiteError(message, id=refused.id, next_step=step)


@contextmanager
def _within_memory() -> Iterator[None]:
    try:
        yield
    except MemoryError:
        raise BcSuiteError(
            "nothing was recorded: there is not enough memory for these inputs and their results",
            id="record-refused",
            next_step="Record smaller inputs, or fewer of them.",
        ) from None


@_within_memory()
def record(
    archive: StrPath,
    examples: Iterable[Call | Sequence[Call]],
    *,
    python: StrPath | None = None,
    torch: str | None = None,
    seed: int = 0,
    rtol: float | None = None,
    atol: float | None = None,
    force: bool = False,
    timeout: float = DEFAULT_TIMEOUT,
    memory_cap: int | None = None,
    load_libraries: Iterable[StrPath] = (),
    imports: Iterable[StrPath] = (),
    input_folder: StrPath = ".",
    progress: Progress = quiet,
) -> Recording:
    """Each example is one call, or a sequence of calls on one fresh load. Raises BcSuiteError if nothing is stored."""
    path, tolerance = Path(archive), _tolerance(rtol, atol)
    planned = [[each] if isinstance(each, Call) else list(each) for each in examples]
    if not planned or not all(planned) or not 0 <= seed < 2**63:
        raise BcSuiteError("recording needs at least one call in each example, and a seed of zero or more")
    with Archive.open(path) as opened, ExitStack() as claims:
        opened.verify()
        if is_corpus(Path(os.path.abspath(path)).parent.parent):
            raise BcSuiteError(
                f"{path} is a frozen fixture; its golden comes from its writer", next_step="Record a copy."
            )
        claims.enter_context(claimed(store.golden_path(path)))
        named = [each for calls in planned for call in calls for each in call.inputs if isinstance(each, str | Path)]
        files = [Path(input_folder, str(each).removeprefix("@")) for each in named if "\0" not in str(each)]
        refuse_overwrite(store.companions(path), files)
        for existing in (store.golden_path(path), store.graph_path(path)):
            if existing.exists() and not force:
                raise BcSuiteError(f"{existing} exists", next_step="Use --force to replace it.")
        source = Inputs(seed, Path(input_folder))

        def prepared(call: Call) -> goldens.Call:
            results: list[goldens.Expected | None] = [goldens.Expected(raises=[call.raises])] if call.raises else []
            return goldens.Call(method=call.method, inputs=_inputs(opened, call, source), results=results)

        wanted = [goldens.Example(seed=seed, calls=list(map(prepared, calls))) for calls in planned]
        for warning in dict.fromkeys(source.warnings):
            progress(Step(f"warning: {warning}"))
        with (
            open_torch(
                python,
                torch,
                load_libraries=load_libraries,
                imports=imports,
                timeout=timeout,
                memory_cap=memory_cap,
                progress=progress,
            ) as one,
            Torch(one.python, setup=one.setup, timeout=timeout) as other,
            Worker(one) as first,
            Worker(other) as second,
        ):
            build = one.build
            try:
                golden, seen = Recorder(first, second).record(path, wanted, tolerance=tolerance)
            except Refused as refused:
                raise _explained(refused, opened, build.release) from None
            except WorkerDied as died:
                message = f"nothing was recorded: {died}\n{died.log}".strip()
                raise BcSuiteError(message, id="record-refused", next_step=runs.death(died).next_step) from None
        calls = [call for example in golden.examples for call in example.calls]
        for call, plan in zip(calls, (call for each in planned for call in each), strict=True):
            if plan.raises and not call.first.raises:
                raise BcSuiteError(
                    f"nothing was recorded: {call.method} was expected to raise, and did not", id="record-refused"
                )
        remark = "" if seen.graph else "This release gives no graph."
        store.save(path, golden, snapshot.GraphSnapshot(build.release, build.operator_version, seen.graph, remark).text())
    return Recording(
        store.golden_path(path), build.version, list(map(_line, calls)), any(len(c.results) > 1 for c in calls)
    )


def _line(call: goldens.Call) -> str:
    result = call.first
    outcome = f'raises "{result.raises[0]}"' if result.raises else f"-> {show(result.output)[:200]}"
    return f"{call.method}({', '.join(show(value)[:80] for value in call.inputs)}) {outcome}"
