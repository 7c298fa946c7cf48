"""The package as users get it, away from the checkout."""

import os
import subprocess
import sys
import tomllib
import venv
import zipfile

import pytest

from tests.helpers import ROOT, contents

DEPENDENCIES = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["dependencies"]
NO_TORCH = [each for each in DEPENDENCIES if not each.startswith("torch")]


@pytest.mark.parametrize("source", ["wheel", pytest.param("git", marks=pytest.mark.outside_ci)])
def test_an_installed_copy_checks_its_own_corpus(source, package_index, tmp_path):
    def run(*command):
        environment = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"}
        return subprocess.run(command, cwd=tmp_path, env=environment, capture_output=True, text=True, check=True).stdout

    target = f"git+{ROOT.as_uri()}"
    if source == "wheel":
        run(sys.executable, "-m", "build", "--wheel", "--outdir", tmp_path, ROOT)
        (target,) = tmp_path.glob("*.whl")
        with zipfile.ZipFile(target) as wheel:
            assert {name.partition("/")[0] for name in wheel.namelist() if ".dist-info" not in name} == {"bc_suite"}
    venv.create(tmp_path / "env", with_pip=True)
    run("env/bin/pip", "install", "--no-deps", target)
    run("env/bin/pip", "install", *NO_TORCH)
    assert "Written by torch 1.0" in run("env/bin/bc-suite", "inspect", ROOT / "archives/1.0.1/zeros.pt")
    (installed,) = tmp_path.glob("env/lib/*/site-packages/bc_suite/archives")
    assert contents(installed) == contents(ROOT / "archives")
    # With --strict, a pinned run that is skipped would make it exit 2.
    assert "1.0.1/zeros.pt ran" in run("env/bin/bc-suite", "check", "--python", sys.executable, "--strict")
