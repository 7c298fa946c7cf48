"""The `migrate` command: a folder's models, its other files, its manifest, and its page."""

import shlex
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from pathlib import Path

from bc_suite import files
from bc_suite.findings import BcSuiteError, Finding, during, make
from bc_suite.jobs.migrate import earlier, inventory, manifest, output, sources
from bc_suite.jobs.migrate.cache import Cache
from bc_suite.jobs.migrate.entry import ModelEntry
from bc_suite.jobs.migrate.inventory import Inventory
from bc_suite.jobs.migrate.manifest import Manifest
from bc_suite.jobs.migrate.migration import Migration
from bc_suite.jobs.migrate.mirror import Mirror
from bc_suite.jobs.migrate.options import MigrateOptions
from bc_suite.jobs.migrate.output import Place
from bc_suite.jobs.migrate.recheck import check_command
from bc_suite.jobs.migrate.results import PAGE, MigrationReport
from bc_suite.jobs.migrate.task import Task
from bc_suite.jobs.migrate.triton import repository as triton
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
    with during(target.progress, f"listing {source}"):
        tree = sources.read_tree(source, folder)
    repository = triton.Repository(tree)
    if not tree.archives and not repository.served_files:
        raise repository.first_fault or BcSuiteError(f"there is no TorchScript archive in {source}")

    with files.claimed(folder / manifest.NAME), ExitStack() as lifetime:
        plan = Manifest(folder / manifest.NAME)
        cache = Cache(folder, flat=repository.is_at_top)
        ledger = _opened_ledger(cache, lifetime)
        migration = Migration(target, ledger, cache, options, lifetime)
        held = inventory.sorted_out(tree, repository, plan, has_gpu=target.build.gpus > 0)
        for task in held.skipped:
            Place.of(ledger, task).clear()
        mirror = Mirror(ledger, tree, target.progress)
        mode = _shared_mode(held.tasks)
        try:
            with _mirrored(mirror, held):
                migration.run(held.judged)
        finally:
            _save_manifest(ledger, held, migration.entries, mode)

        rows = [migration.rows[task.name] for task in held.judged]
        findings = [*mirror.failures.values(), *repository.remarks(folder, held.folders)]
        findings += inventory.remarks(tree, held, plan)
        findings += output.remarks(ledger, [*held.judged, *held.skipped], held.to_copy, rows)
        findings += _on_manifest(plan) + loader_note(target.build)
        report = MigrationReport(
            target.build.version,
            str(source),
            str(plan.path),
            rows,
            findings,
            copied=[path.as_posix() for path in held.to_copy if path not in mirror.failures],
            lacks=[row.name for row in rows if not row.output] + [path.as_posix() for path in mirror.failures],
            check_command=shlex.join(check_command(folder, target, held.judged)),
        )
        return _with_page(report, ledger, page_of(report), mode) if page_of else report


def _opened_ledger(cache: Cache, lifetime: ExitStack) -> Ledger:
    ledger = Ledger(cache.output)
    lifetime.callback(ledger.tidy)
    ledger.require_inside(cache.folder)
    earlier.take_over(ledger, cache)
    cache.clear_folder_if_flat()
    return ledger


@contextmanager
def _mirrored(mirror: Mirror, held: Inventory) -> Iterator[None]:
    """All but the models, which the block writes. Notices stand in for them meanwhile, in case it is stopped."""
    _update_layout(mirror, held)
    for path in held.to_copy:
        mirror.copy(path)
    for path in held.displaced:
        mirror.fail(path, "the graph snapshot of the model beside it takes that name", "Rename it.")
    try:
        yield
    finally:
        _update_layout(mirror, held)


def _update_layout(mirror: Mirror, held: Inventory) -> None:
    # Without a notice, git or a bucket would drop the version's empty folder, and Triton quietly serve an older one.
    absent = [task for task in held.judged if task.served_under and not task.target.exists()]
    notices = [triton.notice_for(task.relative) for task in absent]
    mirror.withdraw_all_but({*held.to_copy, *notices}, set(held.folders))
    for folder in held.folders:
        mirror.make_folder(folder)
    for path in notices:
        mirror.write_notice(path, triton.NOTICE)


def _shared_mode(tasks: list[Task]) -> int:
    """For the manifest and the page, which tell of every model."""
    mode = files.PUBLIC
    for task in tasks:
        mode &= task.mode
    return mode


def _save_manifest(ledger: Ledger, held: Inventory, chosen: dict[str, ModelEntry], mode: int) -> None:
    path = ledger.folder / manifest.NAME
    if path.is_symlink():
        return
    # Read again, since the user may have edited it meanwhile.
    current = Manifest(path)
    entries = {name: entry for name, entry in current.entries.items() if ledger.entry(name)}
    # Every file gets a heading at once, so that their order doesn't depend on where a run was stopped.
    for task in held.judged:
        entry = chosen.get(task.name) or current.entries.get(task.name) or ModelEntry()
        entries[task.name] = ModelEntry() if entry.copy else entry
    for task in held.copied:
        entries[task.name] = ModelEntry(copy=True)
    current.save(entries, mode)


def _on_manifest(plan: Manifest) -> list[Finding]:
    if plan.path.is_symlink():
        return [make("file-in-the-way", f"{plan.path} is a link, so it was read and not rewritten")]
    return []


def _with_page(report: MigrationReport, ledger: Ledger, html: str, mode: int) -> MigrationReport:
    page = ledger.folder / PAGE
    obstacles = ledger.put(PAGE, output.PAGE_ORIGIN, {page: html}, mode)
    if obstacles:
        return replace(report, findings=[*report.findings, output.in_the_way(obstacles)])
    return replace(report, page=str(page))
