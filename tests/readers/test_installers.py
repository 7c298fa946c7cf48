"""The real uv, against indexes that the tests make."""

import os
import signal
import socket
import subprocess
import sys
import zipfile
from functools import partial

import pytest

from bc_suite.findings import BcSuiteError, quiet
from bc_suite.readers.installers import INSTALLERS

RELEASE = "2.5.1"


def write_wheel(folder, name, version):
    with zipfile.ZipFile(folder / f"{name}-{version}-py3-none-any.whl", "w") as wheel:
        info = f"{name}-{version}.dist-info"
        wheel.writestr(f"{info}/METADATA", f"Metadata-Version: 2.1\nName: {name}\nVersion: {version}\n")
        wheel.writestr(f"{info}/WHEEL", "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n")
        wheel.writestr(f"{info}/RECORD", "")


@pytest.fixture(autouse=True)
def own_configuration(tmp_path, monkeypatch):
    """The user's uv.toml, which names a folder of empty wheels as the only source."""
    for name in [name for name in os.environ if name.startswith("UV_")]:
        monkeypatch.delenv(name)
    for name, version in (("torch", RELEASE), ("numpy", "1.0"), ("numpy", "2.0"), ("setuptools", "70.0")):
        write_wheel(tmp_path, name, version)
    path = tmp_path / "config/uv/uv.toml"
    path.parent.mkdir(parents=True)
    path.write_text(f"no-index = true\nfind-links = ['{tmp_path}']\n")
    monkeypatch.setenv("XDG_CONFIG_HOME", str(tmp_path / "config"))
    return path


@pytest.mark.parametrize(
    ("file", "text"),
    [
        ("pyproject.toml", "[project]\nname = 'a'\nversion = '1'\n[tool.uv]\noverride-dependencies = ['numpy==1.0']"),
        ("pyproject.toml", "[tool.uv]\nrequired-version = '<0.1'\n[tool.uv.workspace]\nmembers = ['**']"),
        ("uv.toml", "[pip]\ntarget = 'elsewhere'"),
    ],
)
def test_the_project_around_the_user_does_not_change_an_install(file, text, tmp_path, monkeypatch):
    project = tmp_path / "project"
    project.mkdir()
    (project / file).write_text(text)
    monkeypatch.chdir(project)
    folder = project / "cache" / RELEASE
    INSTALLERS["uv"](RELEASE, folder, quiet)
    installed = {path.stem for path in folder.glob("lib/*/site-packages/*.dist-info")}
    assert installed == {f"torch-{RELEASE}", "numpy-2.0", "setuptools-70.0"}
    assert list(folder.parent.iterdir()) == [folder]


def test_uv_is_asked_for_a_python_that_it_offers(tmp_path, monkeypatch):
    for name in ("PATH", "PYENV_ROOT", "UV_PYTHON_INSTALL_DIR"):
        monkeypatch.setenv(name, str(tmp_path / "empty"))
    monkeypatch.setenv("UV_PYTHON_INSTALL_MIRROR", (tmp_path / "mirror").as_uri())
    with pytest.raises(BcSuiteError, match=r"cpython-3\.8\."):
        INSTALLERS["uv"]("1.12.1", tmp_path / "env", quiet)


@pytest.mark.parametrize("interruption", [signal.SIGINT, signal.SIGTERM])
def test_an_interrupted_install_leaves_nothing(interruption, own_configuration, tmp_path):
    temporary, cache = tmp_path / "tmp", tmp_path / "cache"
    temporary.mkdir()
    environment = os.environ | {"TMPDIR": str(temporary), "BC_SUITE_CACHE": str(cache), "NO_PROXY": "127.0.0.1"}
    command = [sys.executable, "-m", "bc_suite", "envs", "add", "--installer", "uv", RELEASE]
    with socket.create_server(("127.0.0.1", 0)) as silent_index:
        silent_index.settimeout(60)
        own_configuration.write_text(f"index-url = 'http://127.0.0.1:{silent_index.getsockname()[1]}'\n")
        # A shell starts its background jobs with SIGINT ignored, which the command would inherit.
        listen = partial(signal.signal, signal.SIGINT, signal.SIG_DFL)
        process = subprocess.Popen(command, env=environment, stderr=subprocess.DEVNULL, preexec_fn=listen)
        with process, silent_index.accept()[0]:
            process.send_signal(interruption)
            assert process.wait(60) == 128 + interruption
    assert list(temporary.iterdir()) == []
    assert [path.name for path in (cache / "envs").iterdir()] == [f".{RELEASE}.lock"]
