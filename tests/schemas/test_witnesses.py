"""How each release would have saved a call, and which releases could have saved a given one."""

import ast

import pytest

from bc_suite.schemas import history
from bc_suite.schemas.schema import parse
from bc_suite.schemas.witnesses import Unsaveable, format_version, witnesses

SCHEMA = parse("f(Tensor self, int n=1, *, int? dtype=None) -> Tensor")


def calls(schema, release):
    return [witness.call() for witness in witnesses(schema, release)]


def call(text):
    return ast.parse(text, mode="eval").body


def test_early_releases_write_every_argument_and_later_ones_drop_trailing_defaults():
    assert calls(SCHEMA, "1.8.1") == ["torch.f(self_, n, dtype=dtype)", "torch.f(self_, n, dtype=None)"]
    assert calls(SCHEMA, "1.9.1") == ["torch.f(self_, n, dtype=dtype)", "torch.f(self_, n)", "torch.f(self_)"]


def test_defaults_before_an_output_are_dropped_one_release_later():
    schema = parse("ns::f.out(int n=1, *, Tensor(a!) out) -> Tensor(a!)")
    assert calls(schema, "1.9.1") == ["ops.ns.f(n, out=out)"]
    assert calls(schema, "1.10.2") == ["ops.ns.f(n, out=out)", "ops.ns.f(out=out)"]


def test_a_value_that_no_archive_holds_is_none_or_makes_the_call_unsaveable():
    assert calls(parse("f(Generator? g) -> int"), "2.1.2") == ["torch.f(None)"]
    assert calls(parse("f(Generator? g) -> int"), "2.2.2") == ["torch.f(g)", "torch.f(None)"]
    with pytest.raises(Unsaveable):
        witnesses(parse("f(Storage s) -> int"), "2.13.0")


def test_a_witness_declares_its_types():
    method = witnesses(parse("f(Dict(str, int[]) d, Scalar s) -> (Tensor?, bool)"), "2.13.0")[0].method()
    assert list(method.parameters) == [("d", "Dict[str, List[int]]"), ("s", "float")]
    assert method.returns == "Tuple[Optional[Tensor], bool]"


def test_the_format_version_of_a_release():
    assert [format_version(release, 0) for release in ("1.4.0", "1.5.1", "1.10.2")] == [1, 2, 5]
    assert format_version("2.13.0", 11) == 11


@pytest.mark.parametrize(
    ("text", "names"),
    [
        ("f(x)", ["self"]),
        ("f(x, n=2, dtype=None)", ["self", "n", "dtype"]),
        ("f()", None),
        ("f(x, 1, 2)", None),
        ("f(x, 1, n=1)", None),
        ("f(x, other=1)", None),
        ("f(x, None)", None),
    ],
)
def test_binding_a_call(text, names):
    bound = history.bind(call(text), SCHEMA)
    assert (bound and list(bound)) == names


def test_a_calls_spelling_dates_it():
    without = history.saved_by("aten::zeros", call("zeros(s, dtype=6, layout=0, device=d)"))
    assert (1, 0) in without and (1, 6) not in without and (2, 13) in without
    spelled_out = history.saved_by("aten::zeros", call("zeros(s, dtype=6, layout=0, device=d, pin_memory=None)"))
    assert spelled_out[0] == (1, 1) and spelled_out[-1] == (1, 8)
