"""The command that covers a new field, given what the gate itself was given."""

import os
import shlex
import sys

from bc_suite.files import StrPath
from bc_suite.golden.corpus import Corpus, bundled
from bc_suite.jobs.gate.options import GateOptions
from bc_suite.readers.reader import Reader


def _from_anywhere(value: StrPath) -> str:
    """A file by its whole path, since the command is run in another folder; a release or a module as it is."""
    return os.path.abspath(value) if os.path.exists(value) else os.fspath(value)


def cover_step(reader: Reader, options: GateOptions, corpus: Corpus) -> str:
    settings = reader.settings
    is_built = options.schemas is None and options.add_field is None
    python = reader.torch.python if is_built else "BUILD/bin/python"
    command = [sys.executable, "-m", "generators", "--cover", "--python", python]
    given = [
        ("--baseline", options.baseline),
        ("--from-python", options.from_python),
        ("--known-breaks", options.known_breaks),
        *(("--import", module) for module in settings.imports),
        *(("--load-library", library) for library in settings.load_libraries),
    ]
    for flag, value in given:
        if value:
            command += [flag, _from_anywhere(value)]
    if corpus.folder != bundled():
        command += ["--corpus", os.path.abspath(corpus.folder)]
    elif settings.imports or settings.load_libraries:
        command += ["--corpus", os.path.abspath("bc-fixtures")]
    lead = "In" if is_built else "Once a build of torch has the field, in"
    return f"{lead} a checkout of bc-suite, make its twins and update the baseline with: {shlex.join(command)}"
