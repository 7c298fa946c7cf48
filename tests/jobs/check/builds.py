"""Builds of torch that differ from the reference one by a planted fault, and running a script under one."""

import shlex
import sys

from bc_suite.readers.requests import Job
from bc_suite.readers.settings import RunSettings
from bc_suite.readers.workers import Worker

_START = (
    "import runpy, sys; planted = {}; exec(open(sys.argv[1]).read(), planted); del sys.argv[:2]; "
    "runpy.run_path(sys.argv[0], run_name='__main__')"
)
_RUN_SCRIPT = """
def status(script):
    try:
        exec(compile(script, "repro.py", "exec"), {})
    except SystemExit as ending:
        return ending.code if isinstance(ending.code, int) else 1
    except (SyntaxError, NameError):
        raise
    except Exception:
        return 1
    return 0
"""


def interpreter(module):
    """An interpreter that runs the module at start-up, and then the script that it is given."""
    path = module.with_suffix(".python")
    path.write_text(f'#!/bin/sh\nexec {shlex.join([sys.executable, "-c", _START, str(module)])} "$@"\n')
    path.chmod(0o755)
    return path


def refusing(folder, word, reason="no such operator"):
    """A module after which torch refuses each archive that has this word in it."""
    path = folder / f"refusing_{len(list(folder.glob('refusing_*')))}.py"
    path.write_text(
        "import torch, zipfile\n"
        "real = torch.jit.load\n"
        "def load(file, **options):\n"
        "    with zipfile.ZipFile(file) as archive:\n"
        f"        if any({word.encode()!r} in archive.read(name) for name in archive.namelist()):\n"
        f"            raise RuntimeError({reason!r})\n"
        "    if hasattr(file, 'seek'):\n"
        "        file.seek(0)\n"
        "    return real(file, **options)\n"
        "torch.jit.load = load\n"
    )
    return path


def status(torch, script, folder, *imports, beside=lambda worker: worker):
    """What the script would exit with. A worker runs it, which spares an import of torch."""
    (folder / "run_script.py").write_text(_RUN_SCRIPT)
    with Worker(torch.shared(RunSettings(imports=imports))) as worker:
        return beside(worker).run(Job(str(folder / "run_script.py"), "status", {"script": script}), int)
