import json
import re

import pytest

from tests.contract import surface
from tests.helpers import ROOT

REPORTS = [(release, line) for release in surface.RELEASES for line in surface.released(release, "reports")]


@pytest.mark.parametrize("release", surface.RELEASES)
def test_commands_and_flags(release):
    assert set(surface.released(release, "command-lines")) - set(surface.command_lines()) == set()


@pytest.mark.parametrize(("release", "line"), REPORTS)
def test_exit_codes_and_json_keys(release, line, run):
    promised = surface.released(release, "reports")[line]
    done = run(release, line)
    assert done.returncode == promised["exit"], done.stdout + done.stderr
    report = json.loads(done.stdout)
    assert report["schema"] == 1
    assert set(promised["keys"]) - surface.json_keys(report) == set()


@pytest.mark.parametrize("line", ["check --no-such-flag", "inspect known-breaks.toml", "envs remove 1.6"])
def test_work_that_cannot_be_done_exits_2(line, run):
    done = run("8dcc579", line)
    assert (done.returncode, done.stdout) == (2, "") and "Traceback" not in done.stderr


@pytest.mark.parametrize("release", surface.RELEASES)
def test_finding_ids_are_still_documented(release):
    manual = "".join(path.read_text() for path in (ROOT / "docs").glob("*.md"))
    documented = set(re.findall(r"(?:`|^#+ )([a-z][a-z0-9-]+)(?=`|$)", manual, re.MULTILINE))
    assert set(surface.released(release, "finding-ids")) - documented == set()
