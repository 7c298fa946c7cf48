"""Having the release that chose an operator's paths write and record them."""

import re
from pathlib import Path
from zipfile import ZipFile, ZipInfo

from msgspec.structs import replace

from bc_suite.golden.record import Example, Expected, Golden, GradMode, RecordedCall
from bc_suite.jobs.record.recorder import Recorder
from bc_suite.readers.messages import ANY_WORDS
from bc_suite.readers.requests import Job
from generators.drafts import Draft, is_debug
from generators.operators import invariants
from generators.operators.attempts import JOBS
from generators.operators.writing import method_names
from generators.paths import trials
from generators.paths.trials import Call
from generators.recording import as_inexpressible

GROUP = "paths"


def case_name(operator_case: str) -> str:
    return f"{operator_case}-paths"


def _abridged(golden: Golden) -> Golden:
    examples = []
    for example in golden.examples:
        calls = [replace(call, results=[call.first.with_tensors(trials.stored)]) for call in example.calls]
        examples.append(replace(example, calls=calls))
    return replace(golden, examples=examples)


def _drop_debug_records(path: Path) -> None:
    """They would be most of the archive. Its code stays deflated, as torch left it."""
    with ZipFile(path) as archive:
        kept = [(entry, archive.read(entry)) for entry in archive.infolist() if not is_debug(entry.filename)]
    with ZipFile(path, "w") as archive:
        for entry, content in kept:
            archive.writestr(ZipInfo(entry.filename), content, entry.compress_type)


def draft(case: str, calls: list[Call], recorder: Recorder, folder: Path) -> Draft:
    """Raises Inexpressible."""
    names = method_names([call.invocation for call in calls])
    sources: dict[str, str] = {}
    by_mode: dict[GradMode, list[RecordedCall]] = {}
    for call in calls:
        invocation = call.invocation
        name = names[invocation.parameters, invocation.body]
        sources[name] = invocation.source(name, "self")
        mode: GradMode = "grad" if call.is_differentiated else "no_grad"
        results: list[Expected | None] = [Expected(raises=[ANY_WORDS])] if call.is_refused else []
        by_mode.setdefault(mode, []).append(RecordedCall(method=name, inputs=invocation.inputs, results=results))
    examples = [Example(modes=[mode], calls=recorded) for mode, recorded in by_mode.items()]
    path = folder / "model.pt"
    arguments = {"name": re.sub(r"\W", "_", case), "source": "".join(sources.values()), "path": str(path)}
    tolerance = invariants.tolerance(calls[0].sample.schema)
    with as_inexpressible():
        recorder.first.run(Job(JOBS, "save", arguments), type(None))
        _drop_debug_records(path)
        golden = recorder.record(path, examples, tolerance=tolerance, conditions=trials.CONDITIONS, rounds=1).golden
    return Draft(path, _abridged(golden))
