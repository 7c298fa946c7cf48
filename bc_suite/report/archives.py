"""The text of `inspect`, `diff` and `upgrade`."""

from collections import Counter
from collections.abc import Iterator
from itertools import groupby
from typing import TYPE_CHECKING

from bc_suite.archive.code import unmangled
from bc_suite.findings import Finding, count
from bc_suite.jobs.inspect import Inspection
from bc_suite.report.terminal import Line
from bc_suite.report.text import coloured_diff, finding_lines, prose, table

if TYPE_CHECKING:
    from bc_suite.jobs.upgrade import UpgradeReport

_MOST_ROWS = 20
_DIFF_HEADINGS = {
    "calls-differ": "Calls",
    "code-differs": "Code",
    "structure-differs": "Structure",
    "weights-differ": "Weights",
}


def _section(title: str, lines: list[Line], more: str | None = None) -> Iterator[Line]:
    """With `more`, which names the option that shows all, a long section is cut."""
    if lines:
        yield ""
        yield [(title, "bold")]
        cut = more and len(lines) > _MOST_ROWS + 2
        yield from [*lines[:_MOST_ROWS], f"  ... and {len(lines) - _MOST_ROWS:,} more ({more})"] if cut else lines


def tensor_lines(found: Inspection) -> list[Line]:
    return table(
        [
            [t.name, f"{t.dtype}[{','.join(map(str, t.shape))}]", t.device, "requires grad" * t.requires_grad]
            for t in found.tensors
        ]
    )


def _options_lines(found: Inspection) -> list[Line]:
    return table(
        [
            [each.place, each.operator, ", ".join(f"{k}={v}" for k, v in each.fields.items())]
            for each in found.tensor_options
        ]
    )


def operator_lines(found: Inspection) -> Iterator[Line]:
    for operator in found.operators:
        yield [(operator.name, "bold"), (f"  {operator.count}", "")]
        for name, places in groupby(operator.places, key=lambda place: place.rpartition(":")[0]):
            yield f"  {name}:{', '.join(place.rpartition(':')[2] for place in places)}"
    yield from _section("TensorOptions", _options_lines(found))


def inspection_lines(found: Inspection, *, verbose: bool) -> Iterator[Line]:
    writers, more = found.writers, None if verbose else "-v"
    span = (
        writers.oldest
        if writers.oldest == writers.newest
        else f"{writers.oldest} to {writers.newest}"
        if writers.newest
        else f"{writers.oldest} or later"
    )
    bytecode = f", with mobile bytecode version {found.bytecode_version}" if found.bytecode_version else ""
    yield [(found.archive, "bold")]
    yield f"  {found.container} container, format version {found.format_version}{bytecode}"
    yield from _section(f"Written by torch {span}", [f"  {line}" for line in writers.evidence])
    tree: list[Line] = []
    for module in found.modules:
        depth = "  " * (module.path.count(".") + 1 + bool(module.path))
        tree.append(
            f"{depth}{module.path.rpartition('.')[2] or '(root)'}: {unmangled(module.type).removeprefix('__torch__.')}"
        )
        tree += [f"{depth}  def {unmangled(method)}" for method in module.methods if verbose or not module.path]
    yield from _section(f"Modules ({len(found.modules):,})", tree, more)
    devices = ", ".join(
        f"{number:,} on {device}" for device, number in Counter(t.device for t in found.tensors).items()
    )
    yield from _section(f"Tensors ({devices}; {found.tensor_bytes:,} bytes)", tensor_lines(found), more and "--tensors")
    listed = ", ".join(f"{each.name.removeprefix('aten::')}\u00a0{each.count}" for each in found.operators)
    yield from _section("Operators (--ops gives their places)", prose(listed, "  "))
    yield from _section("TensorOptions", _options_lines(found), more and "--ops")
    yield from _section(
        "Custom operators and classes", [f"  {name}" for name in found.custom_operators + found.custom_classes], more
    )
    yield from _section(
        "Extra files", table([[name, f"{size:,} bytes"] for name, size in found.extra_files.items()]), more
    )
    yield from _section(
        "Under the newest torch", [line for each in found.findings for line in finding_lines(each, brief=not verbose)]
    )


def diff_lines(names: tuple[str, str], findings: list[Finding], *, verbose: bool) -> Iterator[Line]:
    yield from (f"{side}: {name}" for side, name in zip("AB", names, strict=True))
    for id, group in groupby(findings, key=lambda finding: finding.id):
        lines: list[Line] = []
        for finding in group:
            lines += [f"  {finding.place}: {finding.message}", *coloured_diff(finding.detail or "", "    ")]
        yield from _section(_DIFF_HEADINGS[id], lines, None if verbose or id == "code-differs" else "-v")
    yield ""
    yield count(len(findings), "difference") if findings else "No differences"


def upgrade_lines(report: "UpgradeReport", *, dry_run: bool) -> Iterator[Line]:
    yield [(report.archive, "bold")]
    repairs = [line for each in report.repairs for line in finding_lines(each, label="repair")]
    yield from _section("Repairs", repairs or ["  None is needed."])
    yield from _section(
        "Dropped, since they describe the old code", [f"  {name}" for name in report.dropped], "--format json"
    )
    yield from _section("Code", coloured_diff(report.diff, "  ") if dry_run else [])
    yield from _section("Findings", [line for each in report.findings for line in finding_lines(each)])
    yield ""
    if dry_run:
        yield "A dry run: nothing was written or loaded."
    elif report.output is None:
        yield [(f"Nothing was written: the result does not pass under torch {report.torch}.", "red")]
    elif report.verified:
        yield [
            (
                f"Wrote {report.output}. It matches the golden under torch {report.torch}, "
                "and the golden is beside it.",
                "green",
            )
        ]
    else:
        yield [
            (f"Wrote {report.output}. It loads under torch {report.torch}, but its outputs are unverified.", "yellow")
        ]
        yield "To verify them, record a golden of the old file under a torch that runs it, and upgrade again."
