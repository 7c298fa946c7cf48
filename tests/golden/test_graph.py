"""What the canonical text of a graph leaves out, and what it must keep."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from bc_suite.golden.graph import Block, Node, canonical

SELF, X = 100, 101


def constant(number, value):
    return number, value


def body(*steps):
    """The statements of a method of `x` that returns what its last node gives."""
    nodes = [step for step in steps if isinstance(step, Node)]
    constants = [step for step in steps if step not in nodes]
    block = Block([(SELF, "Net"), (X, "Tensor")], constants, nodes, [nodes[-1].result])
    return [line.strip() for line in canonical({"forward": block}).splitlines()[1:]]


@given(st.lists(st.integers(0, 99), min_size=3, max_size=3, unique=True))
def test_a_readers_numbers_for_values_do_not_show(numbers):
    two, negated, power = numbers
    assert body(
        constant(two, 2),
        Node("aten::neg", [(negated, "Tensor")], [X]),
        Node("aten::pow", [(power, "Tensor")], [negated, two]),
    ) == ["%1: Tensor = aten::neg(%0)", "%2: Tensor = aten::pow(%1, 2)", "return %2"]


@pytest.mark.parametrize(("passed", "shown"), [(False, "False*"), (True, "True"), (0, "0"), (None, "None")])
def test_only_an_arguments_own_default_is_marked(passed, shown):
    call = Node("aten::sum", [(2, "Tensor")], [X, 1], arguments=[["self"], ["keepdim", False]])
    assert body(constant(1, passed), call)[0] == f"%1: Tensor = aten::sum(self=%0, keepdim={shown})"


@pytest.mark.parametrize(
    ("schema", "is_folded"),
    [("ns::use(int[] size) -> int", True), ("ns::use(t[](a!) self) -> int", False), (None, False)],
)
def test_a_list_is_a_constant_only_if_nothing_may_change_it(schema, is_folded):
    built = Node("prim::ListConstruct", [(2, "List[int]")], [1])
    lines = body(constant(1, 7), built, Node("ns::use", [(3, "int")], [2], schema=schema))
    assert ("%1: int = ns::use([7])" in lines) == is_folded


def test_an_attribute_keeps_its_place_only_if_it_is_assigned():
    read = Node("prim::GetAttr", [(1, "Tensor")], [SELF], attributes={"name": "total"})
    assigned = Node("prim::SetAttr", [], [SELF, X], attributes={"name": "total"})
    assert body(read) == ["return self.total"]
    assert body(assigned, read)[:2] == [
        'prim::SetAttr[name="total"](self, %0)',
        '%1: Tensor = prim::GetAttr[name="total"](self)',
    ]


def test_rewrites_that_only_some_readers_make_are_made_for_all():
    reversed_sub = Node("aten::rsub", [(2, "Float(2, 3)")], [X, 1], schema="aten::rsub(Tensor self, Tensor other)")
    assert body(constant(1, 5), reversed_sub)[0] == "%1: Tensor = aten::sub(5, %0)"
    assert body(Node("aten::det", [(1, "Tensor")], [X])) == body(Node("aten::linalg_det", [(1, "Tensor")], [X]))


@pytest.mark.parametrize(("result", "commutes"), [("int", True), ("str", False)])
def test_only_integers_commute(result, commutes):
    def added(*operands):
        return body(constant(1, 5), Node("aten::add", [(2, result)], list(operands), arguments=[["a"], ["b"]]))

    assert (added(1, X) == added(X, 1)) == commutes
