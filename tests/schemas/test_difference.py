"""Which schemas changed, and what each became."""

import pytest

from bc_suite.schemas import difference
from bc_suite.schemas.schema import parse


def changes(old, new):
    return difference.changes(list(map(parse, old)), list(map(parse, new)))


@pytest.mark.parametrize(
    ("old", "new", "successor"),
    [
        (["f.a(int x) -> int"], ["f.a(float x) -> int"], "f.a(float x) -> int"),
        (["f.a(int x) -> int"], ["f.a(str s) -> int", "f.b(int x) -> int"], "f.b(int x) -> int"),
        (
            ["f.a(int x) -> int"],
            ["f.b(int x, int y, int z) -> int", "f.c(int x, int y) -> int"],
            "f.c(int x, int y) -> int",
        ),
        (["f(int x) -> int", "f(str s) -> int"], ["f(str s) -> int", "f(float q) -> int"], None),
        (["f.a(int x) -> int"], ["g.a(int x) -> int"], None),
    ],
    ids=["namesake", "renamed", "shortest extension", "unnamed", "gone"],
)
def test_the_successor_of_a_schema(old, new, successor):
    (change,) = changes(old, new)
    assert (change.old, change.new) == (parse(old[0]), successor and parse(successor))


def test_a_respelling_is_no_change_but_another_enum_is():
    assert changes(["f(int? t=4) -> int"], ["f(ScalarType? t=long) -> int"]) == []
    assert len(changes(["f(Layout? t=None) -> int"], ["f(ScalarType? t=None) -> int"])) == 1


def test_a_renamed_positional_argument_is_not_added_and_a_renamed_keyword_is():
    (change,) = changes(["f(int a, *, int b=0) -> int"], ["f(int x, *, int y=0) -> int"])
    assert [argument.name for argument in change.added] == ["y"]
    assert {old.name: new.name for old, new in difference.counterparts(change.old, change.new).items()} == {"a": "x"}


def test_moved_arguments():
    old, new = parse("f(int a, int b, int c, int d) -> int"), parse("f(int a, int c, int b) -> int")
    assert difference.moved(old.arguments, new.arguments) == ["b", "c"]
