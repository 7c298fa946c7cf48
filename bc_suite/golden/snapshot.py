"""The `.ir` file: a canonical graph, and the reader that took it."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from bc_suite.files import read_text, write_file
from bc_suite.findings import Advice, BcSuiteError, Option
from bc_suite.golden.store import graph_path

FORMAT = 1
_HEADER = re.compile(
    r"# bc-suite graph (?P<format>\d{1,9}): torch (?P<reader>\d+\.\d+\S*), "
    r"operator version (?P<operator_version>\d{1,9})\b"
)


@dataclass(frozen=True)
class GraphSnapshot:
    """A graph as one reader gave it. `graph` is None where it gave none; `remark` then says why."""

    reader: str
    operator_version: int
    graph: str | None
    remark: str = ""

    def text(self) -> str:
        header = f"# bc-suite graph {FORMAT}: torch {self.reader}, operator version {self.operator_version}"
        comments = [f"{header}; * marks a default"]
        if self.remark:
            comments += [f"# {line}".rstrip() for line in self.remark.split("\n")]
        return "\n".join(comments) + "\n" + (self.graph or "")


def save(archive: Path, snapshot: GraphSnapshot) -> None:
    write_file(graph_path(archive), snapshot.text())


def _indented(lines: list[str]) -> Iterator[str]:
    """A graph's lines as they are printed. Its nesting is also in its words, so an editor's indents don't matter."""
    indent = ""
    for line in lines:
        word = line.partition(" ")[0].partition("(")[0]
        if not indent:
            yield line
            indent = "  "
        elif word == "block":
            yield f"{indent}  {line}"
            indent += "    "
        else:
            yield indent + line
            if word in ("yield", "return"):
                indent = indent[4:]


def _unreadable(path: Path, cause: str, next_step: str) -> BcSuiteError:
    return BcSuiteError(f"the graph snapshot {path.name} {cause}", id="bad-golden", next_step=next_step)


def load(archive: Path) -> GraphSnapshot:
    path = graph_path(archive)
    text = read_text(path, id="bad-golden").strip()
    first_line, *lines = map(str.strip, text.split("\n"))
    header = _HEADER.match(first_line)
    if header is None:
        raise _unreadable(
            path,
            "lacks its first line",
            Advice("Restore it; or move it away, and take it again with {}.", Option("accept-graphs")),
        )
    if int(header["format"]) > FORMAT:
        raise _unreadable(path, f"has format {header['format']}, newer than this bc-suite reads", "Upgrade bc-suite.")

    remark_lines, graph_lines = [], []
    for line in lines:
        if line.startswith("#"):
            remark_lines.append(line[2:])
        elif line:
            graph_lines.append(line)
    remark = "\n".join(remark_lines)

    if graph_lines:
        graph = "\n".join(_indented(graph_lines)) + "\n"
    elif remark:
        graph = None
    else:
        graph = "(empty)\n"  # It has been emptied, and must not pass for one that had no graph.
    return GraphSnapshot(header["reader"], int(header["operator_version"]), graph, remark)
