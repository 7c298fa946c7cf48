"""What "identical graphs" means: comparing canonical texts."""

import re
from collections import Counter
from collections.abc import Iterator

from bc_suite import linediff, releases
from bc_suite.findings import Finding, Severity, make
from bc_suite.golden.graph import DEFAULT_MARK
from bc_suite.golden.snapshot import GraphSnapshot
from bc_suite.readers.build import Build

_CALL = re.compile(r"( *(?:[^=]* = )?(\w+::\w+)(?:\[.*?\])?)\((.*)\)")
_TOKEN = re.compile(r'"(?:[^"\\]|\\.)*"|[][(){},]')
_OPERATOR = re.compile(r"\w+::\w+")
_AT_DEFAULT = re.compile(rf", \w+=(?:[^,()[\]]|\[[^]]*\])*{re.escape(DEFAULT_MARK)}(?=[,)])")
_MOST_DIFF_LINES = 40
# torch simplifies a function as it inlines it, and went on learning to until this release.
_INLINING_SETTLED = (1, 11)


def _split(text: str) -> Iterator[str]:
    depth = start = 0
    for token in _TOKEN.finditer(text):
        depth += (token[0] in "[({") - (token[0] in "])}")
        if token[0] == "," and not depth:
            yield text[start : token.start()].strip()
            start = token.end()
    if text:
        yield text[start:].strip()


def _named(text: str) -> dict[str, str]:
    """A call's arguments by name, or by position where it has no schema."""
    parts = [re.fullmatch(r"(?:(\w+)=)?(.*)", part, re.DOTALL) for part in _split(text)]
    return {part[1] or str(index): part[2] for index, part in enumerate(parts) if part}


def _benign(older: str, newer: str) -> list[str] | None:
    """How two lines differ if they mean the same call, else None."""
    old, new = _CALL.fullmatch(older), _CALL.fullmatch(newer)
    if not old or not new or old[1] != new[1]:
        return None
    before, after = _named(old[3]), _named(new[3])
    notes = []
    for name, other in zip(list(before), list(after), strict=False):
        if name not in after and other not in before:
            before[other] = before.pop(name)
            notes.append(f"{old[2]} renamed {name} to {other}")
    for name, value in after.items():
        if name not in before and value.endswith(DEFAULT_MARK):
            notes.append(f"{old[2]} gained {name}={value.removesuffix(DEFAULT_MARK)}")
        elif before.pop(name, "").removesuffix(DEFAULT_MARK) != value.removesuffix(DEFAULT_MARK):
            return None
    return None if before else notes


def diff(expected: str, seen: str, labels: tuple[str, str]) -> str:
    lines = linediff.unified(expected.split("\n")[:-1], seen.split("\n")[:-1], labels, context=2)
    more = [f"... and {len(lines) - _MOST_DIFF_LINES:,} more lines"] if len(lines) > _MOST_DIFF_LINES else []
    return "\n".join(lines[:_MOST_DIFF_LINES] + more)


def _new_upgrader(snapshot: GraphSnapshot, build: Build) -> str | None:
    for upgrader in build.upgraders:
        if upgrader.version > snapshot.operator_version and f"{upgrader.operator.partition('.')[0]}(" in (
            snapshot.graph or ""
        ):
            return upgrader.name
    return None


def _only_folded(older: str, newer: str) -> bool:
    """Whether the newer graph has fewer nodes, and none of a kind that the older lacks."""
    return Counter(_OPERATOR.findall(newer)) < Counter(_OPERATOR.findall(older))


def compare(snapshot: GraphSnapshot, graph: str, build: Build) -> Iterator[Finding]:
    if snapshot.graph is None or snapshot.graph == graph:
        return
    reader_is_older = releases.order(build.version) < releases.order(snapshot.reader)
    older, newer = snapshot.graph.split("\n"), graph.split("\n")
    if reader_is_older:
        older, newer = newer, older
    changes = [_benign(*pair) for pair in zip(older, newer, strict=False) if pair[0] != pair[1]]
    if len(older) == len(newer) and None not in changes:
        if notes := sorted({note for change in changes for note in change or ()}):
            yield make("graph-argument-added", "the newer schema differs, to no effect: " + "; ".join(notes))
        return
    severity: Severity = "note"
    message = f"the graph differs from the snapshot that torch {snapshot.reader} took"
    if reader_is_older:
        message += ", which is newer than this reader"
    elif upgrader := _new_upgrader(snapshot, build):
        message += f", which lacked the upgrader {upgrader}"
    elif releases.minor(snapshot.reader) < _INLINING_SETTLED and _only_folded(snapshot.graph, graph):
        message += ", which folded less of the code that it inlined"
    else:
        severity = "error"
    before, after = snapshot.graph, graph
    if len(older) != len(newer):
        # An argument that torch has added would otherwise bury the difference under every call of its operator.
        before, after = _AT_DEFAULT.sub("", before), _AT_DEFAULT.sub("", after)
    detail = diff(before, after, (f"torch {snapshot.reader}", f"torch {build.release}"))
    if severity == "error":
        yield make("graph-changed", message, detail=detail)
    else:
        yield Finding("graph-changed", severity, message, detail=detail)
