"""`matrix`, and its page in a real browser."""

import html
import os
import re
import shutil
import subprocess
import sys

import pytest

from bc_suite.jobs.check.results import Result
from bc_suite.jobs.matrix.job import row_of
from tests.helpers import as_users_file, crafted

HOSTILE = "</script><img src=x onerror=\"document.title='run'\">"


def row(written_by, *verdicts):
    readers = ["1.6.0", "1.12.1", "2.0.1", "2.13.0"]
    archive = row_of(readers, [Result("a.pt", written_by, verdict, []) for verdict in verdicts])
    return archive.works, archive.broke_at, [cell.verdict for cell in archive.readers.values()]


def test_working_range_and_the_release_that_broke_it():
    assert row([], "fail", "pass", "fail", "fail") == (["1.12.1"], "2.0.1", ["too-new", "pass", "fail", "fail"])
    assert row(["1.0.1"], "pass", "known-break", "known-break", "known-break")[:2] == (["1.6.0"], "1.12.1")
    assert row([], "fail", "fail", "fail", "fail") == ([], None, ["fail"] * 4)


def rendered(page, fragment, tmp_path):
    browser = shutil.which("chromium") or shutil.which("chromium-browser") or shutil.which("google-chrome")
    if not browser:
        pytest.skip("Chromium is not on PATH")
    flags = [
        "--headless",
        "--disable-gpu",
        "--disable-quic",
        "--no-first-run",
        "--disable-background-networking",
        "--disable-component-update",
        "--disable-sync",
    ]
    flags += ["--no-sandbox"] * (os.geteuid() == 0) + [f"--user-data-dir={tmp_path / 'profile'}", "--dump-dom"]
    return subprocess.run(
        [browser, *flags, page.as_uri() + fragment], capture_output=True, text=True, timeout=120, check=True
    ).stdout


def test_the_page_opens_into_findings_and_code_that_stay_text(cli, tmp_path):
    models, page = tmp_path / "models", tmp_path / "matrix.html"
    models.mkdir()
    crafted(models / "<b>a.pt", f"return torch.no_such_operator({HOSTILE!r})")
    as_users_file("1.6.0/zeros.pt", models, golden=True)
    run = cli("matrix", models, "--python", sys.executable, "--html", page)
    assert run.code == 1 and "works in none of these" in run.out
    assert not re.search(r'(src|href)="|url\(|@import', page.read_text())

    document = rendered(page, "#0,0", tmp_path)
    cases = re.search(r'<section id="cases".*?</section>', document, re.DOTALL)[0]
    assert "<details" in cases and "Unknown builtin op" in cases and "</script><img src=x" in html.unescape(cases)
    assert "<img" not in document and "<b>a.pt" not in document and "<title>TorchScript" in document
    assert re.findall(r"<button[^>]*>([^<]*)</button>", document) == ["0!", "100"]
