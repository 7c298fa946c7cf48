"""What an older reader lacks, and doing without it. tests/releases/test_data_repairs.py uses real releases."""

import pytest

from bc_suite.archive import write
from bc_suite.archive.craft import Method, craft
from bc_suite.archive.read import Archive
from bc_suite.changes import older
from bc_suite.changes.provenance import Provenance

PARAMETERS = [("x", "Tensor"), ("sizes", "List[int]")]
CONVOLUTION = "torch._convolution(x, x, None, [1], [0], [1], False, [0], 1, False, False, True"


def calling(expression, **options):
    return Archive.from_bytes(craft([Method(f"return {expression}", PARAMETERS, None)], **options))


def downgraded(archive, reader):
    return older.downgrade(archive, Provenance.of(archive, written_by="2.13"), reader)


@pytest.mark.parametrize(
    ("reader", "new", "old"),
    [
        ((1, 6), f"{CONVOLUTION}, True)", f"{CONVOLUTION})"),
        ((1, 8), "annotate(NoneType, None)", "annotate(None, None)"),
        ((1, 10), 'torch.gelu(x, approximate="none")', "torch.gelu(x)"),
        ((1, 10), 'ops.prim.RaiseException("NoneType", "builtins.ValueError")', 'ops.prim.RaiseException("NoneType")'),
        ((1, 6), "torch.slice(x, 1, None, 5)", "torch.slice(x, 1, 0, 5)"),
        ((1, 7), "torch.slice(sizes, 1, None)", f"torch.slice(sizes, 1, {2**63 - 1})"),
    ],
)
def test_what_means_the_same_is_respelled(reader, new, old):
    result = downgraded(calling(new), reader)
    assert result.left == []
    assert result.after["code/__torch__.py"].endswith(f"return {old}\n")
    assert older.too_old(Archive.from_bytes(write.to_bytes("m", result.records)), "{}.{}".format(*reader)) is None


@pytest.mark.parametrize(
    ("reader", "expression", "lack", "enough"),
    [
        ((1, 10), 'torch.pad(x, [1, 1], "reflect")', "the operator aten::pad", "1.12"),
        ((1, 10), 'torch.gelu(x, approximate="tanh")', "the argument approximate of aten::gelu", "1.12"),
        ((1, 8), 'torch.conv1d(x, x, None, [1], "same")', "this form of aten::conv1d", "1.9"),
        ((1, 7), "torch.slice(sizes, None, None, -1)", "this form of aten::slice", "1.8"),
        (
            (1, 6),
            "torch.upsample_nearest1d(x, sizes, annotate(Optional[List[float]], None))",
            "the argument scale_factors of aten::upsample_nearest1d",
            "1.7",
        ),
        ((1, 8), "annotate(Union[int, str], 1)", "the type Union", "1.10"),
        ((2, 0), "ops.prim.nbytes(x)", "the operator prim::nbytes", "2.1"),
        ((2, 0), "ops.prim.itemsize(x)", "the operator prim::itemsize", "2.1"),
        ((1, 10), "ops.quantized.softmax(x, 0, 1., 0)", "the operator quantized::softmax", "1.12"),
    ],
)
def test_what_is_lacked_outright_is_named_with_its_line(reader, expression, lack, enough):
    archive = calling(expression)
    finding = older.too_old(archive, "{}.{}".format(*reader), "bc-suite upgrade")
    assert f"needs torch {enough} or later" in finding.message and "upgrade" not in finding.next_step
    assert finding.detail.startswith(f"{lack}, from {enough}: code/__torch__.py:7")
    assert [finding.id for finding in downgraded(archive, reader).left] == ["reader-too-old"]
    assert older.too_old(archive, enough) is None


def test_tolist_is_a_method_that_came_with_1_5():
    archive = calling("annotate(List[int], x.tolist())", format_version=1)
    assert older.too_old(archive, "1.4").detail.startswith("the method tolist, from 1.5: code/__torch__.py:")
    assert older.too_old(archive, "1.5") is None


def test_the_format_version_is_lowered_unless_an_operator_depends_on_it():
    assert downgraded(calling("torch.gelu(x)", format_version=10), (1, 10)).records["version"] == b"6\n"
    divides = calling("torch.div(x, x)", format_version=10)
    assert downgraded(divides, (1, 6)).records["version"] == b"5\n"
    assert "gives aten::div of integers, from 1.6: code/__torch__.py:7" in downgraded(divides, (1, 5)).left[0].detail


@pytest.mark.parametrize(
    ("expression", "depends"),
    [
        ("torch.div(x, 2)", True),
        ("torch.full(sizes, 2)", True),
        ("torch.div(x, 2.)", False),
        ("torch.div(torch.softmax(x, 0), x)", False),
        ("torch.div(sizes[0], 2)", False),
        ("torch.full(sizes, 2.)", False),
        ("torch.full(sizes, 2, dtype=4, layout=None, device=None, pin_memory=None)", False),
    ],
)
def test_only_integers_depend_on_the_format_version(expression, depends):
    lacking = downgraded(calling(expression, format_version=5), (1, 5)).lacking
    assert (lacking is not None) == depends


def test_a_call_that_meant_something_else_under_the_older_release_is_reported():
    archive = calling("torch.floor_divide(x, x)")
    assert "floor-divide" in [finding.id for finding in downgraded(archive, (1, 12)).left]
    assert downgraded(archive, (2, 0)).left == []
