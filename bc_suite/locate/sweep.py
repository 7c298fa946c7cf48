"""Playing a golden's examples under the old torch, and making each call that they lead to again under both."""

import time
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from dataclasses import dataclass, field, replace
from pathlib import Path
from tempfile import TemporaryDirectory

from msgspec import structs

from bc_suite.archive import write
from bc_suite.archive.read import Archive
from bc_suite.compare import runs
from bc_suite.compare.difference import Difference
from bc_suite.findings import BcSuiteError, Progress, Step, count
from bc_suite.golden.record import Example, Golden, GradMode
from bc_suite.golden.values import Tensor
from bc_suite.locate import operands, sites, tape
from bc_suite.locate.judge import Rerun
from bc_suite.locate.lone import Caller, LoneCall, operand_name
from bc_suite.locate.sites import TappedArchive, TappedSite
from bc_suite.locate.tally import Tally
from bc_suite.readers import lacks, messages
from bc_suite.readers.gpus import Gpu
from bc_suite.readers.observation import Observation
from bc_suite.readers.workers import Worker
from bc_suite.script.source import without_in_place
from bc_suite.steps.trial import Trial

_SECONDS_BETWEEN_LINES = 15


class CannotTap(Exception):
    """The old torch does not load the archive with its taps. The message is torch's."""


def _operand_texts(site: TappedSite, visit: tape.Visit, saved: operands.Operands) -> list[str]:
    """How the lone call spells each operand."""
    texts = []
    for position, value in enumerate(saved.values):
        texts.append("None" if value is None else operand_name(position))
    writes = without_in_place(site.call.name) != site.call.name
    if writes and visit.grad and texts and isinstance(saved.values[0], Tensor) and saved.values[0].requires_grad:
        # A saved tensor comes back as a leaf, and autograd lets nothing write to one of those.
        texts[0] = "torch.view_as(a0, a0)" if visit.wrote_parameter else "torch.clone(a0)"
    return texts


@dataclass
class Sweep:
    """`old` and `new` hold the archive to its golden. `unfaithful` is how the tapped runs differed from it."""

    archive: Archive
    golden: Golden
    old: Trial
    new: Trial
    folder: Path
    progress: Progress
    tally: Tally
    unfaithful: list[Difference] = field(default_factory=list)
    _left_out: frozenset[str] = frozenset()

    def __post_init__(self) -> None:
        self._path = self.folder / "tapped.pt"
        self._tapped = self._write_tapped()
        self._last_line = time.monotonic()

    def _write_tapped(self) -> TappedArchive:
        tapped = sites.tap(self.archive, self._left_out)
        with self._path.open("wb") as file:
            write.write(file, "tapped", tapped.records)
        for call in tapped.untapped:
            if call.name in self._left_out:
                self.tally.skip(call, "has operands that the old release can't save")
            else:
                self.tally.skip(call, "lies in a conditional expression or the test of a loop")
        return tapped

    def new_torch_loads_calls(self) -> bool:
        """If it refuses even an archive without one, as it does a later format version, no call is to blame."""
        nothing = operands.Operands([], [], self._path)
        return not self._caller(self.new).make(LoneCall("", "0", (), self.archive.format_version), nothing).failed

    def play(self, example: Example, mode: GradMode, rounds: int, occasion: str) -> None:
        """Raises CannotTap, and WorkerDied."""
        self.progress(Step(f"Making each call of {occasion} under both releases"))
        example = example.in_mode(mode)
        self.tally.begin(occasion)
        stop = self._follow(example, rounds)
        while isinstance(stop, tape.Unsaved):
            self._left_out |= {self._tapped.sites[stop.site].call.name}
            self._tapped = self._write_tapped()
            self.tally.begin_again()
            stop = self._follow(example, rounds)
        if stop.played is None:
            _refuse_lack(stop.error, self.old)
            raise CannotTap(messages.reason(stop.error or ""))
        golden = structs.replace(self.golden, examples=[example])
        self.unfaithful += runs.differences(golden, Observation(examples=[stop.played]), self.old.comparison)

    def _follow(self, example: Example, rounds: int) -> tape.Unsaved | tape.TapeEnd:
        torch = self.old.worker.torch
        with closing(tape.stops(torch, self._path, example, rounds, self.old.conditions)) as stops:
            while isinstance(stop := next(stops), tape.Visit):
                self._visit(self._tapped.sites[stop.site], stop)
                self._show_progress()
            return stop

    def _visit(self, site: TappedSite, visit: tape.Visit) -> None:
        try:
            saved = operands.read(tape.operands_file(self._path))
        except operands.ScriptedOperand:
            return
        except operands.UnreadableOperand as unreadable:
            self.tally.skip(site.call, f"is given {unreadable}")
            return
        call = LoneCall(
            operator=site.call.name,
            text=site.spelled(_operand_texts(site, visit, saved)),
            types=tuple(saved.types),
            format_version=self.archive.format_version,
            in_function=not (site.call.function and site.call.function.is_method),
            grad=visit.grad,
            engine=self.new.conditions.engine if self.new.conditions.engine_chosen else None,
        )
        rerun = Rerun(self._caller(self.old), self._caller(self.new), call, saved, site.unused)
        if rerun.old.failed != visit.raised or rerun.old.death or not rerun.old.loads:
            self.tally.skip(site.call, "does not do alone what it does in the model, even under the old release")
            return
        _refuse_lack(rerun.new.error, self.new)
        self.tally.add(site.call, [self._tapped.callers[number] for number in visit.callers], rerun)

    def _caller(self, trial: Trial) -> Caller:
        worker = trial.worker.on(Gpu.under(trial.conditions))
        return Caller(worker, self.folder / "results", trial.conditions.gradients)

    def _show_progress(self) -> None:
        made = count(self.tally.visits.total(), "call")
        self.progress(Step(made, len(self.tally.visits), len(self._tapped.sites)))
        if time.monotonic() - self._last_line > _SECONDS_BETWEEN_LINES:
            self._last_line = time.monotonic()
            self.progress(Step(f"{made} so far, at {len(self.tally.visits):,} of {len(self._tapped.sites):,} places"))


def _refuse_lack(error: str | None, trial: Trial) -> None:
    """What this machine lacks is no change in torch."""
    lack = lacks.in_load(error, on_gpu=trial.conditions.uses_gpu) if error else None
    if lack:
        raise BcSuiteError(f"under torch {trial.worker.torch.build.release}, it {lack.message}", id=lack.id)


@contextmanager
def opened(archive: Archive, golden: Golden, old: Trial, new: Trial, progress: Progress) -> Iterator[Sweep]:
    """It has workers of its own, since making calls alone turns a worker's optimiser off."""
    with ExitStack() as stack:
        folder = Path(stack.enter_context(TemporaryDirectory(prefix="bc-suite-")))
        own_old = replace(old, worker=stack.enter_context(Worker(old.worker.torch)))
        own_new = replace(new, worker=stack.enter_context(Worker(new.worker.torch)))
        yield Sweep(archive, golden, own_old, own_new, folder, progress, Tally(archive))
