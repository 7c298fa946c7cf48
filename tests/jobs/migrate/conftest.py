import pytest

from bc_suite.jobs.migrate import MigrateOptions, migrate
from bc_suite.jobs.migrate.schedule import Releases
from bc_suite.report import migration_page
from tests.helpers import reader_of


@pytest.fixture(autouse=True)
def no_other_release(monkeypatch, tmp_path):
    monkeypatch.setenv("BC_SUITE_CACHE", str(tmp_path / "cache"))


@pytest.fixture(autouse=True)
def old_goldens_suffice(monkeypatch):
    """The target stands in for their releases, so no call is made alone. tests/releases/ has the real ones."""
    monkeypatch.setattr(Releases, "obtained", lambda self, version: self._target)


@pytest.fixture
def models(tmp_path):
    (tmp_path / "models").mkdir()
    return tmp_path / "models"


@pytest.fixture
def out(tmp_path):
    return tmp_path / "out"


@pytest.fixture
def steps():
    """What the last run of `migrated` said that it did."""
    return []


@pytest.fixture
def migrated(torch, models, out, steps):
    """Migrates to the running torch, and gives the rows by name. It stands for production too."""

    def run(production=torch.build.release, source=models, output=out, **settings):
        steps.clear()
        with reader_of(torch, **settings) as reader:
            reader.progress = lambda step: steps.append(step.text)
            options = MigrateOptions(from_release=production, install=False)
            run.report = migrate(reader, source, output, options, migration_page.html)
        return {row.name: row for row in run.report.results}

    return run


@pytest.fixture
def edit(out):
    """Adds lines under a model's heading in the manifest, and gives the number of the first."""

    def add(name, *lines):
        text = (out / "migrate.toml").read_text().splitlines()
        at = text.index(f'[models."{name}"]') + 1
        (out / "migrate.toml").write_text("\n".join([*text[:at], *lines, *text[at:]]) + "\n")
        return at + 1

    return add
