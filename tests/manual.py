"""Running the docs as a reader would. docs/development.md says how each kind of block is treated."""

import os
import re
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

from tests.helpers import ROOT

PAGES = [ROOT / "README.md", ROOT / "CONTRIBUTING.md", ROOT / "CHANGELOG.md", *sorted((ROOT / "docs").glob("*.md"))]
# What an outer make or pytest exports would steer the ones that a page runs.
_OUTER = ("MAKE", "MFLAGS", "ARGS", "RELEASES", "PYTEST_")
_BLOCK = re.compile(r'^```(\w+)(?: title="([^"]+)")?\n(.*?)^```$', re.MULTILINE | re.DOTALL)


@dataclass
class Block:
    language: str
    title: str
    text: str


def blocks(page, *languages):
    found = [Block(*parts) for parts in _BLOCK.findall(page.read_text())]
    return [block for block in found if not languages or block.language in languages]


def releases_used(page):
    named = (names for block in blocks(page, "console") for names in re.findall(r"--torch (\d\S*)", block.text))
    return sorted({release for names in named for release in names.split(",")})


def shell(command, folder):
    path = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])
    inherited = {name: value for name, value in os.environ.items() if not name.startswith(_OUTER)}
    return subprocess.run(
        command, shell=True, cwd=folder, env=inherited | {"PATH": path}, capture_output=True, text=True
    )


def _pattern(shown):
    """`...` stands for anything: any lines where it is alone on one, else any part of the line."""
    lines = (
        r"(?:.*\n)*?" if line == "..." else ".*".join(map(re.escape, line.split("..."))) + "\n"
        for line in shown.splitlines()
    )
    return "".join(lines)


def follow(page, folder):
    (folder / "archives").symlink_to(ROOT / "archives")
    for block in blocks(page):
        if block.title and "/" not in block.title:
            (folder / block.title).write_text(block.text)
        elif block.language == "python" and not block.title:
            subprocess.run([sys.executable, "-c", block.text], cwd=folder, check=True)
        elif block.language == "console":
            for step in re.split(r"^\$ ", block.text, flags=re.MULTILINE)[1:]:
                command, _, shown = step.partition("\n")
                done = shell(command, folder)
                said = f"{command}\n{done.stdout[-3000:]}{done.stderr[-3000:]}"
                assert done.returncode == int(command.partition("# exits ")[2] or 0), said
                assert re.fullmatch(_pattern(shown), done.stdout), said
