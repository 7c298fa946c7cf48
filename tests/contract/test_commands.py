import json
import re

import pytest

from tests.contract import surface
from tests.helpers import ROOT

REPORTS = surface.released("reports")


def test_commands_and_flags():
    assert set(surface.released("command-lines")) - set(surface.command_lines()) == set()


@pytest.mark.parametrize("line", REPORTS)
def test_exit_codes_and_json_keys(line, run):
    done = run(line)
    assert done.returncode == REPORTS[line]["exit"], done.stdout + done.stderr
    report = json.loads(done.stdout)
    assert report["schema"] == 1
    assert set(REPORTS[line]["keys"]) - surface.json_keys(report) == set()


@pytest.mark.parametrize("line", ["check --no-such-flag", "inspect known-breaks.toml", "envs remove 1.6"])
def test_work_that_cannot_be_done_exits_2(line, run):
    done = run(line)
    assert (done.returncode, done.stdout) == (2, "") and "Traceback" not in done.stderr


def test_finding_ids_are_still_documented():
    manual = "".join(path.read_text() for path in (ROOT / "docs").glob("*.md"))
    documented = set(re.findall(r"(?:`|^#+ )([a-z][a-z0-9-]+)(?=`|$)", manual, re.MULTILINE))
    assert set(surface.released("finding-ids")) - documented == set()
