import pytest

from bc_suite.jobs.gate import GateOptions
from bc_suite.jobs.gate import gate as run_gate
from bc_suite.schemas.live import take
from tests.helpers import reader_of


@pytest.fixture
def gate(torch):
    """The gate on the tests' shared torch."""

    def run(**options):
        with reader_of(torch) as reader:
            return run_gate(reader, GateOptions(**options))

    return run


@pytest.fixture
def edit(gate, tmp_path):
    """The gate on two lists of schemas."""

    def run(old, new, **options):
        for name, text in (("old.txt", old), ("new.txt", new)):
            (tmp_path / name).write_text(f"{text}\n")
        return gate(baseline=str(tmp_path / "old.txt"), schemas=tmp_path / "new.txt", all_ops=True, **options)

    return run


@pytest.fixture(scope="session")
def own_schemas(torch):
    with reader_of(torch) as reader:
        return list(take(reader.worker, with_yaml=False).lines)
