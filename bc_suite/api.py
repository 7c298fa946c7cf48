"""The Python front end: keyword arguments to settings, and those to a job."""

import os
from collections.abc import Iterable, Sequence
from pathlib import Path

from bc_suite.files import StrPath
from bc_suite.findings import BcSuiteError, Progress, quiet
from bc_suite.golden.record import Tolerance
from bc_suite.jobs import check as checking
from bc_suite.jobs import migrate as migrating
from bc_suite.jobs import record as recording
from bc_suite.jobs.check import CheckOptions, CheckReport, Result
from bc_suite.jobs.migrate import MigrateOptions, MigrationReport
from bc_suite.jobs.record import Call, Recording, RecordOptions
from bc_suite.known_breaks import KnownBreaks
from bc_suite.readers.reader import Reader
from bc_suite.readers.settings import DEFAULT_TIMEOUT, RunSettings
from bc_suite.report import migration_page

__all__ = ["Call", "CheckReport", "MigrationReport", "Recording", "Result", "check", "migrate", "record"]


def check(
    paths: StrPath | Iterable[StrPath] = (),
    *,
    python: StrPath | None = None,
    torch: str | None = None,
    from_release: str | None = None,
    from_python: StrPath | None = None,
    replacement: StrPath | None = None,
    accept: Iterable[str] = (),
    keyword: str | None = None,
    jobs: int | None = None,
    timeout: float = DEFAULT_TIMEOUT,
    memory_cap: int | None = None,
    known_breaks: StrPath | None = None,
    load_libraries: Iterable[StrPath] = (),
    imports: Iterable[StrPath] = (),
    accept_graphs: bool = False,
    require_accelerator: bool = False,
    device: str | None = None,
    engine: str | None = None,
    no_optimiser: bool = False,
    rtol: float | None = None,
    atol: float | None = None,
    min_cosine: float | None = None,
    strict: bool = False,
    load_only: bool = False,
    round_trip: bool = False,
    progress: Progress = quiet,
) -> CheckReport:
    """Checks the archives at `paths`, or the bundled corpus. Raises BcSuiteError if nothing could be checked.

    With `from_release` or `from_python`, only what differs from that base build is reported.
    With `replacement`, that TorchScript, .pt2 or ONNX file is held to the golden of the one archive at `paths`.
    """
    settings = RunSettings(
        torch=torch,
        python=python,
        load_libraries=tuple(load_libraries),
        imports=tuple(imports),
        timeout=timeout,
        memory_cap=memory_cap,
        device=device,
        engine=engine,
        no_optimiser=no_optimiser,
        jobs=jobs,
    )
    options = CheckOptions(
        known_breaks=KnownBreaks.given(known_breaks),
        accept_graphs=accept_graphs,
        require_accelerator=require_accelerator,
        strict=strict,
        load_only=load_only,
        round_trip=round_trip,
        from_release=from_release,
        from_python=from_python,
        replacement=replacement,
        accept=(accept,) if isinstance(accept, str) else tuple(accept),
        tolerance=Tolerance.given(rtol, atol, min_cosine),
    )
    with Reader(settings, progress) as reader:
        return checking.check(reader, [paths] if isinstance(paths, str | os.PathLike) else paths, options, keyword)


def record(
    archive: StrPath,
    examples: Iterable[Call | Sequence[Call]] = (),
    *,
    requests: StrPath | None = None,
    whole_outputs: bool = False,
    auto: bool = False,
    method: str | None = None,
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
    device: str | None = None,
    engine: str | None = None,
    no_optimiser: bool = False,
    min_cosine: float | None = None,
    eval: bool = False,
    grad: bool = False,
    provoke: bool = True,
    progress: Progress = quiet,
) -> Recording:
    """Each example is one call, or a sequence of calls on one fresh load. Raises BcSuiteError if nothing is stored.

    With `auto` in place of examples, inputs are worked out for every public method, or for `method`.
    With `requests` in their place, each file or subfolder of that folder is one call of `method`, or of `forward`.
    """
    is_chosen = auto or requests is not None
    if (is_chosen and examples) or (method and not is_chosen) or (auto and requests is not None):
        raise BcSuiteError("give either examples, whose calls name their methods, or requests, or auto=True")
    settings = RunSettings(
        torch=torch,
        python=python,
        load_libraries=tuple(load_libraries),
        imports=tuple(imports),
        timeout=timeout,
        memory_cap=memory_cap,
        device=device,
        engine=engine,
        no_optimiser=no_optimiser,
    )
    options = RecordOptions(
        seed=seed,
        tolerance=Tolerance.given(rtol, atol, min_cosine),
        eval=eval,
        grad=grad,
        provoke=provoke,
        force=force,
        input_folder=Path(input_folder),
        whole_outputs=whole_outputs,
    )
    with Reader(settings, progress) as reader:
        if requests is not None:
            return recording.record_requests(reader, Path(archive), Path(requests), method or "forward", options)
        if auto:
            return recording.record_guessed(reader, Path(archive), method, options)
        return recording.record(reader, Path(archive), examples, options)


def migrate(
    folder: StrPath,
    output: StrPath,
    *,
    python: StrPath | None = None,
    torch: str | None = None,
    from_release: str | None = None,
    from_python: StrPath | None = None,
    install: bool = True,
    timeout: float = DEFAULT_TIMEOUT,
    memory_cap: int | None = None,
    load_libraries: Iterable[StrPath] = (),
    imports: Iterable[StrPath] = (),
    progress: Progress = quiet,
) -> MigrationReport:
    """Writes each model of `folder` that matches under the chosen torch to `output`, upgraded if need be.

    Raises BcSuiteError only for what stops the whole run. Whatever is wrong with one file is in its result.
    """
    settings = RunSettings(
        torch=torch,
        python=python,
        load_libraries=tuple(load_libraries),
        imports=tuple(imports),
        timeout=timeout,
        memory_cap=memory_cap,
    )
    options = MigrateOptions(from_release=from_release, from_python=from_python, install=install)
    with Reader(settings, progress) as reader:
        return migrating.migrate(reader, Path(folder), Path(output), options, migration_page.html)
