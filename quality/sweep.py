"""`make sweep`: saves many programs under old releases and replays them today, before and after `upgrade`.

It lists the breaks that are left, and fails if `upgrade` spoils a call that was right.
"""

import tempfile
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from pathlib import Path
from textwrap import indent
from typing import Literal, NamedTuple

import click

from bc_suite import releases
from bc_suite.cli import common
from bc_suite.findings import EXIT_INCOMPATIBLE, EXIT_OK, BcSuiteError, Finding, Step
from bc_suite.keywords import matcher
from bc_suite.readers.observation import WorkerDied
from bc_suite.readers.reader import open_torch
from bc_suite.readers.settings import RunSettings
from bc_suite.readers.workers import Worker
from bc_suite.report import terminal
from generators import authoring
from generators.cases import Case
from quality import trials
from quality.sweep_calls import INPUTS, calls
from quality.sweep_programs import programs
from quality.sweep_spellings import spellings

WRITERS = ("1.0", "1.2", "1.4", "1.6", "1.8", "1.10", "1.12", "2.0")
# A trace needs inputs that the call accepts, so several are offered.
_ATTEMPTS = {"script": ("negative",), "trace": ("negative", "unit", "integer")}
_IN_FUNCTION = """\
def free(x, y, m, i):
{body}
class Model(Module):
    def forward(self, x, y, m, i):
        return free(x, y, m, i)
"""


class Trial(NamedTuple):
    name: str
    code: str
    how: Literal["script", "trace"]


def all_trials() -> Iterator[Trial]:
    """Each program as a scripted method and traced. torch upgrades some calls itself, but not in a free function."""
    bodies = dict.fromkeys([*(f"return {call}" for call in calls()), *spellings()])
    for name, code in [*((body.removeprefix("return ").replace("\n", "; "), body) for body in bodies), *programs()]:
        yield Trial(name, code, "script")
        yield Trial(name, code, "trace")
        if "class Model" not in code and any(word in code for word in ("/", "div", "full", "space")):
            yield Trial(f"{name} in a function", _IN_FUNCTION.format(body=indent(code, "    ")), "script")


def _saved(writer: Worker, trial: Trial, folder: Path) -> Path | None:
    for name in _ATTEMPTS[trial.how]:
        try:
            return authoring.written(writer, Case("sweep", trial.code, INPUTS[name], how=trial.how), folder)
        except (BcSuiteError, WorkerDied):
            continue
    return None


class Outcome(NamedTuple):
    """A program, and how it differs from its writer for one kind of input."""

    program: str
    inputs: str
    finding: str


@dataclass
class Tally:
    """`left` and `harmed` map what upgraded archives get wrong to their writers; it was right before in `harmed`."""

    only_rewritten: bool = False
    archives: int = 0
    rewritten: int = 0
    calls_kept: int = 0
    ran: set[str] = field(default_factory=set)
    broken: set[str] = field(default_factory=set)
    left: dict[Outcome, set[str]] = field(default_factory=lambda: defaultdict(set))
    harmed: dict[Outcome, set[str]] = field(default_factory=lambda: defaultdict(set))

    def run(self, chosen: Iterable[Trial], writer: Worker, reader: Worker) -> None:
        with tempfile.TemporaryDirectory() as folder:
            for trial in chosen:
                if path := _saved(writer, trial, Path(folder)):
                    self._add(trial.name, path, writer, reader)

    def _add(self, name: str, path: Path, writer: Worker, reader: Worker) -> None:
        release = writer.torch.build.release
        if self.only_rewritten and not (trials.is_rewritten(path, meaning=release) or trials.is_rewritten(path)):
            return
        tried = trials.accepted(writer, path, [list(inputs.values()) for inputs in INPUTS.values()])
        examples = {kind: example for kind, example in zip(INPUTS, tried, strict=True) if example}
        if not examples:
            return
        before = trials.differences(reader, path, list(examples.values()))
        self.archives += 1
        self.ran.add(name)
        if any(before):
            self.broken.add(name)

        # With a golden, with --written-by, and with neither. Only the first has all it needs to repair everything.
        outcomes: dict[bytes, list[list[Finding]]] = {}
        for meaning, written_by in ((release, None), (None, release), (None, None)):
            after = before
            with trials.upgraded(reader, path, meaning=meaning, written_by=written_by) as new:
                if new:
                    if (data := new.read_bytes()) not in outcomes:
                        outcomes[data] = trials.differences(reader, new, list(examples.values()))
                    after = outcomes[data]
            for kind, was, now in zip(examples, before, after, strict=True):
                for finding in now if meaning or not was else ():
                    (self.left if was else self.harmed)[Outcome(name, kind, finding.id)].add(release)
        if outcomes:
            self.rewritten += 1
            self.calls_kept += before.count([])


def _lines(label: str, outcomes: dict[Outcome, set[str]], tried: list[str]) -> Iterator[str]:
    inputs = defaultdict(list)
    for outcome, writers in outcomes.items():
        inputs[outcome.program, outcome.finding, releases.spans(writers, tried)].append(outcome.inputs)
    for (program, finding, writers_text), kinds in inputs.items():
        yield f"{label}  {program}: {finding}, written by {writers_text}, for {', '.join(kinds)}"


@click.command(help=__doc__)
@click.argument("writers", metavar="[RELEASE]...", nargs=-1)
@common.torch_options
@click.option("-k", "keyword", metavar="EXPR", help="Only programs whose code matches.")
@click.option("--only-rewritten", is_flag=True, help="Only archives whose code upgrade changes; far quicker.")
@common.guarded
@common.with_settings
def main(writers: tuple[str, ...], keyword: str | None, only_rewritten: bool, settings: RunSettings) -> int:
    tried = [releases.resolve(writer) for writer in writers or WRITERS]
    matches, tally = matcher(keyword), Tally(only_rewritten)
    chosen = [trial for trial in all_trials() if matches(trial.code)]
    with terminal.progress() as progress, open_torch(settings, progress) as today, Worker(today) as reader:
        version = today.build.version
        for release in tried:
            with open_torch(RunSettings(torch=release, timeout=10), progress) as old, Worker(old) as writer:
                for done, trial in enumerate(chosen):
                    progress(Step(f"torch {release}", done, len(chosen)))
                    tally.run([trial], writer, reader)
    repaired = len(tally.broken - {outcome.program for outcome in tally.left})
    summary = (
        f"torch {version}: {len(tally.ran)} programs ran, in {tally.archives:,} archives from "
        f"{len(tried)} releases. {len(tally.broken)} differ today; upgrade repairs {repaired} of them in full. "
        f"It rewrites {tally.rewritten:,} archives, in which {tally.calls_kept:,} calls were right before; "
        f"it spoils {len(tally.harmed)}."
    )
    terminal.show([*_lines("NOT REPAIRED", tally.left, tried), *_lines("HARMED", tally.harmed, tried), summary])
    return EXIT_INCOMPATIBLE if tally.harmed else EXIT_OK


if __name__ == "__main__":
    main()
