import itertools
from pathlib import Path

import pytest

from bc_suite.golden.record import Tolerance
from bc_suite.jobs.check import CheckOptions, check
from bc_suite.jobs.record import Call, RecordOptions, record
from bc_suite.readers.requests import Job
from tests.helpers import reader_of

SAVING = Path(__file__).with_name("saving.py")
_SUFFIXES = {"script": "pt", "trace": "pt", "freeze": "pt", "pt2": "pt2"}


class Workshop:
    """Exporting and loading a program import half of torch, so one worker does all of both."""

    def __init__(self, recorder, checker, folder):
        self.recorder, self.checker, self.folder = recorder, checker, folder
        self._numbers = itertools.count()
        self._saved = {}

    def new(self, form, model, inputs="", **options):
        """The same arguments give the same file, which no test may change."""
        key = repr((form, model, inputs, options))
        if key not in self._saved:
            self._saved[key] = self._save(form, model, inputs, options)
        return self._saved[key]

    def _save(self, form, model, inputs, options):
        path = self.folder / f"{next(self._numbers)}.{_SUFFIXES.get(form, 'onnx')}"
        arguments = {"path": str(path), "form": form, "model": model, "inputs": inputs, "options": options}
        self.checker.worker.ask(Job(str(SAVING), "save", arguments))
        return path

    def old(self, model, *examples, training=False, **options):
        """Each example is a list of inputs, a Call, or a tuple of Calls."""
        path = self._save("script", model, "", {"training": training})
        planned = [Call(example) if isinstance(example, list) else example for example in examples]
        if planned:
            record(self.recorder, path, planned, RecordOptions(provoke=False, **options))
        return path

    def check(self, old, new, *accept, **tolerance):
        options = CheckOptions(replacement=new, accept=accept, tolerance=Tolerance(**tolerance) if tolerance else None)
        [result] = check(self.checker, [old], options).results
        return result


@pytest.fixture(scope="package")
def shop(torch, tmp_path_factory):
    with reader_of(torch) as recorder, reader_of(torch) as checker:
        yield Workshop(recorder, checker, tmp_path_factory.mktemp("replacements"))
