"""The figures by which an owner decides whether a difference matters, in words."""

from collections.abc import Iterator

from bc_suite.compare.difference import Rule
from bc_suite.compare.figures import Figures, OutputFigures
from bc_suite.findings import count
from bc_suite.report.terminal import Line

_MOST_NAMED = 3
_MOST_OUTPUTS = 5


def are_worth_showing(figures: Figures, decided_by: list[Rule]) -> bool:
    """Rounding is not, but what a stated tolerance lets through is. A lone call that raises needs none."""
    if figures.calls == 1 and not figures.outputs:
        return False
    return bool(figures.differing) or "stated-tolerance" in decided_by


def lines(figures: Figures, indent: str) -> Iterator[Line]:
    heading = tally(figures)
    if 0 < len(figures.differing) < figures.calls:
        more = "; ..." if len(figures.differing) > _MOST_NAMED else ""
        heading += f": {'; '.join(figures.differing[:_MOST_NAMED])}{more}"
    yield [(indent + heading, "bold")]
    for output in figures.outputs[:_MOST_OUTPUTS]:
        yield f"{indent}  {label(output)}: {errors(output, figures, output.worst)}"
        for remark in remarks(output, figures):
            yield f"{indent}    {remark}"
    if len(figures.outputs) > _MOST_OUTPUTS:
        yield f"{indent}  and more outputs, which the JSON has"


def tally(figures: Figures) -> str:
    total = count(figures.calls, figures.unit)
    if not figures.differing:
        return f"0 of {total} differ by more than is allowed" if figures.calls > 1 else "The difference is allowed"
    verb = "differs" if len(figures.differing) == 1 else "differ"
    return f"{len(figures.differing):,} of {total} {verb}"


def label(output: OutputFigures) -> str:
    return output.output if output.method == "forward" else f"{output.output} of {output.method}"


def errors(output: OutputFigures, figures: Figures, worst: str) -> str:
    """`worst` is what to call the call that has the largest."""
    name = "largest finite error" if output.not_finite else "largest error"
    text = f"{name} {output.largest:.3g}"
    if figures.calls > 1:
        text += f" ({worst}), typical {output.typical:.3g}"
    return f"{text}, in values up to {output.magnitude:.3g}"


def remarks(output: OutputFigures, figures: Figures) -> list[str]:
    found = []
    if output.not_finite:
        found.append(f"NaN or an infinity comes or goes in {count(output.not_finite, figures.unit)}")
    if output.estimated:
        found.append(f"estimated for {count(output.estimated, figures.unit)}, of which the golden keeps a sketch")
    top = output.top_class
    if top:
        rows = count(top.of, figures.unit if top.of == figures.calls else "row")
        share = f" ({100 * top.changed / top.of:.3g}%)" if top.changed else ""
        found.append(f"as class scores, the top class changes in {top.changed:,} of {rows}{share}")
    return found
