"""What becomes of each thing in the input: it is judged, copied as it is, or left out."""

import os
from dataclasses import dataclass
from pathlib import Path

from bc_suite.findings import Finding, count, make
from bc_suite.folders import is_request, manifest_key, named
from bc_suite.golden import store
from bc_suite.jobs.migrate.manifest import Manifest
from bc_suite.jobs.migrate.sources import Tree
from bc_suite.jobs.migrate.task import Task
from bc_suite.jobs.migrate.triton.repository import Repository


@dataclass(frozen=True)
class Inventory:
    """Each archive is `judged`, `copied` or `skipped`. `displaced` files have the name of a model's snapshot."""

    judged: list[Task]
    copied: list[Task]
    skipped: list[Task]
    side_files: list[Path]
    displaced: list[Path]
    folders: list[Path]

    @property
    def tasks(self) -> list[Task]:
        return [*self.judged, *self.copied, *self.skipped]

    @property
    def to_copy(self) -> list[Path]:
        """An archive comes first, since it may take away the golden that it had while it was judged."""
        return [task.relative for task in self.copied] + self.side_files


def sorted_out(tree: Tree, repository: Repository, plan: Manifest, *, has_gpu: bool) -> Inventory:
    everything = [*tree.archives, *tree.files, *tree.folders]
    asked = {path for path in everything if _is_skipped(path, plan)}
    left_out = asked | repository.emptied_by(asked)

    def is_kept(path: Path) -> bool:
        return left_out.isdisjoint([path, *path.parents])

    judged, copied, skipped = [], [], []
    saved_requests = _saved_requests(tree, plan)
    archives = dict.fromkeys(path for path in [*tree.archives, *repository.served_files] if path not in saved_requests)
    for path in archives:
        task = Task(path, tree.root / path, plan, repository.config_for(path), has_gpu)
        is_copied = task.wishes.copy if task.name in plan.edited else repository.passes_over(path)
        if not is_kept(path):
            skipped.append(task)
        elif is_copied:
            copied.append(task)
        else:
            judged.append(task)

    with_their_models = {path for task in [*judged, *skipped] for path in _own_companions(task)}
    plain_files = [*tree.files, *sorted(saved_requests)]
    others = [path for path in plain_files if path not in archives and path not in with_their_models and is_kept(path)]
    snapshots = {store.graph_path(task.relative) for task in judged}
    side_files = [path for path in others if path not in snapshots]
    displaced = [path for path in others if path in snapshots]
    return Inventory(judged, copied, skipped, side_files, displaced, list(filter(is_kept, tree.folders)))


def _saved_requests(tree: Tree, plan: Manifest) -> set[Path]:
    """Those that only have the name of an archive."""
    folders = {Task(path, tree.root / path, plan).request_folder for path in tree.archives}
    return {path for path in tree.archives if is_request(tree.root / path, folders)}


def _is_skipped(path: Path, plan: Manifest) -> bool:
    entry = plan.edited.get(manifest_key(path))
    return entry is not None and entry.skip


def _own_companions(task: Task) -> list[Path]:
    """Its golden and what goes with that. The output has them as they were last verified."""
    if not os.path.lexists(store.golden_path(task.source)):
        return []
    return [task.relative.with_name(path.name) for path in store.companions(task.source)]


def remarks(tree: Tree, inventory: Inventory, plan: Manifest) -> list[Finding]:
    """On what has no row."""
    findings = []
    names = {manifest_key(path) for path in [*tree.archives, *tree.files, *tree.folders]}
    for name in plan.edited:
        if name not in names:
            message = f"{plan.lines.place(name)}: there is no model {name}, so this entry was not used"
            findings.append(make("manifest-entry-unused", message))
    skipped = [name for name, entry in plan.edited.items() if entry.skip and name in names]
    if skipped:
        findings.append(make("model-skipped", f"the manifest leaves out {', '.join(skipped)}"))
    if inventory.copied:
        listed = ", ".join(task.name for task in inventory.copied)
        findings.append(make("not-judged", f"copied as they are, and not judged: {listed}"))
    hidden = [path for path in inventory.folders if path.name.startswith(".")]
    if hidden:
        findings.append(make("not-judged", f"hidden folders were copied, and not searched for models: {named(hidden)}"))
    if tree.left_behind:
        why = "bookkeeping, a golden without its model, or no real file"
        message = f"left behind {count(len(tree.left_behind), 'file')} ({why}): {named(tree.left_behind)}"
        findings.append(make("files-ignored", message))
    return findings
