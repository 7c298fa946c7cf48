"""Whatever a call's operands look like, its repair is code that torch loads."""

import re

import pytest

from bc_suite.archive import write
from bc_suite.changes.repair import repair
from bc_suite.readers.replay import replay
from bc_suite.readers.workers import Worker
from tests.changes.crafting import archive_of
from tests.changes.test_examples import CALL_CHANGES, returning

# Its example stands a tensor in for a packed weight.
SCHEMATIC = {"dynamic-quantized-grad"}
OPERANDS = {
    "named": r"\g<0>",
    "computed": r"torch.alias(\g<0>)",
    "of a type that is not inferred": r"[\g<0> for _ in range(1)][0]",
}


@pytest.fixture(scope="module")
def reader(torch):
    with Worker(torch) as worker:
        yield worker


@pytest.mark.parametrize("operand", OPERANDS)
@pytest.mark.parametrize(
    "change", [change for change in CALL_CHANGES if change.id not in SCHEMATIC], ids=lambda change: change.id
)
def test_a_repair_loads_or_is_reported_as_left(change, operand, reader, tmp_path):
    example = change.example
    body = returning(re.sub(r"\b[xy]\b", OPERANDS[operand], example.before))
    archive = archive_of(body, written_by=example.written_by, in_function=example.in_function)
    repaired = repair(archive, meaning=example.written_by, gradients=True)
    (tmp_path / "new.pt").write_bytes(write.to_bytes("model", repaired.records))
    error = replay(reader, tmp_path / "new.pt", [], graph=False).load_error
    assert error is None or (change.effect == "load" and change.id in {finding.id for finding in repaired.left})
