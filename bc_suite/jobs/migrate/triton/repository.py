"""Finding Triton's model folders in the input, and which of their files it serves."""

import os
import re
from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path

from bc_suite.archive.container import Container
from bc_suite.findings import BcSuiteError, Finding, make
from bc_suite.folders import is_hidden, named
from bc_suite.jobs.migrate.sources import Tree
from bc_suite.jobs.migrate.triton import config as configs
from bc_suite.jobs.migrate.triton.config import ModelConfig, OtherBackEnd
from bc_suite.jobs.migrate.triton.parsing import read_config

NOTICE = """\
bc-suite migrate has not verified the model of this version, so it is not here, and Triton will fail to load it.
migrate.html says why. This file goes once the model is verified, or skipped in migrate.toml.
"""
_VERSION = re.compile(r"[1-9][0-9]*")


def notice_for(model: Path) -> Path:
    return model.with_name(f"{model.name}.NOT-MIGRATED.txt")


@dataclass(frozen=True)
class _ModelFolder:
    """`versions` has the files that each version is served from, if those are TorchScript."""

    config: ModelConfig | OtherBackEnd | BcSuiteError
    versions: dict[Path, list[Path]]


class Repository:
    """The model folders of a tree, at any depth. Paths are those within the tree.

    Raises BcSuiteError if it has one, and the extra that reads configs is not installed.
    """

    def __init__(self, tree: Tree) -> None:
        self._tree = tree
        self._subfolders: dict[Path, list[Path]] = defaultdict(list)
        for folder in tree.folders:
            self._subfolders[folder.parent].append(folder)
        self._files = {*tree.archives, *tree.files}
        self._models = {folder: self._read(folder) for folder in self._model_folders()}

    def _model_folders(self) -> list[Path]:
        """Each has a config, and either a numbered folder or a neighbour that has one."""
        with_config = [path.parent for path in self._tree.files if path.name == configs.NAME]
        with_config = [folder for folder in with_config if not any(map(is_hidden, [folder, *folder.parents]))]
        repositories = set()
        for folder in with_config:
            if any(subfolder.name.isdigit() for subfolder in self._subfolders[folder]):
                repositories.add(folder.parent)
        return [folder for folder in with_config if folder.parent in repositories]

    def _read(self, folder: Path) -> _ModelFolder:
        versions = [path for path in self._subfolders[folder] if _VERSION.fullmatch(path.name)]
        names = {path.name for path in self._files if path.parent in versions}
        try:
            config = read_config(self._tree.root / folder / configs.NAME, names)
        except BcSuiteError as error:
            if error.id != "bad-config":  # The extra is missing.
                raise
            # Any of its archives may be the one that is served.
            archives = {
                version: [path for path in self._tree.archives if path.parent == version] for version in versions
            }
            return _ModelFolder(error, archives)
        wanted = config.file_names if isinstance(config, ModelConfig) else ()
        served = {version: [version / name for name in wanted if version / name in self._files] for version in versions}
        return _ModelFolder(config, served)

    @property
    def is_at_top(self) -> bool:
        """Whether the tree itself is a repository, or one model of one."""
        return any(len(folder.parts) <= 1 for folder in self._models)

    @property
    def served_files(self) -> list[Path]:
        return [path for model in self._models.values() for paths in model.versions.values() for path in paths]

    @property
    def first_fault(self) -> BcSuiteError | None:
        for model in self._models.values():
            if isinstance(model.config, BcSuiteError):
                return model.config
        return None

    def _model_of(self, path: Path) -> _ModelFolder | None:
        for folder in path.parents:
            if folder in self._models:
                return self._models[folder]
        return None

    def config_for(self, path: Path) -> ModelConfig | BcSuiteError | None:
        """The config under which the file is served, or what is wrong with that. None if it is not served."""
        model = self._model_of(path)
        if model is None or isinstance(model.config, OtherBackEnd):
            return None
        return model.config if any(path in paths for paths in model.versions.values()) else None

    def passes_over(self, archive: Path) -> bool:
        """Whether it lies in a model's folder, and is not served. Another back end's code may load any TorchScript."""
        model = self._model_of(archive)
        if model and isinstance(model.config, OtherBackEnd):
            return not _is_torchscript(self._tree.root / archive)
        return model is not None and self.config_for(archive) is None

    def emptied_by(self, skipped: set[Path]) -> set[Path]:
        """The versions and the models that go with these, since Triton would fail to load what is left of them."""
        emptied = set()
        for folder, model in self._models.items():
            gone = {version for version, paths in model.versions.items() if paths and skipped.issuperset(paths)}
            emptied |= gone
            if model.versions and (gone | skipped).issuperset(model.versions):
                emptied.add(folder)
        return emptied

    def remarks(self, output: Path, kept: list[Path]) -> list[Finding]:
        """On what has no row, given the folders that the output was to have."""
        findings = []
        wanted = {Path(), *kept}
        others = []
        for folder, model in self._models.items():
            if folder not in wanted:
                continue
            if isinstance(model.config, OtherBackEnd):
                others.append(f"{folder} ({model.config.name})")
            elif isinstance(model.config, BcSuiteError) and not any(model.versions.values()):
                findings.append(model.config.finding())
            elif isinstance(model.config, ModelConfig):
                for version, paths in model.versions.items():
                    if not paths and version in wanted:
                        message = f"{version} has no {model.config.file_names[0]} in the input, so Triton can't load it"
                        findings.append(make("version-empty", message))
        if others:
            findings.append(make("not-judged", f"copied, and not judged, for their back ends: {', '.join(others)}"))
        strays = self._strays(output, wanted)
        if strays:
            message = f"Triton would take these for models or versions, and the input lacks them: {named(strays)}"
            findings.append(make("stray-folder", message))
        return findings

    def _strays(self, output: Path, wanted: set[Path]) -> list[Path]:
        repositories = {folder.parent for folder in self._models if folder.parts}
        strays = []
        for folder in sorted((repositories | self._models.keys()) & wanted):
            for path in sorted((output / folder).glob("*")):
                is_loaded = folder in repositories or _VERSION.fullmatch(path.name)
                if is_loaded and os.path.isdir(path) and folder / path.name not in wanted:
                    strays.append(path)
        return strays


def _is_torchscript(path: Path) -> bool:
    """A damaged archive counts."""
    try:
        Container.open(path).close()
    except BcSuiteError as error:
        return error.id != "not-torchscript"
    return True
