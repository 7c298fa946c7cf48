"""What "identical graphs" means: comparing canonical texts."""

import re
from collections import Counter
from collections.abc import Iterator

from bc_suite import linediff, releases
from bc_suite.findings import Finding, make
from bc_suite.golden.graph import DEFAULT_MARK
from bc_suite.golden.snapshot import GraphSnapshot
from bc_suite.readers.build import Build

_CALL = re.compile(r"(?P<head> *(?:[^=]* = )?(?P<operator>\w+::\w+)(?:\[.*?\])?)\((?P<arguments>.*)\)")
_NAMED = re.compile(r"(?P<name>\w+)=(?P<value>.*)", re.DOTALL)
_TOKEN = re.compile(r'"(?:[^"\\]|\\.)*"|[][(){},]')
_OPERATOR = re.compile(r"\w+::\w+")
_AT_DEFAULT = re.compile(rf", \w+=(?:[^,()[\]]|\[[^]]*\])*{re.escape(DEFAULT_MARK)}(?=[,)])")
_MOST_DIFF_LINES = 40
# torch simplifies a function as it inlines it, and went on learning to until this release.
_INLINING_SETTLED = (1, 11)


def _split(arguments: str) -> Iterator[str]:
    """At the commas that lie outside all brackets and strings."""
    depth = start = 0
    for token in _TOKEN.finditer(arguments):
        if token[0] in "[({":
            depth += 1
        elif token[0] in "])}":
            depth -= 1
        elif token[0] == "," and depth == 0:
            yield arguments[start : token.start()].strip()
            start = token.end()
    if arguments:
        yield arguments[start:].strip()


def _named(arguments: str) -> dict[str, str]:
    """A call's arguments by name, or by position where it has no schema."""
    values = {}
    for position, argument in enumerate(_split(arguments)):
        named = _NAMED.fullmatch(argument)
        if named:
            values[named["name"]] = named["value"]
        else:
            values[str(position)] = argument
    return values


def _benign(older: str, newer: str) -> list[str] | None:
    """How two lines differ if they mean the same call, else None."""
    old, new = _CALL.fullmatch(older), _CALL.fullmatch(newer)
    if not old or not new or old["head"] != new["head"]:
        return None
    before, after = _named(old["arguments"]), _named(new["arguments"])
    notes = []
    for old_name, new_name in zip(list(before), after, strict=False):
        if old_name not in after and new_name not in before:
            before[new_name] = before.pop(old_name)
            notes.append(f"{old['operator']} renamed {old_name} to {new_name}")
    for name, marked in after.items():
        value = marked.removesuffix(DEFAULT_MARK)
        if name not in before and marked.endswith(DEFAULT_MARK):
            notes.append(f"{old['operator']} gained {name}={value}")
        elif before.pop(name, "").removesuffix(DEFAULT_MARK) != value:
            return None
    if before:  # An argument was lost.
        return None
    return notes


def _schema_changes(older: str, newer: str) -> set[str] | None:
    """How two graphs differ if each line means the same call, else None."""
    if older.count("\n") != newer.count("\n"):
        return None
    changes: set[str] = set()
    for old_line, new_line in zip(older.split("\n"), newer.split("\n"), strict=True):
        if old_line == new_line:
            continue
        notes = _benign(old_line, new_line)
        if notes is None:
            return None
        changes.update(notes)
    return changes


def diff(expected: str, seen: str, labels: tuple[str, str]) -> str:
    lines = linediff.unified(expected.split("\n")[:-1], seen.split("\n")[:-1], labels, context=2)
    left_out = len(lines) - _MOST_DIFF_LINES
    if left_out > 0:
        lines[_MOST_DIFF_LINES:] = [f"... and {left_out:,} more lines"]
    return "\n".join(lines)


def _new_upgrader(stored: str, operator_version: int, build: Build) -> str | None:
    for upgrader in build.upgraders:
        operator, _, _ = upgrader.operator.partition(".")
        if upgrader.version > operator_version and f"{operator}(" in stored:
            return upgrader.name
    return None


def _only_folded(older: str, newer: str) -> bool:
    """Whether the newer graph has fewer nodes, and none of a kind that the older lacks."""
    return Counter(_OPERATOR.findall(newer)) < Counter(_OPERATOR.findall(older))


def _detail(stored: str, graph: str, labels: tuple[str, str]) -> str:
    if stored.count("\n") == graph.count("\n"):
        return diff(stored, graph, labels)
    # An argument that torch has added would otherwise bury the difference under every call of its operator.
    return diff(_AT_DEFAULT.sub("", stored), _AT_DEFAULT.sub("", graph), labels)


def compare(snapshot: GraphSnapshot, graph: str, build: Build) -> Iterator[Finding]:
    stored = snapshot.graph
    if stored is None or stored == graph:
        return
    reader_is_older = releases.order(build.version) < releases.order(snapshot.reader)
    older, newer = (graph, stored) if reader_is_older else (stored, graph)
    changes = _schema_changes(older, newer)
    if changes is not None:
        if changes:
            yield make("graph-argument-added", "the newer schema differs, to no effect: " + "; ".join(sorted(changes)))
        return

    message = f"the graph differs from the snapshot that torch {snapshot.reader} took"
    detail = _detail(stored, graph, (f"torch {snapshot.reader}", f"torch {build.release}"))
    upgrader = _new_upgrader(stored, snapshot.operator_version, build)
    if reader_is_older:
        excuse = "is newer than this reader"
    elif upgrader:
        excuse = f"lacked the upgrader {upgrader}"
    elif releases.minor(snapshot.reader) < _INLINING_SETTLED and _only_folded(stored, graph):
        excuse = "folded less of the code that it inlined"
    else:
        yield make("graph-changed", message, detail=detail)
        return
    yield Finding("graph-changed", "note", f"{message}, which {excuse}", detail=detail)
