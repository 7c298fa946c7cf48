"""What is worked out about the values in archived code."""

import ast

import pytest

from bc_suite.model.analysis import analyse
from bc_suite.script.constants import VARIABLE
from bc_suite.script.traits import Traits
from tests.changes.crafting import archive_of

HALVE = "def halve(a: Tensor, by: Optional[float]=None) -> Tuple[Tensor, Optional[float]]:\n  return (a, by)\n"


def returned(body):
    """The analysis of a method with this body, and the expression that it returns."""
    analysis = analyse(archive_of(body, functions=HALVE))
    forward = analysis.program.functions["__torch__.Crafted", "forward"]
    return analysis, next(node for node in forward.node.body if isinstance(node, ast.Return)).value


@pytest.mark.parametrize(
    ("body", "expected"),
    [
        ("return torch.item(x)", "number"),
        ("return torch.div(torch.size(x, 0), 2)", "float"),
        ("return torch.sqrt(torch.numel(x))", "float"),
        ("return torch.mul(2, torch.item(x))", "number"),
        ("return torch.where(x)", "List[Tensor]"),
        ("return torch.where(x, x, y)", "Tensor"),
        ("return torch.slice(torch.size(x), 1, 3, 1)", "List[int]"),
        ("values, indices = torch.max(x, 0)\nreturn indices", "Tensor"),
        ("if bool(x):\n  low = 0.5\nelse:\n  low = None\nreturn low", "Optional[float]"),
        ("_0 = __torch__.halve\nreturn (_0(x, ))[1]", "Optional[float]"),
        ("return ops.custom.make(x)", "?"),
        ("return torch.add(ops.custom.make(x), 1)", "?"),
    ],
)
def test_types(body, expected):
    analysis, value = returned(body)
    assert str(analysis.flow.type_of(value)) == expected


@pytest.mark.parametrize(
    ("body", "expected"),
    [
        ("a, by = __torch__.halve(x, 2.5)\nreturn by", {2.5}),
        ("a, by = __torch__.halve(x)\nb = __torch__.halve(y, 2.5)\nreturn by", {None, 2.5}),
        ("n = 1\nn = 2\nreturn n", {2}),
        ("n = 1\nfor i in range(3):\n  n = torch.add(n, i)\nreturn n", {1, VARIABLE}),
        ("sizes = [1]\n_0 = torch.append(sizes, 2)\nreturn sizes", {(1,), VARIABLE}),
    ],
)
def test_constants(body, expected):
    analysis, value = returned(body)
    assert analysis.constants.of(value) == expected


@pytest.mark.parametrize(
    ("body", "expected"),
    [
        ("return torch.relu(x)", Traits.ANY_DTYPE),
        ("return torch.relu(torch.conv2d(x, y))", Traits.FLOAT),
        ("return torch.add(x, torch.sigmoid(y))", Traits.FLOAT),
        ("return torch.to(x, 4, False, False, None)", Traits.INTEGER),
        ("return torch.zeros([2], dtype=ops.prim.dtype(torch.gt(x, 0)))", Traits.BOOL),
        ("a, by = __torch__.halve(torch.quantize_per_tensor(x, 1., 0, 13))\nreturn a", Traits.QUANTIZED),
        ("a = [torch.exp(x)]\n_0 = torch.append(a, torch.argmax(x))\nreturn a[1]", Traits.FLOAT | Traits.INTEGER),
        ("a = [torch.exp(x)]\nb = [x]\n_0 = torch.append(b, torch.argmax(x))\nreturn a[0]", Traits.FLOAT),
    ],
)
def test_dtypes(body, expected):
    analysis, value = returned(body)
    assert analysis.traits().of(value) & Traits.DTYPE == expected


@pytest.mark.parametrize(
    ("body", "expected"),
    [
        ("return torch.add(x, y)", {"aten::add.Tensor"}),
        ("return torch.add(x, 2)", {"aten::add.Scalar"}),
        ("return torch.add(torch.numel(x), 2)", {"aten::add.int"}),
        ("return torch.max(x, 0)", {"aten::max.dim"}),
        ("return torch.max(x, ops.custom.make(x))", {"aten::max.dim", "aten::max.other", "aten::max.names_dim"}),
        ('return torch.add(x, "y")', set()),
    ],
)
def test_overloads(body, expected):
    analysis, value = returned(body)
    call = analysis.program.sources["code/__torch__.py"].calls[value]
    # Old releases gave their overloads no names.
    assert {schema.full_name for schema in analysis.overloads(call) if schema.overload} == expected


def test_the_call_graph():
    analysis, value = returned("_0 = __torch__.halve\nreturn _0(x, )")
    callee = analysis.flow.callees[value]
    (caller,) = analysis.flow.frames[callee.member].callers
    assert (callee.name, caller.function.name) == ("__torch__.halve", "__torch__.Crafted.forward")
