"""Models that real releases wrote, which break only on a path that a plain call never takes."""

import subprocess
import textwrap

import pytest

from bc_suite.readers import envs
from tests.helpers import ids


@pytest.fixture
def written(allowed, cli, tmp_path):
    """Runs a program that saves to `path` under a release, then records that file under the same one."""

    def write(release, program, *options):
        allowed(release)
        path = tmp_path / "model.pt"
        header = f"import torch\nfrom torch import nn\ntorch.manual_seed(0)\npath = {str(path)!r}\n"
        (tmp_path / "write.py").write_text(header + textwrap.dedent(program))
        subprocess.run([envs.add(release).python, "write.py"], cwd=tmp_path, check=True)
        run = cli("record", path, "--torch", release, *options)
        assert run.code == 0, run.err
        return path

    return write


@pytest.fixture
def checked(cli):
    def check(path, *options):
        return cli("check", path, "--format", "json", *options).json["results"][0]

    return check


def messages(result, id):
    return " ".join(finding["message"] for finding in result["findings"] if finding["id"] == id)


def test_bytecode_that_gives_an_upgrader_too_few_arguments(written, checked, allowed):
    program = """
        class Model(nn.Module):
            def forward(self, x):
                return x + torch.logspace(0.0, 1.0, 3)
        torch.jit.script(Model())._save_for_lite_interpreter(path)
        """
    path = written("1.10.2", program, "--input", "float32[3]")
    allowed("1.12.1")
    for reader in ([], ["--torch", "1.12.1"]):
        result = checked(path, *reader)
        assert ids(result["findings"]) == {"bytecode-error"}
        assert "passes aten::logspace 3 arguments" in messages(result, "bytecode-error")


def test_bytecode_of_a_later_version(written, checked, allowed):
    program = "torch.jit.trace(nn.Tanh(), torch.ones(2))._save_for_lite_interpreter(path)"
    path = written("1.12.1", program, "--input", "float32[2]")
    result = checked(path)
    assert result["verdict"] == "pass" and "bytecode" in result["compared"]
    allowed("1.10.2")
    assert "version 8 needs torch 1.11" in messages(checked(path, "--torch", "1.10.2"), "bytecode-error")


def test_attention_that_raises_only_under_no_grad(written, checked):
    program = """
        class Model(nn.Module):
            def __init__(self):
                super().__init__()
                self.layer = nn.TransformerEncoderLayer(8, 2, 16, batch_first=True)
            def forward(self, x, padding):
                return self.layer(x, src_key_padding_mask=padding)
        torch.jit.script(Model().eval()).save(path)
        """
    result = checked(written("1.12.1", program, "-i", "float32[2,3,8]", "-i", "bool[2,3]=0"))
    assert result["verdict"] == "fail" and "under no_grad" in messages(result, "run-error")
    assert messages(result, "attention-mask-type")


def test_a_gradient_that_changed_under_the_same_output(written, checked, allowed):
    program = "torch.jit.trace(lambda x: x.clamp(max=1.0).sum(), torch.ones(2)).save(path)"
    path = written("1.6.0", program, "--grad", "--input", "float32[4]=1")
    assert checked(path)["verdict"] == "pass"
    allowed("2.16.0")
    result = checked(path, "--torch", "2.16.0")
    assert ids(result["findings"]) == {"gradient-values", "call-changed"} and messages(result, "clamp-gradient")


def test_a_statically_quantized_network_under_its_own_engine(written, checked):
    program = """
        quantization = torch.quantization
        layers = [quantization.QuantStub(), nn.Conv2d(3, 64, 7, 2, 3), nn.ReLU()]
        for _ in range(6):
            layers += [nn.Conv2d(64, 64, 3, 1, 1), nn.ReLU()]
        layers += [quantization.DeQuantStub()]
        model = nn.Sequential(*layers).eval()
        model.qconfig = quantization.get_default_qconfig("fbgemm")
        quantization.prepare(model, inplace=True)(torch.randn(4, 3, 64, 64))
        torch.jit.trace(quantization.convert(model), torch.randn(1, 3, 64, 64)).save(path)
        """
    path = written("1.8.1", program, "--input", "float32[2,3,64,64]")
    assert checked(path, "--engine", "fbgemm")["verdict"] == "pass"
    # Whether the default engine gives other values depends on the processor.
    assert ids(checked(path)["findings"]) in (set(), {"output-values", "quantized-engine"})
