"""Showing what a job is doing. Both forms go on by themselves while one step takes long."""

import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from datetime import timedelta

from bc_suite.findings import Progress, Step

# Well under the half minute after which a silent CI job looks hung.
LONGEST_SILENCE = 20.0
_MOST_STAGES = 3


class Activity:
    """The latest position in counted work, and the stages that are under way. Any thread may add to it."""

    def __init__(self, title: str) -> None:
        self._title = title
        self.position = Step("")
        self._stages: list[str] = []

    def update(self, step: Step) -> None:
        if step.stage == "begins":
            self._stages.append(step.text)
        elif step.stage == "ends":
            self._stages.remove(step.text)
        elif step.total:
            self.position = step

    def __str__(self) -> str:
        stages = ", ".join(self._stages[-_MOST_STAGES:])
        work = self.position.text or self._title
        return f"{work}: {stages}" if stages else work


def _is_message(step: Step) -> bool:
    return not step.total and not step.stage


def _counted(position: Step, text: str) -> str:
    if not position.total:
        return text
    return f"[{min(position.done + 1, position.total)}/{position.total}] {text}"


class _Log:
    def __init__(self, now: Activity, write: Callable[[str], None], every_step: bool) -> None:
        self._now = now
        self._write = write
        self._every_step = every_step
        self._start = self._last_line = time.monotonic()
        self.ended = threading.Event()

    def report(self, step: Step) -> None:
        self._now.update(step)
        if _is_message(step) or (step.total and self._every_step):
            self._line(_counted(step, step.text))

    def break_silences(self) -> None:
        # A closed pipe is for the job's own next line to meet.
        with suppress(OSError):
            while not self.ended.wait(self._silence_left()):
                if self._silence_left() <= 0:
                    elapsed = timedelta(seconds=round(time.monotonic() - self._start))
                    self._line(_counted(self._now.position, f"{self._now} ({elapsed} so far)"))

    def _silence_left(self) -> float:
        return self._last_line + LONGEST_SILENCE - time.monotonic()

    def _line(self, text: str) -> None:
        self._last_line = time.monotonic()
        self._write(text)


@contextmanager
def as_lines(now: Activity, write: Callable[[str], None], *, every_step: bool) -> Iterator[Progress]:
    log = _Log(now, write, every_step)
    watcher = threading.Thread(target=log.break_silences, daemon=True)
    watcher.start()
    try:
        yield log.report
    finally:
        log.ended.set()
        watcher.join()


@contextmanager
def as_bar(now: Activity, made_safe: Callable[[str], str]) -> Iterator[Progress]:
    # rich is slow to import, and only a terminal needs it.
    from rich import progress as bars
    from rich.console import Console
    from rich.table import Column

    columns = (
        bars.BarColumn(bar_width=16),
        bars.TextColumn("{task.fields[count]}"),
        bars.TimeElapsedColumn(),
        bars.TextColumn("{task.description}", markup=False, table_column=Column(ratio=1, no_wrap=True)),
    )
    console = Console(stderr=True)
    with bars.Progress(*columns, console=console, transient=True, expand=True, redirect_stdout=False) as bar:
        task = bar.add_task(made_safe(str(now)), total=None, count="")

        def report(step: Step) -> None:
            now.update(step)
            if _is_message(step):
                console.print(made_safe(step.text), markup=False, highlight=False)
            if step.total:
                bar.update(task, completed=step.done, total=step.total, count=f"{step.done:,}/{step.total:,}")
            bar.update(task, description=made_safe(str(now)))

        yield report
