"""The `migrate` command: a folder's models, its manifest, and its page."""

from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path

from bc_suite import files
from bc_suite.findings import Finding, make
from bc_suite.folders import Search
from bc_suite.jobs.migrate import earlier, manifest, output, state
from bc_suite.jobs.migrate.entry import ModelEntry
from bc_suite.jobs.migrate.manifest import Manifest
from bc_suite.jobs.migrate.migration import Migration
from bc_suite.jobs.migrate.options import MigrateOptions
from bc_suite.jobs.migrate.output import Place
from bc_suite.jobs.migrate.results import MigrationReport
from bc_suite.jobs.migrate.sources import find_sources
from bc_suite.jobs.migrate.task import Task
from bc_suite.ledger import Ledger
from bc_suite.readers.reader import Reader, loader_note


def migrate(
    target: Reader,
    source: Path,
    folder: Path,
    options: MigrateOptions,
    page_of: Callable[[MigrationReport], str] | None = None,
) -> MigrationReport:
    """From `source` to the output `folder`. `page_of` makes the HTML page that is kept there.

    Raises BcSuiteError only for what stops the whole run. Whatever is wrong with one file is in its row.
    """
    options.production()  # A wrong one is refused before anything is written.
    folder = files.settled(folder)
    search = Search()
    sources = find_sources(source, folder, search)
    with files.claimed(folder / manifest.NAME), ExitStack() as lifetime:
        plan = Manifest(folder / manifest.NAME)
        ledger = Ledger(folder)
        ledger.require_inside(folder / state.FOLDER)
        earlier.take_over(ledger)
        tasks = [Task(relative, path, plan) for relative, path in sources.items()]
        wanted = [task for task in tasks if not task.wishes.skip]
        migration = Migration(target, ledger, options, lifetime)
        for task in tasks:
            if task.wishes.skip:
                Place.of(ledger, task).clear()
        mode = _shared_mode(tasks)
        try:
            migration.run(wanted)
        finally:
            _save_manifest(ledger, tasks, migration.entries, mode)

        rows = [migration.rows[task.name] for task in wanted]
        findings = _on_manifest(plan, tasks) + output.remarks(ledger, tasks, rows)
        findings += search.findings() + loader_note(target.build)
        report = MigrationReport(target.build.version, str(source), str(plan.path), rows, findings)
        return _with_page(report, ledger, page_of(report), mode) if page_of else report


def _shared_mode(tasks: list[Task]) -> int:
    """For the manifest and the page, which tell of every model."""
    mode = files.PUBLIC
    for task in tasks:
        mode &= task.mode
    return mode


def _save_manifest(ledger: Ledger, tasks: list[Task], chosen: dict[str, ModelEntry], mode: int) -> None:
    path = ledger.folder / manifest.NAME
    if path.is_symlink():
        return
    # Read again, since the user may have edited it meanwhile.
    current = Manifest(path)
    entries = {name: entry for name, entry in current.entries.items() if ledger.entry(name)}
    # Every file gets a heading at once, so that their order doesn't depend on where a run was stopped.
    for task in tasks:
        entries[task.name] = chosen.get(task.name) or current.entries.get(task.name) or ModelEntry()
    current.save(entries, mode)


def _on_manifest(plan: Manifest, tasks: list[Task]) -> list[Finding]:
    findings = []
    names = {task.name for task in tasks}
    for name in plan.edited:
        if name not in names:
            message = f"{plan.lines.place(name)}: there is no model {name}, so this entry was not used"
            findings.append(make("manifest-entry-unused", message))
    skipped = [task.name for task in tasks if task.wishes.skip]
    if skipped:
        findings.append(make("model-skipped", f"the manifest leaves out {', '.join(skipped)}"))
    if plan.path.is_symlink():
        findings.append(make("file-in-the-way", f"{plan.path} is a link, so it was read and not rewritten"))
    return findings


def _with_page(report: MigrationReport, ledger: Ledger, html: str, mode: int) -> MigrationReport:
    page = ledger.folder / output.PAGE
    obstacles = ledger.put(output.PAGE, output.PAGE_ORIGIN, {page: html}, mode)
    if obstacles:
        return replace(report, findings=[*report.findings, output.in_the_way(obstacles)])
    return replace(report, page=str(page))
