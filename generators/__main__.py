"""`python -m generators`, which `make archives` runs."""

from pathlib import Path

import click

from bc_suite import releases
from bc_suite.cli import common
from bc_suite.findings import EXIT_INCOMPATIBLE, EXIT_OK, BcSuiteError, Finding, count
from bc_suite.golden.corpus import FORMAT, INDEX, Corpus, Index, bundled
from bc_suite.jobs.gate import GateOptions
from bc_suite.readers.reader import Reader
from bc_suite.readers.settings import RunSettings
from bc_suite.report import terminal
from bc_suite.report.text import finding_lines
from generators import breaks_page, regenerate
from generators.cover import Cover
from generators.freezer import Freezer
from generators.spellings import Stated
from generators.torches import Torches

# What each of the three jobs takes, besides --python and --corpus.
_COVERING = {
    "covering",
    "baseline",
    "from_python",
    "known_breaks",
    "imports",
    "load_libraries",
    "same",
    "contrast",
    "inert",
}
_REPLACING = {"replace", "wanted"}
_ADDING = {"wanted", "keyword", "resume"}


def _refuse_unused_options(context: click.Context) -> None:
    given = {name for name, value in context.params.items() if value} - {"python", "folder"}
    if "covering" in given:
        unused, reason = given - _COVERING, "does not go with --cover"
    elif "replace" in given:
        unused, reason = given - _REPLACING, "does not go with --replace"
    else:
        unused, reason = given - _ADDING, "needs --cover"
    for parameter in context.command.params:
        if parameter.name in unused:
            raise BcSuiteError(f"{parameter.get_error_hint(context)} {reason}")


def _open(folder: Path) -> Corpus:
    """A folder that is no corpus yet becomes one."""
    if not (folder / INDEX).exists():
        Corpus(folder, Index(FORMAT)).save()
    return Corpus.open(folder)


@click.command(
    help="Add what is new to the corpus, and fail if a frozen fixture no longer comes out the same.\n\n"
    "RELEASE defaults to the installed torch; `all` is every minor release."
)
@click.argument("wanted", metavar="[RELEASE]...", nargs=-1)
@click.option(
    "--python", metavar="EXE", help="The interpreter whose torch counts as installed, such as a source build."
)
@click.option(
    "--corpus",
    "folder",
    type=click.Path(file_okay=False, path_type=Path),
    default=bundled(),
    help="The corpus to add to.",
)
@click.option("-k", "keyword", metavar="EXPR", help="Only the cases whose names match.")
@click.option("--replace", metavar="CASE", multiple=True, help="Make this case anew, and then drop its old fixtures.")
@click.option("--resume", is_flag=True, help="Only add what is missing, without verifying what is frozen.")
@click.option(
    "--cover", "covering", is_flag=True, help="Add twins for this torch's new fields, and make it the baseline."
)
@click.option("--baseline", metavar="RELEASE|FILE", help="With --cover: the baseline that the gate was given.")
@click.option("--from-python", metavar="EXE", help="With --cover: the base build that the gate was given.")
@click.option("--known-breaks", metavar="FILE", help="With --cover: the file that the gate was given.")
@click.option("--import", "imports", metavar="MODULE", multiple=True, help="With --cover: a library's module.")
@click.option("--load-library", "load_libraries", metavar="LIB", multiple=True, help="With --cover: a shared library.")
@click.option("--same", metavar="FIELD=VALUE", multiple=True, help="With --cover: a value that changes nothing.")
@click.option("--contrast", metavar="FIELD=VALUE", multiple=True, help="With --cover: one that changes the result.")
@click.option("--inert", metavar="OVERLOAD", multiple=True, help="With --cover: where the contrast need not show.")
@common.guarded
@common.with_settings
def main(
    settings: RunSettings,
    wanted: tuple[str, ...],
    folder: Path,
    keyword: str | None,
    replace: tuple[str, ...],
    resume: bool,
    covering: bool,
    baseline: str | None,
    from_python: str | None,
    known_breaks: str | None,
    same: tuple[str, ...],
    contrast: tuple[str, ...],
    inert: tuple[str, ...],
) -> int:
    _refuse_unused_options(click.get_current_context())
    chosen = list(releases.RELEASES) if wanted == ("all",) else list(map(releases.resolve, wanted))
    stated = Stated.parse(same, contrast)
    corpus = _open(folder)
    remarks: list[Finding] = []
    with terminal.progress() as progress, Torches(settings, progress) as torches:
        freezer = Freezer(corpus, torches)
        if covering:
            options = GateOptions(
                baseline=baseline, from_python=from_python, known_breaks=known_breaks, corpus=folder, all_ops=True
            )
            overloads = frozenset(name.removeprefix("aten::") for name in inert)
            with Reader(settings, progress) as reader:
                remarks = Cover(freezer, reader, options, stated, overloads).run()
        elif replace:
            remarks = regenerate.replace(freezer, chosen, replace, progress)
        else:
            regenerate.regenerate(freezer, chosen, keyword, progress, resume=resume)
    if folder.resolve() == bundled().resolve():
        breaks_page.write(corpus)
    for finding in (*freezer.problems, *remarks):
        terminal.show(finding_lines(finding, indent=""))
    terminal.show([f"{count(freezer.added, 'fixture')} added, {count(len(freezer.problems), 'problem')}"])
    return EXIT_INCOMPATIBLE if freezer.problems else EXIT_OK


if __name__ == "__main__":
    main()
