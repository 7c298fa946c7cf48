"""Naming, unasked, the calls that make a user's file fail, if the torch that gave its golden is at hand."""

import os
import shlex
import threading
from contextlib import ExitStack
from dataclasses import replace
from typing import Self

from bc_suite import locate, releases
from bc_suite.findings import BcSuiteError, Finding, count, errors, make
from bc_suite.readers import envs
from bc_suite.readers.settings import RunSettings
from bc_suite.readers.workers import Torch
from bc_suite.steps.model_file import ModelFile
from bc_suite.steps.trial import Trial

_MOST_CAUSES = 10


class OldTorches:
    """The installed releases, each started when it is first asked for, and once. Threads may share it."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._opened = ExitStack()
        self._started: dict[str, Torch] = {}

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._opened.close()

    def for_trial(self, trial: Trial) -> Torch | None:
        """The golden's release. As in `locate`, it gets none of the libraries that were built for the new torch."""
        new = trial.worker.torch
        python = envs.python_at_hand(releases.release_of(trial.golden.torch)) if trial.golden else None
        if python is None:
            return None
        settings = replace(new.settings, imports=(), load_libraries=())
        if python == new.python:
            return None if settings == new.settings else new.shared(settings)
        with self._lock:
            if python not in self._started:
                self._started[python] = self._opened.enter_context(Torch(python, settings))
            return self._started[python]


def can_locate(trial: Trial) -> bool:
    golden = trial.golden
    return golden is not None and not locate.obstacle(golden, golden.torch, trial.worker.torch.build.version)


def located_causes(model: ModelFile, trial: Trial, old: Torch) -> list[Finding]:
    """What `locate` blames, or nothing where it can't tell: the file has failed already, whatever it says."""
    if trial.golden is None:
        return []
    try:
        location = locate.locate(
            model.archive, model.path, trial.golden, old, trial.worker.torch, tolerance=trial.tolerance
        )
    except BcSuiteError:
        return []
    causes = errors(locate.findings(location)) if location.verdict == "fail" else []
    if len(causes) > _MOST_CAUSES:
        message = f"{count(len(causes) - _MOST_CAUSES, 'more call')} changed, which `bc-suite locate` lists"
        causes[_MOST_CAUSES:] = [make("cause-not-located", message)]
    return causes


def locate_command(name: str, settings: RunSettings) -> str:
    """For the same file under the same torch."""
    return shlex.join(["bc-suite", "locate", name, *torch_flags(settings)])


def torch_flags(settings: RunSettings) -> list[str]:
    """The words of a command that choose this torch, with its custom operators."""
    flags = [
        ("--torch", settings.torch),
        ("--python", settings.python),
        *(("--load-library", library) for library in settings.load_libraries),
        *(("--import", module) for module in settings.imports),
    ]
    words = []
    for flag, value in flags:
        if value:
            words += [flag, os.fspath(value)]
    return words
