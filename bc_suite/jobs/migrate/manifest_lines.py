"""The line on which a manifest says something, for messages. No TOML reader keeps positions."""

import re
import tomllib
from pathlib import Path


class ManifestLines:
    def __init__(self, path: Path, text: str) -> None:
        self._path = path
        self._lines = text.split("\n")
        self._sections = _sections(self._lines)

    def has_heading(self, name: str) -> bool:
        return name in self._sections

    def has_key(self, key: str) -> bool:
        return self._first(range(len(self._lines)), _assignment(key)) is not None

    def place(self, name: str | None, *keys: str) -> str:
        """`path:line` of the first of the keys that a model's entry has, or else of the entry. None is for no model."""
        section = self._section(name)
        patterns = [*map(_assignment, keys), *map(re.escape, keys)]
        for pattern in patterns:
            index = self._first(section, pattern)
            if index is not None:
                return self._at(index)
        return self._at(section.start)

    def place_of_example(self, name: str, number: int) -> str:
        """The example's own line if each has one, as they are written; or else the line where they begin."""
        starts = [index for index in self._section(name) if re.match(r"\s*\[?\s*\{", self._lines[index])]
        if number < len(starts):
            return self._at(starts[number])
        return self.place(name, "examples")

    def _section(self, name: str | None) -> range:
        return self._sections.get(name or "", range(len(self._lines)))

    def _first(self, section: range, pattern: str) -> int | None:
        for index in section:
            line = self._lines[index]
            if not line.lstrip().startswith("#") and re.search(pattern, line):
                return index
        return None

    def _at(self, index: int) -> str:
        return f"{self._path}:{index + 1}"


def _assignment(key: str) -> str:
    return rf"^\s*{re.escape(key)}\s*="


def _sections(lines: list[str]) -> dict[str, range]:
    """The lines of each model's table."""
    headings = []
    for index, line in enumerate(lines):
        if not re.match(r"\s*\[\s*models\s*\.", line):
            continue
        try:
            (name,) = tomllib.loads(line)["models"]
        except tomllib.TOMLDecodeError:
            continue  # Reading the whole file names the mistake.
        headings.append((name, index))
    ends = [index for _, index in headings[1:]] + [len(lines)]
    sections: dict[str, range] = {}
    for (name, start), end in zip(headings, ends, strict=False):
        sections.setdefault(name, range(start, end))
    return sections
