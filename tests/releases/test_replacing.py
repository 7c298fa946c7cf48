"""A replacement for a model that only an old release runs, and the C++ loader of docs/replacing.md."""

from pathlib import Path

import pytest

from tests.helpers import ROOT, as_users_file, crafted, ids
from tests.manual import blocks, shell

pytestmark = [pytest.mark.slow, pytest.mark.outside_ci]

PAGE = ROOT / "docs" / "replacing.md"


def test_the_old_model_is_run_under_the_goldens_release(allowed, cli, tmp_path):
    allowed("1.12")
    old = crafted(tmp_path / "old.pt", "return torch.floor_divide(torch.sub(x, 4), 2)", [("x", "Tensor")])
    assert cli("record", old, "--torch", "1.12", "-i", "int64[4]=4", "--no-provoke").code == 0
    run = cli("check", old, "--replacement", old, "--accept", "outputs-uninformative", "--format", "json")
    assert ids(run.results[str(old)]["findings"]) == {"variation-differs"} and "under torch 1.12.1" in run.out


def test_the_loader_builds_and_runs(release, tmp_path):
    [folder] = Path(release("2.16.0").python).parent.parent.glob("lib/*/site-packages/torch")
    [source], [commands] = blocks(PAGE, "cpp"), blocks(PAGE, "sh")
    (tmp_path / source.title).write_text(source.text)
    as_users_file("1.6.0/net-conv.pt", tmp_path, name="old.pt")
    done = shell(f"set -e; TORCH='{folder}'\n{commands.text}", tmp_path)
    assert (done.returncode, done.stdout) == (0, "[1, 2, 3, 3]\n"), done.stderr[-3000:]
