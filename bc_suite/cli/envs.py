"""bc-suite envs"""

import click

from bc_suite.cli import common
from bc_suite.findings import EXIT_OK
from bc_suite.readers import envs
from bc_suite.readers.installers import INSTALLERS
from bc_suite.report import machine, terminal, text


@click.group(
    "envs",
    short_help="Install, list and remove torch releases.",
    help="Manage the torch releases that --torch uses. They are kept in $BC_SUITE_CACHE, or else ~/.cache/bc-suite.",
)
def command() -> None:
    pass


@command.command("add", help="Install releases, such as 1.6.0 or 2.5.")
@click.argument("releases", metavar="RELEASE...", nargs=-1, required=True)
@click.option(
    "--installer",
    type=click.Choice(list(INSTALLERS)),
    help="conda gives smaller, CPU-only builds.  [default: $BC_SUITE_INSTALLER, or uv]",
)
@common.guarded
def add(releases: tuple[str, ...], installer: str | None) -> int:
    for release in releases:
        with terminal.progress() as progress:
            env = envs.add(release, installer=installer, progress=progress)
        terminal.show([f"torch {env.torch}: {env.python}"])
    return EXIT_OK


@command.command("list", help="Show the installed releases and their interpreters.")
@common.format_option()
@common.guarded
def list_(form: str) -> int:
    installed = envs.installed()
    if form == "json":
        terminal.emit(machine.as_json({"envs": installed}))
    elif installed:
        rows = [[env.release, env.torch, env.python] for env in installed]
        terminal.show(text.table([["release", "torch", "python"], *rows], indent=""))
    else:
        terminal.show(["No release is installed."])
    return EXIT_OK


@command.command("remove", help="Delete installed releases.")
@click.argument("releases", metavar="RELEASE...", nargs=-1, required=True)
@common.guarded
def remove(releases: tuple[str, ...]) -> int:
    for release in releases:
        terminal.show([f"Removed torch {envs.remove(release)}"])
    return EXIT_OK
