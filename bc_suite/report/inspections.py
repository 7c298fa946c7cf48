"""The text of `inspect`."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from pathlib import PurePath

from bc_suite import releases
from bc_suite.findings import Finding, count
from bc_suite.jobs.inspect import BytecodeInfo, FolderInspection, Inspection, ReleaseRange, Unreadable
from bc_suite.report.sections import section
from bc_suite.report.terminal import Line
from bc_suite.report.text import finding_lines, note_lines, prose, table
from bc_suite.script.source import unmangled

_MODES = {"training": "in training mode", "eval": "in eval mode", "mixed": "partly in training mode"}
_FOLDER_HEADING = ["file", "written by", "loads under", "mode", "tensor bytes", "under the newest torch"]


def _span(bounds: ReleaseRange) -> str:
    if bounds.newest is None:
        return f"{bounds.oldest} or later"
    if bounds.newest == bounds.oldest:
        return bounds.oldest
    return f"{bounds.oldest} to {bounds.newest}"


def _indented(texts: list[str]) -> list[Line]:
    return [f"  {text}" for text in texts]


def _finding_lines(findings: list[Finding], *, brief: bool) -> list[Line]:
    lines: list[Line] = []
    for finding in findings:
        lines += finding_lines(finding, brief=brief)
    return lines


def tensor_lines(inspection: Inspection) -> list[Line]:
    rows = []
    for tensor in inspection.tensors:
        shape = ",".join(map(str, tensor.shape))
        grad = "requires grad" if tensor.requires_grad else ""
        rows.append([tensor.name, f"{tensor.dtype}[{shape}]", tensor.device, grad])
    return table(rows)


def _tensors_title(inspection: Inspection) -> str:
    tally = Counter(tensor.device for tensor in inspection.tensors)
    devices = ", ".join(f"{number:,} on {device}" for device, number in tally.items())
    return f"Tensors ({devices}; {inspection.tensor_bytes:,} bytes)"


def _options_lines(inspection: Inspection) -> list[Line]:
    rows = []
    for call in inspection.tensor_options:
        fields = ", ".join(f"{name}={value}" for name, value in call.fields.items())
        rows.append([call.place, call.operator, fields])
    return table(rows)


def _place_lines(places: list[str]) -> Iterator[Line]:
    """Places are FILE:LINE. Each file is named once."""
    numbers_by_file = defaultdict(list)
    for place in places:
        file, _, number = place.rpartition(":")
        numbers_by_file[file].append(number)
    for file, numbers in numbers_by_file.items():
        yield f"  {file}:{', '.join(numbers)}"


def operator_lines(inspection: Inspection) -> Iterator[Line]:
    for operator in inspection.operators:
        yield [(operator.name, "bold"), (f"  {operator.count}", "")]
        yield from _place_lines(operator.places)
    yield from section("TensorOptions", _options_lines(inspection))


def _operator_count_lines(inspection: Inspection) -> list[Line]:
    counts = []
    for operator in inspection.operators:
        name = operator.name.removeprefix("aten::")
        counts.append(f"{name}\u00a0{operator.count}")
    return prose(", ".join(counts), indent="  ")


def _module_lines(inspection: Inspection, *, every_method: bool) -> list[Line]:
    lines: list[Line] = []
    for module in inspection.modules:
        is_root = not module.path
        if is_root:
            name, indent = "(root)", "  "
        else:
            names = module.path.split(".")
            name, indent = names[-1], "  " * (1 + len(names))
        class_name = unmangled(module.type).removeprefix("__torch__.")
        lines.append(f"{indent}{name}: {class_name}")
        if every_method or is_root:
            lines += [f"{indent}  def {unmangled(method)}" for method in module.methods]
    return lines


def _extra_file_lines(inspection: Inspection) -> list[Line]:
    return table([[name, f"{size:,} bytes"] for name, size in inspection.extra_files.items()])


def _bytecode_lines(bytecode: BytecodeInfo) -> list[Line]:
    accepting = "no release known here"
    if bytecode.accepted_by:
        accepting = f"torch {_span(bytecode.accepted_by)}"
    operators = ", ".join(name.removeprefix("aten::") for name in bytecode.operators)
    return [f"  This version is accepted by {accepting}.", *prose(f"Operators: {operators or 'none'}", indent="  ")]


def _summary_lines(inspection: Inspection) -> Iterator[Line]:
    container = f"{inspection.container} container, format version {inspection.format_version}"
    if inspection.mode:
        container += f", saved {_MODES[inspection.mode]}"
    yield [(inspection.archive, "bold")]
    yield f"  {container}"

    writers, readers = inspection.writers, inspection.readers
    yield from section(f"Written by torch {_span(writers)}", _indented(writers.evidence))
    if readers:
        yield from section(f"Loads under torch {_span(readers)}", _indented(readers.evidence))
    else:
        yield from section("Loads under no release", ["  None known here has all that it needs."])
    if inspection.bytecode:
        title = f"Mobile bytecode, version {inspection.bytecode_version}"
        yield from section(title, _bytecode_lines(inspection.bytecode))


def _suggestion_lines(inspection: Inspection) -> list[Line]:
    if inspection.suggestion is None:
        return []
    advice = "RELEASE is the torch whose results you trust"
    if inspection.candidates:
        advice += f", such as the one that wrote it: {releases.spans(inspection.candidates)}"
    return [f"  {inspection.suggestion}", f"  {advice}."]


def inspection_lines(inspection: Inspection, *, verbose: bool) -> Iterator[Line]:
    def listing(title: str, lines: list[Line], rest_shown_by: str = "-v") -> Iterator[Line]:
        if verbose:
            return section(title, lines)
        return section(title, lines, rest_shown_by)

    custom_names = inspection.custom_operators + inspection.custom_classes
    yield from _summary_lines(inspection)
    yield from listing(f"Modules ({len(inspection.modules):,})", _module_lines(inspection, every_method=verbose))
    yield from listing(_tensors_title(inspection), tensor_lines(inspection), rest_shown_by="--tensors")
    yield from section("Operators (--ops gives their places)", _operator_count_lines(inspection))
    yield from listing("TensorOptions", _options_lines(inspection), rest_shown_by="--ops")
    yield from listing("Custom operators and classes", _indented(custom_names))
    yield from listing("Extra files", _extra_file_lines(inspection))
    yield from section("Likely inputs (record --auto tries them, and others)", _suggestion_lines(inspection))
    yield from section("Under the newest torch", _finding_lines(inspection.findings, brief=not verbose))


def _folder_row(result: Inspection | Unreadable, folder: str) -> list[str]:
    name = str(PurePath(result.archive).relative_to(folder))
    ids = [finding.id for finding in result.findings if finding.severity != "note"]
    troubles = ", ".join(dict.fromkeys(ids))
    if isinstance(result, Unreadable):
        return [name, "", "", "", "", troubles]
    readers = _span(result.readers) if result.readers else "none"
    return [name, _span(result.writers), readers, result.mode or "", f"{result.tensor_bytes:,}", troubles]


def folder_lines(report: FolderInspection, *, verbose: bool) -> Iterator[Line]:
    """A row for each file, then why some could not be read. With `verbose`, every file's findings."""
    rows = [_folder_row(result, report.folder) for result in report.results]
    yield from table([_FOLDER_HEADING, *rows], indent="")
    for result in report.results:
        if verbose or isinstance(result, Unreadable):
            yield from section(result.archive, _finding_lines(result.findings, brief=False))
    yield ""
    yield from note_lines(report.findings)

    files = count(len(report.results), "file")
    if report.unreadable:
        files += f", {len(report.unreadable):,} of them unreadable"
    yield f"{files}. Name one to see what it holds."
