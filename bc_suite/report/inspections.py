"""The text of `inspect`."""

from collections import Counter
from collections.abc import Iterator
from itertools import groupby
from pathlib import PurePath

from bc_suite.findings import count
from bc_suite.jobs.inspect import BytecodeInfo, FolderInspection, Inspection, ReleaseRange, Unreadable
from bc_suite.report.sections import section
from bc_suite.report.terminal import Line
from bc_suite.report.text import finding_lines, prose, table
from bc_suite.script.source import unmangled

_MODES = {"training": "in training mode", "eval": "in eval mode", "mixed": "partly in training mode"}


def _span(releases: ReleaseRange) -> str:
    if releases.newest is None:
        return f"{releases.oldest} or later"
    return releases.oldest if releases.oldest == releases.newest else f"{releases.oldest} to {releases.newest}"


def _indented(texts: list[str]) -> list[Line]:
    return [f"  {text}" for text in texts]


def tensor_lines(inspection: Inspection) -> list[Line]:
    rows = []
    for tensor in inspection.tensors:
        shape = ",".join(map(str, tensor.shape))
        rows.append(
            [tensor.name, f"{tensor.dtype}[{shape}]", tensor.device, "requires grad" if tensor.requires_grad else ""]
        )
    return table(rows)


def _options_lines(inspection: Inspection) -> list[Line]:
    rows = []
    for call in inspection.tensor_options:
        rows.append([call.place, call.operator, ", ".join(f"{name}={value}" for name, value in call.fields.items())])
    return table(rows)


def operator_lines(inspection: Inspection) -> Iterator[Line]:
    for operator in inspection.operators:
        yield [(operator.name, "bold"), (f"  {operator.count}", "")]
        for file, places in groupby(operator.places, key=lambda place: place.rpartition(":")[0]):
            yield f"  {file}:{', '.join(place.rpartition(':')[2] for place in places)}"
    yield from section("TensorOptions", _options_lines(inspection))


def _module_lines(inspection: Inspection, *, every_method: bool) -> list[Line]:
    lines: list[Line] = []
    for module in inspection.modules:
        names = module.path.split(".") if module.path else []
        indent = "  " * (1 + len(names))
        lines.append(f"{indent}{names[-1] if names else '(root)'}: {unmangled(module.type).removeprefix('__torch__.')}")
        if every_method or not names:
            lines += [f"{indent}  def {unmangled(method)}" for method in module.methods]
    return lines


def _bytecode_lines(bytecode: BytecodeInfo) -> list[Line]:
    accepted = f"torch {_span(bytecode.accepted_by)}" if bytecode.accepted_by else "no release known here"
    operators = ", ".join(name.removeprefix("aten::") for name in bytecode.operators) or "none"
    return [f"  This version is accepted by {accepted}.", *prose(f"Operators: {operators}", "  ")]


def _summary_lines(inspection: Inspection) -> Iterator[Line]:
    yield [(inspection.archive, "bold")]
    saved = f", saved {_MODES[inspection.mode]}" if inspection.mode else ""
    yield f"  {inspection.container} container, format version {inspection.format_version}{saved}"
    writers, readers = inspection.writers, inspection.readers
    yield from section(f"Written by torch {_span(writers)}", _indented(writers.evidence))
    if readers:
        yield from section(f"Loads under torch {_span(readers)}", _indented(readers.evidence))
    else:
        yield from section("Loads under no release", ["  None known here has all that it needs."])
    if inspection.bytecode:
        yield from section(
            f"Mobile bytecode, version {inspection.bytecode_version}", _bytecode_lines(inspection.bytecode)
        )


def inspection_lines(inspection: Inspection, *, verbose: bool) -> Iterator[Line]:
    def part(title: str, lines: list[Line], rest_shown_by: str = "-v") -> Iterator[Line]:
        return section(title, lines, None if verbose else rest_shown_by)

    yield from _summary_lines(inspection)
    yield from part(f"Modules ({len(inspection.modules):,})", _module_lines(inspection, every_method=verbose))

    tally = Counter(tensor.device for tensor in inspection.tensors)
    devices = ", ".join(f"{number:,} on {device}" for device, number in tally.items())
    yield from part(f"Tensors ({devices}; {inspection.tensor_bytes:,} bytes)", tensor_lines(inspection), "--tensors")

    calls = ", ".join(f"{each.name.removeprefix('aten::')}\u00a0{each.count}" for each in inspection.operators)
    yield from section("Operators (--ops gives their places)", prose(calls, "  "))
    yield from part("TensorOptions", _options_lines(inspection), "--ops")
    yield from part("Custom operators and classes", _indented(inspection.custom_operators + inspection.custom_classes))
    yield from part("Extra files", table([[name, f"{size:,} bytes"] for name, size in inspection.extra_files.items()]))

    if inspection.suggestion:
        yield from section("Likely inputs (record --auto tries them, and others)", [f"  {inspection.suggestion}"])

    findings = [line for finding in inspection.findings for line in finding_lines(finding, brief=not verbose)]
    yield from section("Under the newest torch", findings)


def _row(result: Inspection | Unreadable, folder: str) -> list[str]:
    name = str(PurePath(result.archive).relative_to(folder))
    met = ", ".join(dict.fromkeys(finding.id for finding in result.findings if finding.severity != "note"))
    if isinstance(result, Unreadable):
        return [name, "", "", "", "", met]
    readers = _span(result.readers) if result.readers else "none"
    return [name, _span(result.writers), readers, result.mode or "", f"{result.tensor_bytes:,}", met]


def folder_lines(report: FolderInspection, *, verbose: bool) -> Iterator[Line]:
    """A row for each file, then why some could not be read. With `verbose`, every file's findings."""
    heading = ["file", "written by", "loads under", "mode", "tensor bytes", "under the newest torch"]
    yield from table([heading, *(_row(result, report.folder) for result in report.results)], "")
    unreadable = [result for result in report.results if isinstance(result, Unreadable)]
    for result in report.results if verbose else unreadable:
        yield from section(result.archive, [line for finding in result.findings for line in finding_lines(finding)])
    yield ""
    for note in report.findings:
        yield from prose(f"Note [{note.id}]: {note.message}", "")
    failures = f", {len(unreadable):,} of them unreadable" if unreadable else ""
    yield f"{count(len(report.results), 'file')}{failures}. Name one to see what it holds."
