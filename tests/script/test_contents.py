"""Which awkward values a model can really produce."""

import pytest

from bc_suite.archive.read import Archive
from bc_suite.model.analysis import analyse
from bc_suite.script.contents import Contents
from tests.changes.crafting import archive_of
from tests.helpers import saved

TRAINED = "torch.linear(x, self.weight)"
MODULE = """
class Model(torch.nn.Module):
    def __init__(self):
        super().__init__()
        self.weight = torch.nn.Parameter(torch.linspace(-1, 1, 9).sin().reshape(3, 3))
        self.layer = torch.nn.Linear(3, 3)
        self.register_buffer("eye", torch.eye(3))

    def forward(self, x):
        y = {}
        {}
        return torch.argmax(y)
"""


def of_operand(archive):
    analysis = analyse(archive)
    (call,) = analysis.program.calls["argmax"]
    return analysis.contents.of(call.node.args[0])


@pytest.mark.parametrize(
    ("value", "statement", "ties"),
    [
        ("x", "", True),
        (TRAINED, "", False),
        (f"torch.softmax({TRAINED} * 2 + x, 1).t()", "", False),
        (f"{TRAINED}.clamp(0, 1)", "", True),
        (f"{TRAINED}.relu()", "", True),
        (f"{TRAINED}.long()", "", True),
        (f"{TRAINED} * (x > 0)", "", True),
        (f"torch.cat([{TRAINED}, x])", "", True),
        (TRAINED, "y += x", False),
        (TRAINED, "y[0] = 0", True),
        ("self.layer(self.layer(x).relu_())", "", False),
        ("self.layer(x)", "y.relu_()", True),
        ("self.layer(x)", "torch.nn.functional.dropout(y, 0.5, False).zero_()", True),
        ("torch.linear(x, self.eye)", "", True),
    ],
)
def test_ties(value, statement, ties, worker, tmp_path):
    source = MODULE.format(value, statement).replace("torch.linear", "torch.nn.functional.linear")
    with Archive.open(saved(worker, tmp_path / "m.pt", source)) as archive:
        assert (Contents.TIES in of_operand(archive)) == ties


@pytest.mark.parametrize(
    ("value", "flag", "is_held"),
    [
        ("torch.mul(torch.relu(x), 2)", Contents.NEGATIVE, False),
        ("torch.mul(torch.relu(x), -2)", Contents.NEGATIVE, True),
        ("torch.sub(torch.abs(x), 1)", Contents.NEGATIVE, True),
        ("ops.prim.NumToTensor(torch.size(x, 0))", Contents.NEGATIVE, False),
        ("torch.tanh(x)", Contents.NAN, True),
        ("torch.gt(x, 0)", Contents.NAN, False),
        ("torch.sqrt(torch.to(x, 4))", Contents.NAN, True),
        ("x", Contents.INFINITE, False),
        ("torch.masked_fill(x, y, -inf)", Contents.INFINITE, True),
    ],
)
def test_signs_and_numbers_that_are_not_finite(value, flag, is_held):
    assert (flag in of_operand(archive_of(f"return torch.argmax({value})"))) == is_held
