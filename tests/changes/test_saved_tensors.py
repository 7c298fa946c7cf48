"""Changes that the tensors saved with the code show, or rule out."""

import pytest

from bc_suite import changes
from bc_suite.archive.read import Archive
from bc_suite.changes.provenance import Provenance
from bc_suite.changes.repair import repair
from tests.helpers import saved

MODEL = """
def clear(part):
    return part.zero_()

class Model(Module):
    def __init__(self):
        super().__init__()
        self.table = nn.Embedding(4, 2)
        self.line = nn.Conv1d(2, 2, 1)
        self.weight = nn.Parameter(torch.ones(2, 2))
        self.kernel = nn.Parameter(torch.ones(2, 2, 1, 2))
        self.register_buffer("labels", torch.arange(2))
        self.register_buffer("offsets", torch.zeros(2).double())
        self.register_buffer("points", torch.zeros(2).int())

    def forward(self, x, y):
        return {}
"""
QUANTIZED = "torch.fake_quantize_per_channel_affine(x, y, self.{}, 0, 0, 7)"


def repaired(worker, path, expression):
    with Archive.open(saved(worker, path, MODEL.format(expression))) as archive:
        named = changes.diagnose(archive, Provenance.of(archive, written_by="1.7"))
        return repair(archive, written_by="1.7"), {finding.id for finding in named}


@pytest.mark.parametrize(
    ("expression", "change", "is_met"),
    [
        ("self.table(x)", "embedding-rank", False),
        ("F.embedding(x, self.labels)", "embedding-rank", True),
        ("self.line(x)", "conv1d-rank", False),
        ("F.conv1d(x, self.kernel)", "conv1d-rank", True),
        ("self.line(x)", "conv-bias-dtype", False),
        ("F.conv1d(x, self.line.weight, self.offsets)", "conv-bias-dtype", True),
        (QUANTIZED.format("points"), "long-zero-points", False),
        (QUANTIZED.format("labels"), "long-zero-points", True),
        ("clear(self.weight.t()[0])", "parameter-view-written", True),
        ("clear(self.weight.data[0])", "parameter-view-written", False),
        ("clear(self.weight.t().reshape([4]))", "parameter-view-written", False),
        ("clear(self.weight), clear(x)", "parameter-view-written", False),
        ("clear(self.offsets[0])", "parameter-view-written", False),
        ("x.index_put_([x[0]], y)", "mask-writes-itself", True),
        ("x.index_put_([x > 0], y)", "mask-writes-itself", False),
        ("F.max_pool2d(x, 3, 2, ceil_mode=True)", "ceil-mode-window", False),
        ("F.max_pool2d(x, 1, 2)", "ceil-mode-window", False),
        ("F.max_pool2d(x, 1, 2, ceil_mode=True)", "ceil-mode-window", True),
    ],
)
def test_a_call_is_named_and_rewritten_only_where_the_change_can_reach_it(expression, change, is_met, worker, tmp_path):
    result, named = repaired(worker, tmp_path / "old.pt", expression)
    assert (change in named) == is_met
    assert (change in {finding.id for finding in result.repairs}) == is_met
    assert change not in {finding.id for finding in result.left}


def test_a_write_that_cannot_be_repaired_is_left_alone_and_the_others_are_not(worker, tmp_path):
    expression = "clear(self.weight[0]), clear(x * self.weight), self.weight[1].fill_(1)"
    result, _ = repaired(worker, tmp_path / "old.pt", expression)
    (mended,) = [finding for finding in result.repairs if finding.id == "parameter-view-written"]
    (left,) = result.left
    assert "fill_" in mended.place and "zero_" in left.place
