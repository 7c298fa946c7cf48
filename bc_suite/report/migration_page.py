"""The HTML page of `migrate`. People share it, so it names no folder of this machine and none of the user's inputs."""

import os
import re
from dataclasses import dataclass
from importlib import resources
from pathlib import Path
from typing import get_args

import jinja2

from bc_suite.compare.figures import Figures
from bc_suite.findings import Finding, errors
from bc_suite.jobs.migrate import Migrated, MigrationOutcome, MigrationReport
from bc_suite.report import figures, migration, terminal
from bc_suite.report.error_plot import ErrorPlot, error_plot

_MOST_DIFF_LINES = 400
_MOST_PLOTS = 4
_FOLDERS_OF_A_PATH = re.compile(r"(?<![\w.:/<)\]])/(?:[^\s/'\"]+/)+")
_KEY = re.compile(r'\[".*"\]')
_WITHHELD = "The details may quote your inputs, so only the command's own report has them."


@dataclass(frozen=True)
class _ShownOutput:
    label: str
    facts: list[str]
    plot: ErrorPlot


@dataclass(frozen=True)
class _ShownFigures:
    heading: str
    figures: Figures
    outputs: list[_ShownOutput]


@dataclass(frozen=True)
class _ShownRow:
    row: Migrated
    remarks: str
    next_step: str | None
    findings: list[str]
    repairs: list[str]
    diff: list[str]
    plotted: list[_ShownFigures]


def html(report: MigrationReport) -> str:
    """One page, with no script and nothing to fetch. The models that need attention come first."""
    folders = _spellings_of([report.source, os.path.dirname(report.manifest), Path.home()])

    def shareable(value: object) -> str:
        text = terminal.safe(str(value))
        return _FOLDERS_OF_A_PATH.sub("", folders.sub("", text))

    environment = jinja2.Environment(
        autoescape=True, trim_blocks=True, undefined=jinja2.StrictUndefined, finalize=shareable
    )
    template = resources.files(__package__).joinpath("migration.html.j2").read_text(encoding="utf-8")
    urgency = get_args(MigrationOutcome)[::-1]
    rows = sorted(report.results, key=lambda row: urgency.index(row.outcome))
    return environment.from_string(template).render(
        report=report,
        rows=list(map(_shown, rows)),
        summary=migration.summary(report),
        reached=migration.reached,
        tally=figures.tally,
        describe_reach=migration.describe_reach,
        has_guessed_outputs=migration.has_guessed_outputs(report),
    )


def _spellings_of(places: list[str | Path]) -> re.Pattern[str]:
    """Matches the folders above a file in one of these places. Their names may have spaces, which end other paths."""
    folders = set()
    for place in places:
        folder = place if os.path.isdir(place) else os.path.dirname(place)
        folders |= {os.path.abspath(folder), os.path.realpath(folder)}
    longest_first = sorted(folders - {"/"}, key=len, reverse=True)
    return re.compile("|".join(re.escape(terminal.safe(folder) + "/") for folder in longest_first))


def _shown(row: Migrated) -> _ShownRow:
    cause, next_step = row.cause, row.next_step
    findings = list(map(_text, row.findings))
    if row.may_quote_inputs:
        findings = list(map(_heading, row.findings))
    if row.may_quote_inputs and not row.output:
        cause = ", ".join(dict.fromkeys(finding.id for finding in errors(row.findings)))
        next_step = _WITHHELD
    repairs = [_text(repair, "repair") for repair in row.repairs]
    remarks = migration.remarks(row, cause)
    return _ShownRow(row, remarks, next_step, findings, repairs, _shortened(row.diff), _plotted(row))


def _plotted(row: Migrated) -> list[_ShownFigures]:
    """What is left of a difference, and then what a repair did away with."""
    plotted = []
    if row.figures:
        plotted.append(_ShownFigures(figures.tally(row.figures), row.figures, _outputs(row, row.figures)))
    before = row.figures_before_repair
    if before and before.differing and before.outputs:
        plotted.append(_ShownFigures(f"Before the repair, {figures.tally(before)}", before, _outputs(row, before)))
    return plotted


def _outputs(row: Migrated, its_figures: Figures) -> list[_ShownOutput]:
    """A request goes by its number: the name of its file may be a person's."""
    shown = []
    for output in its_figures.outputs[:_MOST_PLOTS]:
        worst = f"{its_figures.unit} {output.errors.index(output.largest) + 1} of {its_figures.calls}"
        facts = [figures.errors(output, its_figures, worst), *figures.remarks(output, its_figures)]
        label = figures.label(output)
        if row.inputs != "guessed":
            label = _KEY.sub("[str]", label)  # It may have come from an input.
        shown.append(_ShownOutput(label, facts, error_plot(output, its_figures)))
    return shown


def _text(finding: Finding, label: str = "") -> str:
    return "\n".join(map(terminal.plain, migration.without_step(finding, "", label)))


def _heading(finding: Finding) -> str:
    """What a finding says of the model's code, and nothing of its values."""
    return f"{finding.severity} [{finding.id}]\n  {finding.place or ''}".rstrip()


def _shortened(diff: str) -> list[str]:
    changed = diff.splitlines()
    if len(changed) <= _MOST_DIFF_LINES:
        return changed
    return [*changed[:_MOST_DIFF_LINES], f"... and {len(changed) - _MOST_DIFF_LINES:,} more lines, which the JSON has"]
