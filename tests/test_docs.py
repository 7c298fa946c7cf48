"""What the docs name exists. Their examples are run in releases/test_docs.py."""

import re
import shlex
import tomllib

import pytest

from bc_suite.changes import known
from bc_suite.cli import main
from bc_suite.compare.closeness import TOLERANCES
from bc_suite.findings.catalogue import AREAS, KINDS
from generators import findings_page
from generators.__main__ import main as generators
from tests.helpers import ROOT
from tests.manual import PAGES, blocks


def name(page):
    return page.name


def unknown_words(line):
    match shlex.split(line, comments=True):
        case ["make", target, *_]:
            return [] if f"\n{target}:" in (ROOT / "Makefile").read_text() else [target]
        case ["python", "-m", "generators", *words]:
            command = generators
        case [program, *words] if program.endswith("bc-suite"):
            command = main
            while hasattr(command, "get_command"):
                if not (command := command.get_command(None, words.pop(0))):
                    return [line]
        case _:
            return []
    flags = {flag for parameter in command.params for flag in parameter.opts}
    return [word for word in words if word.startswith("-") and " " not in word and word not in flags]


def test_commands_that_are_not_run_use_real_options():
    lines = [line for page in PAGES for block in blocks(page, "sh", "yaml") for line in block.text.splitlines()]
    assert {line: unknown for line in lines if (unknown := unknown_words(line))} == {}
    assert unknown_words("bc-suite envs add --instaler conda 2.5") == ["--instaler"]


@pytest.mark.parametrize("page", PAGES, ids=name)
def test_links_lead_somewhere(page):
    for link, _, anchor in (each.partition("#") for each in re.findall(r"\]\((?!https:)([^)]+)\)", page.read_text())):
        target = page.parent / link if link else page
        assert target.exists(), link
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text(), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", each.lower()).replace(" ", "-") for each in headings], anchor


def test_every_finding_id_is_in_the_catalogue_and_on_its_page():
    source = "".join(path.read_text() for path in (ROOT / "bc_suite").rglob("*.py"))
    used = set(re.findall(r'(?:Finding\(|Difference\(|make\(|raised\(|trial\.add\(|\bid=)\s*"([a-z-]+)"', source))
    assert len(used) > 80 and used - set(KINDS) - {change.id for change in known.changes()} == set()
    assert len(KINDS) == sum(map(len, AREAS.values()))
    assert findings_page.PAGE.read_text() == findings_page.text(), "run python -m generators.findings_page"


def test_the_documented_tolerances_are_the_real_ones():
    rows = re.findall(
        r"^\| (.*float.*) \| ([\d.e-]+) \| ([\d.e-]+) \|$", (ROOT / "docs/reference.md").read_text(), re.M
    )
    stated = {dtype: (float(rtol), float(atol)) for types, rtol, atol in rows for dtype in re.findall(r"\w+\d", types)}
    assert stated == {dtype: (each.rtol, each.atol) for dtype, each in TOLERANCES.items()}


def test_the_changelog_starts_with_this_version():
    version = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["version"]
    assert re.findall(r"^## (\S+)", (ROOT / "CHANGELOG.md").read_text(), re.MULTILINE)[0] == version
