"""The plain questions that jobs ask about an archive's code."""

import pytest

from bc_suite.archive import code
from bc_suite.archive.read import Archive
from tests.changes.crafting import archive_of
from tests.helpers import ROOT, saved

METHODS = """
class Model(torch.nn.Module):
    def forward(self, x, sizes: List[int], scale: Optional[float] = None):
        return self.first(x) + torch.jit.wait(torch.jit.fork(self.forked, x))
    def first(self, x):
        return self.second(x)
    def second(self, x):
        return x + 1
    def forked(self, x):
        return x + 2
    @torch.jit.export
    def reset(self, x):
        return self.second(x)
"""


@pytest.fixture
def model(worker, tmp_path):
    with Archive.open(saved(worker, tmp_path / "model.pt", METHODS)) as archive:
        yield archive


def test_methods_are_reached_through_calls_and_forks(model):
    assert code.unreached_methods(model, ["forward"]) == ["reset"]
    assert set(code.unreached_methods(model, ["reset", "absent"])) == {"forward", "first", "forked"}


def test_a_signature_is_a_value(model):
    signature = code.signature(model, "forward")
    parameters = [(parameter.name, str(parameter.type), parameter.has_default) for parameter in signature.parameters]
    assert parameters == [("x", "Tensor", False), ("sizes", "List[int]", False), ("scale", "Optional[float]", True)]
    assert signature.required == 2
    assert str(signature) == "forward(x: Tensor, sizes: List[int], scale: Optional[float] = None) -> Tensor"
    assert code.signature(model, "absent") is None


def test_the_legacy_container_answers_too():
    with Archive.open(ROOT / "archives/1.0.1/net-conv.pt") as archive:
        assert code.signature(archive, "forward").required == 1
        assert code.unreached_methods(archive, []) == ["forward"]


@pytest.mark.parametrize(
    ("body", "expected"),
    [
        ("return ops.quantized.add(x, y, 1., 0)", True),
        ("return torch.relu(torch.quantize_per_tensor(x, 1., 0, 13))", True),
        ("return torch.quantized_batch_norm(x, y, y, y, y, 1., 1., 0)", True),
        ("return torch.fake_quantize_per_tensor_affine(x, 1., 0, 0, 255)", False),
        ('quantized = "ops.quantized.add(x)"\nreturn ops.prim.is_quantized(x)', False),
    ],
)
def test_only_a_call_makes_code_quantized(body, expected):
    assert code.calls_quantized(archive_of(body)) is expected


@pytest.mark.parametrize(
    ("body", "expected"),
    [
        ("return torch.autograd.grad([x.sum()], [x])", True),
        ("x.sum().backward()\nreturn x", True),
        ('print("torch.grad(x)")\nreturn x.grad', False),
    ],
)
def test_only_a_call_takes_gradients(body, expected, worker, tmp_path):
    source = f"class Model(torch.nn.Module):\n    def forward(self, x):\n        {body.replace(chr(10), '; ')}\n"
    with Archive.open(saved(worker, tmp_path / "model.pt", source)) as archive:
        assert code.takes_gradients(archive) is expected
