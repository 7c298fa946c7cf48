"""What differs between the code of two archives, and between their calls."""

import ast
import hashlib
import re
from collections import Counter, defaultdict
from collections.abc import Iterator

from bc_suite import linediff
from bc_suite.archive.read import Archive
from bc_suite.findings import Finding
from bc_suite.jobs.diff.normalise import normalised
from bc_suite.script.source import Source, unmangled

# A string, which stays as it is, or the qualified name of a class or function.
_NAME = re.compile(r"""'(?:[^'\\\n]|\\.)*'|"(?:[^"\\\n]|\\.)*"|(?<![\w.])__torch__(?:\.\w+)+""")
_MOST_PLACES = 3
# Stands for the statements of a class that are not methods.
_FIELDS = "(fields)"


def _function_text(source: Source, function: ast.FunctionDef, *, is_method: bool) -> str:
    try:
        return normalised(function, is_method=is_method)
    except RecursionError:
        return source.segment(function) + "\n"


def _only_declares(statement: ast.stmt) -> bool:
    """Whether a module's statement just lists attributes, whose values are compared with the structure."""
    match statement:
        case ast.AnnAssign(value=None) | ast.Assign([ast.Subscript()]):
            return True
        case ast.Assign([ast.Name(name)]):
            return name in ("__parameters__", "__buffers__", "__annotations__")
    return False


def _members(source: Source, node: ast.ClassDef | ast.FunctionDef, *, is_module: bool) -> dict[str, str]:
    """The normal form of each part of a definition, by name."""
    if isinstance(node, ast.FunctionDef):
        return {node.name: _function_text(source, node, is_method=is_module)}
    members: dict[str, str] = defaultdict(str)
    for statement in node.body:
        if isinstance(statement, ast.FunctionDef):
            members[statement.name] += _function_text(source, statement, is_method=True)
        elif not (is_module and _only_declares(statement)):
            members[_FIELDS] += source.segment(statement) + "\n"
    return members


def _relabelled(text: str, labels: dict[str, str]) -> str:
    def label(match: re.Match[str]) -> str:
        name = match[0]
        if not name.startswith("__torch__"):
            return name
        owner, _, member = name.rpartition(".")
        if owner in labels:
            return f"{labels[owner]}.{member}"
        return labels.get(name) or unmangled(name)

    return _NAME.sub(label, text)


def _labels(texts: dict[str, str]) -> dict[str, str]:
    """Each definition's name without torch's numbering. Namesakes that differ are told apart by a hash."""
    labels = {name: unmangled(name) for name in texts}
    while True:
        bodies = {name: _relabelled(text, labels) for name, text in texts.items()}
        variants = defaultdict(set)
        for name, body in bodies.items():
            variants[labels[name]].add(body)
        ambiguous = [name for name in texts if len(variants[labels[name]]) > 1]
        if not ambiguous:
            return labels
        # Their callers may now differ in turn.
        for name in ambiguous:
            labels[name] += "#" + hashlib.sha256(bodies[name].encode(errors="backslashreplace")).hexdigest()[:8]


class Code:
    """An archive's code in normal form.

    `texts` has each function by place. A module's methods go by its path, so that its class's name doesn't matter.
    `labels` names the other classes and the functions.
    """

    def __init__(self, archive: Archive) -> None:
        paths = defaultdict(list)
        for module in archive.root.walk():
            paths[module.code or module.type].append(module.path)
        texts = {source.name: source.text for source in archive.sources.values() if source.tree is None}
        others: dict[str, dict[str, str]] = {}
        for name, (source, node) in archive.definitions.items():
            owners = paths[name] or paths[source.name]
            members = _members(source, node, is_module=bool(owners))
            if not owners:
                others[name] = members
            for path in owners:
                for member, text in members.items():
                    texts[f"{path}.{member}".lstrip(".")] = text

        self.labels = _labels({name: "".join(members.values()) for name, members in others.items()})
        for name, members in others.items():
            _, node = archive.definitions[name]
            for member, text in members.items():
                if isinstance(node, ast.ClassDef):
                    texts[f"{self.labels[name]}.{member}"] = text
                else:
                    texts[self.labels[name]] = text
        self.texts = {place: _relabelled(text, self.labels) for place, text in texts.items()}


def code_differences(left: Code, right: Code) -> Iterator[Finding]:
    """Places that changed alike, as the layers of one class do, share a finding."""
    changes = defaultdict(list)
    for place in left.texts | right.texts:
        old, new = left.texts.get(place, ""), right.texts.get(place, "")
        if old != new:
            changes[old, new].append(place)
    for (old, new), places in changes.items():
        named = ", ".join(places[:_MOST_PLACES])
        if len(places) > _MOST_PLACES:
            named += f" and {len(places) - _MOST_PLACES} more"
        if not new:
            message = "only in A"
        elif not old:
            message = "only in B"
        else:
            message = "changed"
        lines = linediff.unified(old.splitlines(), new.splitlines(), context=2)
        yield Finding("code-differs", "warning", message, place=named, detail="\n".join(lines))


def _call_counts(archive: Archive) -> Counter[str]:
    return Counter(operator.name for operator in archive.operators)


def _is_computed(value: ast.expr) -> bool:
    return any(isinstance(node, ast.Name) and node.id != "torch" for node in ast.walk(value))


def _keywords(archive: Archive) -> dict[str, set[str]]:
    """The keyword arguments that each operator is given anywhere."""
    spelled: dict[str, set[str]] = defaultdict(set)
    for operator in archive.operators:
        for keyword in operator.node.keywords:
            if _is_computed(keyword.value):
                spelled[operator.name].add(f"{keyword.arg}=...")
            else:
                spelled[operator.name].add(operator.source.segment(keyword))
    return spelled


def call_differences(left: Archive, right: Archive) -> Iterator[Finding]:
    old_counts, new_counts = _call_counts(left), _call_counts(right)
    old_keywords, new_keywords = _keywords(left), _keywords(right)
    for name in sorted(old_counts | new_counts):
        parts = []
        if old_counts[name] != new_counts[name]:
            parts.append(f"{old_counts[name]} in A, {new_counts[name]} in B")
        if old_counts[name] and new_counts[name]:
            parts += [f"- {text}" for text in sorted(old_keywords[name] - new_keywords[name])]
            parts += [f"+ {text}" for text in sorted(new_keywords[name] - old_keywords[name])]
        if parts:
            yield Finding("calls-differ", "warning", ", ".join(parts), place=name)
