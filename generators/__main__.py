"""`python -m generators`, which `make archives` runs."""

from pathlib import Path

import click

from bc_suite import releases
from bc_suite.cli.common import guarded
from bc_suite.findings import EXIT_INCOMPATIBLE, EXIT_OK, count
from bc_suite.golden.corpus import FORMAT, INDEX, Corpus, Index, bundled
from bc_suite.readers.envs import choose_python
from bc_suite.report import terminal
from bc_suite.report.text import finding_lines
from generators import breaks_page
from generators.freezer import Freezer
from generators.regenerate import Regeneration, cover
from generators.torches import Torches


@click.command(
    help="Add what is new to the corpus, and fail if a frozen fixture no longer comes out the same.\n\n"
    "RELEASE defaults to the installed torch; `all` is every minor release."
)
@click.argument("wanted", metavar="[RELEASE]...", nargs=-1)
@click.option(
    "--python", metavar="EXE", help="The interpreter whose torch counts as installed, such as a source build."
)
@click.option("--corpus", "folder", type=click.Path(path_type=Path), default=bundled(), help="The corpus to add to.")
@click.option("-k", "keyword", metavar="EXPR", help="Only the cases whose names match.")
@click.option("--replace", metavar="CASE", multiple=True, help="Drop this case's frozen fixtures and make them again.")
@click.option("--resume", is_flag=True, help="Only add what is missing, without verifying what is frozen.")
@click.option(
    "--cover", "covering", is_flag=True, help="Add twins for this torch's new fields, and make it the baseline."
)
@click.option("--baseline", metavar="RELEASE|FILE", help="With --cover: the baseline that the gate was given.")
@guarded
def main(
    wanted: tuple[str, ...],
    python: str | None,
    folder: Path,
    keyword: str | None,
    replace: tuple[str, ...],
    resume: bool,
    covering: bool,
    baseline: str | None,
) -> int:
    chosen = list(releases.RELEASES) if wanted == ("all",) else list(map(releases.resolve, wanted))
    corpus = Corpus.open(folder) if (folder / INDEX).exists() else Corpus(folder, Index(FORMAT))
    with terminal.progress() as progress, Torches(choose_python(python), progress) as torches:
        freezer = Freezer(corpus, torches)
        try:
            if covering:
                cover(freezer, baseline, progress)
            else:
                Regeneration(freezer, progress, keyword, replace, resume).run(chosen)
        finally:
            corpus.save()
    if folder.resolve() == bundled().resolve():
        breaks_page.write(corpus)
    terminal.show([line for problem in freezer.problems for line in finding_lines(problem, indent="")])
    terminal.show([f"{count(freezer.added, 'fixture')} added, {count(len(freezer.problems), 'problem')}"])
    return EXIT_INCOMPATIBLE if freezer.problems else EXIT_OK


if __name__ == "__main__":
    main()
