"""The command that holds an output folder to its goldens from now on."""

from dataclasses import replace
from pathlib import Path

from bc_suite import releases
from bc_suite.files import StrPath
from bc_suite.jobs import check
from bc_suite.jobs.migrate.task import Task
from bc_suite.readers.reader import Reader
from bc_suite.readers.settings import DEFAULT_TIMEOUT


def check_command(folder: Path, target: Reader, tasks: list[Task]) -> list[str]:
    """It names the target even if the migration did not, so that it means the same on another machine.

    Goldens hold every other setting of the manifest.
    """
    settings = target.settings
    libraries: dict[StrPath, None] = {}
    imports: dict[StrPath, None] = {}
    for task in tasks:
        own = task.settings(settings)
        libraries |= dict.fromkeys(own.load_libraries)
        imports |= dict.fromkeys(own.imports)
    settings = replace(settings, load_libraries=tuple(libraries), imports=tuple(imports))
    if settings.python is None and target.build.release in releases.RELEASES:
        settings = replace(settings, torch=target.build.release)
    elif not settings.names_a_torch:
        settings = replace(settings, python=target.torch.python)

    name = f"./{folder}" if str(folder).startswith("-") else str(folder)
    words = ["bc-suite", "check", name, *check.torch_flags(settings)]
    if settings.timeout != DEFAULT_TIMEOUT:
        words += ["--timeout", f"{settings.timeout:g}"]
    if settings.memory_cap:
        words += ["--memory-cap", str(settings.memory_cap)]
    return words
