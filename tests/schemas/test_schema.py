"""Reading schemas and snapshots."""

import pytest

from bc_suite import releases
from bc_suite.golden.corpus import bundled
from bc_suite.schemas import difference, snapshots
from bc_suite.schemas.schema import parse, parse_argument


def test_every_stored_schema_prints_as_it_was_read():
    for release in ("1.0.1", "1.6.0", releases.REFERENCE):
        schemas = snapshots.read(snapshots.path_of(release, bundled())).parsed()
        assert [parse(str(schema)) for schema in schemas] == schemas
        assert difference.changes(schemas, schemas) == []


@pytest.mark.parametrize("release", snapshots.stored(bundled()))
def test_a_bundled_snapshot_has_every_namespace_since_torch_can_list_them(release):
    lines = snapshots.read(snapshots.path_of(release, bundled())).lines
    namespaces = {line.partition("::")[0] for line in lines}
    assert namespaces == {"aten"} if releases.minor(release) < (1, 3) else namespaces >= {"aten", "prim", "quantized"}


def test_a_back_ends_methods_in_a_dump_are_not_taken_for_operators(tmp_path):
    (tmp_path / "dump.txt").write_text("aten::f() -> ()\nis_available(Any self) -> (bool available)\n")
    assert [schema.full_name for schema in snapshots.read(tmp_path / "dump.txt").parsed()] == ["aten::f"]


ZEROS_LIKE = "aten::zeros_like(Tensor self, *, int? dtype=None, int? layout=None, Device? device=None) -> Tensor"


def test_the_parts_of_a_schema():
    schema = parse(
        'ns::f.out(Tensor(a) x, int[2] stride=1, *, str mode="a, b)", Tensor(b!) out) -> (Tensor(b!), int n)'
    )
    assert (schema.operator, schema.full_name) == ("ns::f", "ns::f.out")
    assert [argument.name for argument in schema.positional] == ["x", "stride"]
    assert [argument.exact_default for argument in schema.arguments] == [None, "[1, 1]", '"a, b)"', None]
    assert [argument.name for argument in schema.arguments if argument.is_out] == ["out"]
    assert [(result.name, result.type) for result in schema.results] == [("", "Tensor"), ("n", "int")]


def test_a_method_is_named_after_its_class():
    schema = parse("size(__torch__.torch.classes.ns.Box _0) -> int")
    assert schema.is_method and schema.full_name == "ns::Box.size"


@pytest.mark.parametrize("text", ["", "f", "f(int a", "f(int a)", "f(int a) ->", "f(a) -> int", "f(int a b) -> int"])
def test_what_is_no_schema(text):
    with pytest.raises(ValueError):
        parse(text)


@pytest.mark.parametrize(
    ("one", "other", "same"),
    [
        ("f(ScalarType? t=long) -> int", "f(int? t=4) -> int", True),
        ("f(SymInt[] s, float x=1.) -> int", "f(int[] s, float x=1) -> int", True),
        ("f(int[2] s=1) -> int", "f(int[2] s=[1, 1]) -> int", True),
        ("f(Scalar x=1) -> int", "f(Scalar x=1.0) -> int", False),
        ("f(int a) -> int", "f(*, int a) -> int", False),
        ("f(Tensor a) -> int", "f(Tensor(a!) a) -> int", False),
    ],
)
def test_which_spellings_torch_reads_as_one(one, other, same):
    assert (parse(one).signature == parse(other).signature) == same


def test_a_field_goes_last_but_for_outputs_or_after_the_named_argument():
    schema, field = parse("f(int a, *, int? b=None, int? c=None, Tensor(a!) out) -> Tensor"), parse_argument("int z=0")
    places = {after: list(schema.adding(field, after).by_name).index("z") for after in (None, "a", "b", "absent")}
    assert places == {None: 3, "a": 1, "b": 2, "absent": 3}


def test_which_operators_take_tensor_options():
    assert parse(ZEROS_LIKE).takes_options and parse(ZEROS_LIKE.replace("aten", "mylib")).takes_options
    assert not parse(ZEROS_LIKE.replace("layout", "other")).takes_options
    assert not parse(ZEROS_LIKE.replace("-> Tensor", "-> int")).takes_options
