"""Repairs of names and data that today's torch can write, and then can't load."""

import pytest
import torch

from bc_suite.archive import write
from bc_suite.archive.read import Archive
from bc_suite.changes.repair import repair
from bc_suite.golden.record import Example, RecordedCall
from bc_suite.jobs.inspect import inspect
from bc_suite.readers.replay import replay
from generators.cases import tensor
from tests.helpers import as_users_file, crafted, entries, saved, zipped


def model(body, init="pass", before=""):
    return (
        f"{before}\nclass Model(Module):\n  def __init__(self):\n    super().__init__()\n    {init}\n"
        f"  def forward(self, x):\n    {body}\n"
    )


# Each doubles its input.
UNLOADABLE = {
    "parameter": "class Model(Module):\n  def forward(self, θ):\n    return θ * 2",
    "submodule": model("return self.层(x) * 2", "self.层 = nn.ReLU()"),
    "assigned attribute": model("self.ζ = x * 2\n    return self.ζ", "self.ζ = torch.zeros(2)"),
    "function": model("return función(x)", before="def función(x):\n  return x * 2"),
    "keyword": model(
        "for layer in self.d.values(): x = layer(x)\n    return x * 2", "self.d = nn.ModuleDict({'in': nn.ReLU()})"
    ),
    "enum": model(
        "return x * 2 if self.c == Färg.R else x",
        "self.c = Färg.R",
        "import enum\nclass Färg(enum.Enum):\n  R = 1\n  B = 2",
    ),
    "class in a list": model(
        "return x * self.boxes[0].vä",
        "self.boxes = [Bóx(2)]",
        "@script\nclass Bóx:\n  def __init__(self, v: int):\n    self.vä = v",
    ),
    "large default": "class Model(Module):\n  def forward(self, x, k: float = 2e10):\n    return x * (k / 1e10)",
    "large constant": model("return x * (self.k / 1e10)", "self.k = 2e10; Model.__constants__ = ['k']"),
    "large argument": model("return f(x, -2e10)", before="def f(x, k: Optional[float]):\n  return x * 2"),
    "large result": model("return x * (f()[1] / 1e16)", before="def f():\n  return 1, 2e16"),
    "large operand": model("return x * 2 + torch.layer_norm(x * 0, [2], None, None, 2e10)"),
    "large branch": model("k = 2e10\n    if bool(x[0] > 0):\n      k = 2.\n    return x * k"),
    "large item": model("return x * f()[0]", before="def f():\n  return [2., 2e10]"),
    "4 bits": model(
        "return x * self.w.dequantize()[2, 4]",
        "self.w = torch.quantize_per_tensor(torch.full([3, 5], 2.), 1., 0, torch.quint4x2)",
    ),
    "2 bits": model(
        "return x * self.w.dequantize()[6]",
        "self.w = torch.quantize_per_tensor(torch.full([7], 2.), 1., 0, torch.quint2x4)",
    ),
}


def played(worker, path):
    return replay(worker, path, [Example(calls=[RecordedCall(inputs=[tensor([1, 3])])])], graph=False)


def assert_mended(worker, path):
    assert played(worker, path).load_error
    assert [finding.severity for finding in inspect(path).findings] == ["error"]
    with Archive.open(path) as archive:
        repaired = repair(archive)
        new = path.with_name("new.pt")
        new.write_bytes(write.to_bytes("model", repaired.records))
    assert repaired.left == [] and inspect(new).findings == []
    seen = played(worker, new)
    assert seen.load_error is None and seen.examples[0].first_round[0].output == tensor([2, 6])


@pytest.mark.parametrize("name", UNLOADABLE)
def test_what_torch_saves_and_cannot_load_is_mended(name, worker, tmp_path):
    assert_mended(worker, saved(worker, tmp_path / "old.pt", UNLOADABLE[name]))


def test_a_large_integer_is_left_alone(worker, tmp_path):
    code = model("ks = [2., 2e10]\n    return x * ks[x.dim() - 1] + (x.size(0) % 20000000000 - 2)")
    path = saved(worker, tmp_path / "old.pt", code)
    assert played(worker, path).load_error is None and inspect(path).findings == []


@pytest.mark.parametrize("writer", ["1.3.1", "1.4.0", "1.5.1"])
def test_statistics_are_buffers_again(writer, corpus, tmp_path):
    old, new = corpus.folder / corpus.index.cases["break-undeclared-buffers"].fixture_of(writer), tmp_path / "new.pt"
    with Archive.open(old) as archive:
        new.write_bytes(write.to_bytes("model", repair(archive).records))
    assert "norm.running_mean" not in torch.jit.load(old).state_dict()
    module = torch.jit.load(new).double()
    assert module.state_dict()["norm.running_mean"].dtype == torch.float64
    assert module(torch.ones(2, 3).double()).dtype == torch.float64


def test_a_string_that_old_releases_escaped_wrongly_is_restored(worker, tmp_path):
    body = r"""return torch.mul(x, torch.len("\0*.\//."))"""  # The two bytes of ζ.
    assert_mended(worker, crafted(tmp_path / "old.pt", body, [("x", "Tensor")]))


def in_package(path, name):
    """As if the source file had had that name."""
    records = {
        record.replace("/case.py", f"/{name}.py"): data.replace(b"__torch__.case", f"__torch__.{name}".encode())
        for record, data in entries(path).items()
        if not record.endswith(".debug_pkl")
    }
    path.write_bytes(zipped(records))
    return path


@pytest.mark.parametrize("package", ["my-net", "01_train", "global"])
def test_a_source_file_may_have_any_name(package, worker, tmp_path):
    code = model("return twice(x)", before="def twice(x):\n  return x * 2")
    assert_mended(worker, in_package(saved(worker, tmp_path / "old.pt", code), package))


def test_a_dash_that_torch_accepts_is_left_alone(worker, tmp_path):
    path = in_package(saved(worker, tmp_path / "old.pt", model("return x * 2")), "my-net")
    assert played(worker, path).load_error is None and inspect(path).findings == []


def test_a_word_that_became_a_keyword_bounds_the_readers(tmp_path):
    assert inspect(as_users_file("1.4.0/break-unreadable-names.pt", tmp_path)).readers.newest == "1.5"
