"""`diff` never calls two archives the same if they compute different things."""

import struct

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from bc_suite.archive import repickle
from bc_suite.archive.objects import DTYPE_BY_NAME, Global, Instance, Pairs, Storage, StoredTensor
from bc_suite.jobs.diff import diff
from bc_suite.readers.requests import Job
from tests.helpers import crafted, entries, saved, zipped

X = [("x", "Tensor")]


def holding(path, value, data=b""):
    """An archive whose module has `value` as an attribute."""
    pickled = repickle.dumps(Instance(Global("__torch__", "Crafted"), Pairs([("held", value)])))
    path.write_bytes(
        zipped(entries(crafted(path, "return x", X)) | {"crafted/data.pkl": pickled, "crafted/data/0": data})
    )
    return path


def view(offset=0):
    return StoredTensor(Storage("data/0", DTYPE_BY_NAME["float32"], "cpu", 4), offset, (2,), (1,))


SHARED = [1]
ATTRIBUTES = {
    "nested-empty-list": ([[1], []], [[1]]),
    "dict-order": (Pairs([("a", 1), ("b", 2)]), Pairs([("b", 2), ("a", 1)])),
    "tensor-keys": (Pairs([(view(), 1), (view(2), 2)]), Pairs([(view(), 3), (view(2), 2)])),
    "list-or-tuple": ([1], (1,)),
    "shared-list": ([SHARED, SHARED], [[1], [1]]),
    "class": (Instance(Global("__torch__", "A"), Pairs()), Instance(Global("__torch__", "B"), Pairs())),
    "overlap": ([view(), view(1)], [view(), view(2)]),
}


@pytest.mark.parametrize("name", ATTRIBUTES)
def test_attributes_that_differ(name, tmp_path):
    first, second = (holding(tmp_path / f"{n}.pt", value, bytes(16)) for n, value in enumerate(ATTRIBUTES[name]))
    assert {finding.id for finding in diff(first, second)} == {"structure-differs"}
    assert diff(first, first) == []


def test_the_sign_of_zero_is_a_difference(tmp_path):
    paths = [holding(tmp_path / f"{zero}.pt", view(), struct.pack("<4f", zero, 1, 1, 1)) for zero in (0.0, -0.0)]
    assert [finding.id for finding in diff(*paths)] == ["weights-differ"]


MODEL = """
    import enum
    class Colour(enum.Enum):
        RED = {red}
    class Model(Module):
        def __init__(self):
            super().__init__()
            self.register_buffer("root", torch.tensor([1j]){view})
        def forward(self):
            return self.root, Colour.RED, "{text}"
    """


@pytest.mark.parametrize("change", [{"view": ".conj()"}, {"red": 2}, {"text": "NoneType"}], ids=str)
def test_small_differences_in_what_torch_writes(change, worker, tmp_path):
    plain = {"view": "", "red": 1, "text": "None"}
    first = saved(worker, tmp_path / "a.pt", MODEL.format(**plain))
    assert diff(first, saved(worker, tmp_path / "b.pt", MODEL.format(**plain))) == []
    assert diff(first, saved(worker, tmp_path / "c.pt", MODEL.format(**plain | change)))


def test_namesakes_are_told_apart_by_what_they_do(tmp_path):
    def calling(name, number, operators):
        path = crafted(tmp_path / name, f"return __torch__.___torch_mangle_{number}.f(x)", X)
        code = {}
        for mangle, operator in enumerate(operators):
            function = f"def f(x: Tensor) -> Tensor:\n  return torch.{operator}(x)\n"
            code[f"crafted/code/__torch__/___torch_mangle_{mangle}.py"] = function
        path.write_bytes(zipped(entries(path) | code))
        return path

    first = calling("a.pt", 0, ["sin", "cos"])
    assert diff(first, calling("b.pt", 1, ["cos", "sin"])) == []
    assert [finding.place for finding in diff(first, calling("c.pt", 1, ["sin", "cos"]))] == ["forward"]


def test_the_order_of_a_mutation_is_a_difference(tmp_path):
    before = crafted(tmp_path / "a.pt", "a = torch.add_(x, 1)\nreturn torch.mul(torch.clone(x), a)", X)
    after = crafted(tmp_path / "b.pt", "return torch.mul(torch.clone(x), torch.add_(x, 1))", X)
    named = crafted(tmp_path / "c.pt", "a = torch.clone(x)\nb = torch.add_(x, 1)\nreturn torch.mul(a, b)", X)
    assert [finding.id for finding in diff(before, after)] == ["code-differs"]
    assert diff(after, named) == []


expressions = st.recursive(
    st.sampled_from(["torch.clone(x)", "torch.add_(x, 1)", "torch.mul_(x, 2)", "torch.rand_like(x)", "x"]),
    lambda inner: st.tuples(st.sampled_from(["sub", "mul"]), inner, inner),
    max_leaves=5,
)


def spelled(expression, random):
    """The expression as a method's body, with some of its parts named and computed first, in any order."""
    lines = []

    def spell(part):
        text = part
        if isinstance(part, tuple):
            operands = {side: spell(part[side]) for side in random.sample([1, 2], 2)}
            text = f"torch.{part[0]}({operands[1]}, {operands[2]})"
        if random.random() < 0.5:
            return text
        lines.append(f"_{len(lines)} = {text}")
        return f"_{len(lines) - 1}"

    result = spell(expression)
    return "\n".join([*lines, f"return {result}"])


def test_archives_whose_outputs_differ_never_diff_as_equal(worker, tmp_path):
    (tmp_path / "run.py").write_text(
        "import torch\n"
        "def run(path):\n"
        "    torch.manual_seed(0)\n"
        "    with torch.jit.optimized_execution(False):\n"
        "        return torch.jit.load(path)(torch.tensor([3.0])).tolist()\n"
    )
    seen = set()

    @settings(max_examples=150)
    @given(expressions, st.randoms(use_true_random=True))
    def holds(expression, random):
        paths = [crafted(tmp_path / name, spelled(expression, random), X) for name in ("a.pt", "b.pt")]
        first, second = (worker.run(Job(str(tmp_path / "run.py"), "run", {"path": str(path)}), list) for path in paths)
        seen.add((first == second, not diff(*paths)))
        assert (False, True) not in seen

    holds()
    assert {(True, True), (False, False)} <= seen
