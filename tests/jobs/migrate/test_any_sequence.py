"""Whatever is run and edited, in whatever order, the user loses nothing and the last verdict is that of a fresh run."""

import random
import shutil

import pytest

from bc_suite.findings import BcSuiteError
from tests.helpers import as_users_file, contents, crafted, plant

NAMES = ["a.pt", "sub/b.pt"]
IN_OUTPUT = [*NAMES, "a.golden.json", "a.ir", "sub/b.golden.json", "migrate.html", "notes.txt"]
ENTRIES = ["", "skip = true", "rtol = 0.01", "eval = true", 'inputs = ["missing.npy"]']


class Story:
    """Two input folders, one output folder, and a note of every byte that the user has put in any of them."""

    def __init__(self, seed, root, migrated):
        self.random = random.Random(seed)
        self.root, self.out, self.migrated = root, root / "out", migrated
        self.folders = [root / "models", root / "other"]
        self.broken = plant(root, "eye", "return real() + 1")
        self.theirs = {}
        self.log = []
        for folder in self.folders:
            for name in NAMES:
                self.new_model(folder / name)

    def write(self, path, text):
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text)
        self.theirs[path] = text.encode()

    def new_model(self, path):
        path.parent.mkdir(parents=True, exist_ok=True)
        for old in path.parent.glob(f"{path.stem}.*"):
            old.unlink()
        kind = self.random.choice(["eye", "eye", "ones", "break-floor-divide", "no golden", "junk"])
        if kind == "junk":
            path.write_text(f"junk {self.random.random()}")
        elif kind == "no golden":
            crafted(path, f"return {self.random.randrange(9)}", returns="int")
        else:
            as_users_file(f"1.6.0/{kind}.pt", path.parent, golden=True, name=path.name)

    def edit_input(self):
        self.new_model(self.random.choice(self.folders) / self.random.choice(NAMES))

    def edit_output(self):
        self.write(self.out / self.random.choice(IN_OUTPUT), f"mine {self.random.random()}")

    def copy_a_source_to_output(self):
        name = self.random.choice(NAMES)
        data = (self.folders[0] / name).read_bytes()
        if not (self.out / name).exists():
            self.write(self.out / name, "")
            (self.out / name).write_bytes(data)
            self.theirs[self.out / name] = data

    def delete_from_output(self):
        path = self.out / self.random.choice([*IN_OUTPUT, ".bc-suite"])
        shutil.rmtree(path) if path.is_dir() else path.unlink(missing_ok=True)
        self.theirs.pop(path, None)

    def write_manifest(self):
        entries = [f'[models."{name}"]\n{self.random.choice(ENTRIES)}\n' for name in NAMES]
        self.write(self.out / "migrate.toml", "format = 1\n" + "".join(entries))

    def run(self):
        self.migrate(production=None)

    def run_from_this_torch(self):
        self.migrate()

    def run_other_folder(self):
        self.migrate(production=None, source=self.folders[1])

    def run_that_cannot_check(self):
        skips = (self.out / "migrate.toml").exists() and "skip = true\n" in (self.out / "migrate.toml").read_text()
        before = {name for name in NAMES if (self.out / name).exists()}
        rows = self.migrate(production="1.13")
        unsound = {name for name, row in rows.items() if row.outcome == "blocked" and row.writer is None}
        assert skips or all((self.out / name).exists() for name in before - unsound), self.log

    def run_under_a_broken_torch(self):
        self.migrate(production=None, imports=(self.broken,))

    def run_that_is_refused(self):
        with pytest.raises(BcSuiteError):
            self.migrated(production="1.99")

    def migrate(self, **options):
        inputs = [contents(folder) for folder in self.folders]
        rows = self.migrated(**options)
        assert [contents(folder) for folder in self.folders] == inputs, self.log
        assert {path: path.is_file() and path.read_bytes() for path in self.theirs} == self.theirs, self.log
        return rows

    def step(self):
        edits = [self.edit_input, self.edit_output, self.copy_a_source_to_output, self.delete_from_output]
        runs = [self.run, self.run_from_this_torch, self.run_other_folder]
        failing = [self.run_that_cannot_check, self.run_under_a_broken_torch, self.run_that_is_refused]
        action = self.random.choice([*edits, self.write_manifest, *runs, *runs, *failing])
        self.log.append(action.__name__)
        action()

    def clear_what_was_named(self, rows):
        """As the next step of each such row says."""
        for name, row in rows.items():
            if any(finding.id == "file-in-the-way" for finding in row.findings):
                for path in (self.out / name).parent.glob((self.out / name).stem + ".*"):
                    path.unlink()
                    self.theirs.pop(path, None)


@pytest.mark.parametrize("seed", [0, 1, *(pytest.param(seed, marks=pytest.mark.slow) for seed in range(2, 12))])
def test_any_sequence_of_runs_and_edits(seed, migrated, tmp_path):
    story = Story(seed, tmp_path, migrated)
    for _ in range(14):
        story.step()
    story.clear_what_was_named(story.migrate(production=None))
    last = story.migrate(production=None)

    fresh = tmp_path / "fresh"
    fresh.mkdir()
    if story.out / "migrate.toml" in story.theirs:
        shutil.copy(story.out / "migrate.toml", fresh)
    from_nothing = migrated(production=None, output=fresh)
    assert {name: row.outcome for name, row in last.items()} == {
        name: row.outcome for name, row in from_nothing.items()
    }, story.log
    for name in (name for name, row in last.items() if row.output):
        assert (story.out / name).read_bytes() == (fresh / name).read_bytes(), story.log
