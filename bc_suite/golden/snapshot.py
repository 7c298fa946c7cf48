"""The `.ir` file: a canonical graph, and the reader that took it."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from bc_suite.files import read_text, write_file
from bc_suite.findings import BcSuiteError
from bc_suite.golden.store import graph_path

FORMAT = 1
_HEADER = re.compile(r"# bc-suite graph (\d{1,9}): torch (\d+\.\d+\S*), operator version (\d{1,9})\b")


@dataclass(frozen=True)
class GraphSnapshot:
    """`graph` is None where the reader gave none; `remark` then says why."""

    reader: str
    operator_version: int
    graph: str | None
    remark: str = ""

    def text(self) -> str:
        header = f"# bc-suite graph {FORMAT}: torch {self.reader}, operator version {self.operator_version}"
        remark = "".join(f"# {line}".rstrip() + "\n" for line in self.remark.split("\n")) if self.remark else ""
        return f"{header}; * marks a default\n{remark}{self.graph or ''}"


def save(archive: Path, snapshot: GraphSnapshot) -> None:
    write_file(graph_path(archive), snapshot.text())


def _indented(lines: list[str]) -> Iterator[str]:
    """A graph's lines as they are printed. Its nesting is also in its words, so an editor's indents don't matter."""
    indent = ""
    for line in lines:
        word = re.split("[ (]", line, maxsplit=1)[0]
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


def load(archive: Path) -> GraphSnapshot:
    path = graph_path(archive)
    lines = [line.strip() for line in read_text(path, id="bad-golden").strip().split("\n")]
    header = _HEADER.match(lines[0])
    if not header or int(header[1]) > FORMAT:
        cause = f"has format {header[1]}, newer than this bc-suite reads" if header else "lacks its first line"
        step = "Upgrade bc-suite." if header else "Restore it, or take it again with --accept-graphs."
        raise BcSuiteError(f"the graph snapshot {path.name} {cause}", id="bad-golden", next_step=step)
    body = [line + "\n" for line in _indented([line for line in lines if line and not line.startswith("#")])]
    remark = "\n".join(line[2:] for line in lines[1:] if line.startswith("#"))
    # A snapshot with neither has been emptied, and must not pass for one that had no graph.
    return GraphSnapshot(header[2], int(header[3]), "".join(body) or (None if remark else "(empty)\n"), remark)
