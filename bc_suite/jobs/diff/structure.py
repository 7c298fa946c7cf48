"""What differs between the modules, attributes and constants of two archives, apart from the values in tensors."""

import sys
from collections.abc import Iterable, Iterator
from itertools import chain
from operator import itemgetter

from bc_suite.archive import problems
from bc_suite.archive.objects import Global, Instance, Pairs, PickledCall, Storage, StoredTensor
from bc_suite.archive.read import Archive
from bc_suite.findings import Finding, count
from bc_suite.script.source import unmangled

_MOST_CHARACTERS = 200
_PLAIN_KEY = str | int | float
# The values inside another, each with its path.
_Parts = Iterable[tuple[str, object]]


class Structure:
    """Everything that an archive holds, by path: `described` has a line for each, and `tensors` its tensors."""

    def __init__(self, archive: Archive, labels: dict[str, str], *, module_types: bool) -> None:
        self.described = {"container": f"{archive.kind}, format version {archive.format_version}"}
        self.tensors: dict[str, StoredTensor] = {}
        self._labels = labels
        self._first_paths: dict[int, str] = {}
        self._first_views: dict[str, tuple[str, StoredTensor]] = {}
        self._add_records(archive)

        values: list[tuple[str, object]] = []
        for module in archive.root.walk():
            kind = unmangled(module.type) if module_types else "a module"
            self.described[f"module {module.path or '(root)'}"] = kind
            for name, value in module.values:
                values.append((module.qualify(name), value))
        for number, value in archive.constants.items():
            values.append((f"CONSTANTS.c{number}", value))
        for path, value in sorted(values, key=itemgetter(0)):
            self._add(path, value, depth=0)

    def _add_records(self, archive: Archive) -> None:
        records = archive.container
        if "byteorder" in records and records.read("byteorder") != b"little":
            self.described["byte order"] = "big-endian"
        if "bytecode.pkl" in records:
            self.described["mobile bytecode"] = self._contents(archive, "bytecode.pkl")
        for name in archive.extra_files:
            self.described[name] = self._contents(archive, name)

    @staticmethod
    def _contents(archive: Archive, record: str) -> str:
        return f"{archive.container.size(record):,} bytes, SHA-256 {archive.container.digest(record)[:12]}"

    def _add(self, path: str, value: object, depth: int) -> None:
        if depth > problems.MAX_NESTING:
            raise problems.over_limit("the nesting of attributes", problems.MAX_NESTING)
        while path in self.described:  # An attribute may be named like anything else here.
            path += "'"
        is_container = isinstance(value, list | tuple | Pairs | Instance | PickledCall) and value != ()
        # A change to a shared container shows under each of its names. Entering it once also bounds the work.
        if is_container and id(value) in self._first_paths:
            self.described[path] = f"the same object as {self._first_paths[id(value)]}"
            return
        if is_container:
            self._first_paths[id(value)] = path
        line, parts = self._describe(path, value)
        self.described[path] = sys.intern(line)  # Of millions of values, most read alike.
        for inner, part in parts:
            self._add(inner, part, depth + 1)

    def _describe(self, path: str, value: object) -> tuple[str, _Parts]:
        """The value's own line, and its parts."""
        match value:
            case list() | tuple():
                return f"a {type(value).__name__} of {count(len(value), 'item')}", _indexed(path, value)
            case Pairs():
                return _describe_dict(path, value)
            case Instance(kind, Pairs(items)) if all(isinstance(key, str) for key, _ in items):
                return f"an instance of {self._name(kind)}", _keyed(path, items)
            case Instance(kind, state):
                return f"an instance of {self._name(kind)}", [(f"{path}.__getstate__()", state)]
            case PickledCall(function, arguments):
                return f"{self._name(function)}(...)", _indexed(path, arguments)
            case StoredTensor():
                self.tensors[path] = value
                if value.quantizer:
                    return self._tensor(path, value), [(f"{path}.quantizer", value.quantizer)]
                return self._tensor(path, value), []
            case Storage():
                self.tensors[path] = StoredTensor(value, 0, (value.length,), (1,))
                return f"a storage of {self._tensor(path, self.tensors[path])}", []
            case Global():
                return self._name(value), []
        return repr(value), []

    def _name(self, name: Global) -> str:
        return self._labels.get(str(name)) or unmangled(str(name))

    def _tensor(self, path: str, tensor: StoredTensor) -> str:
        parts = [f"{tensor} on {tensor.storage.device}", f"strides {list(tensor.strides)}"]
        if tensor.requires_grad:
            parts.append("requires grad")
        parts += [f"a {flag} view" for flag in tensor.flags]
        first_path, first = self._first_views.setdefault(tensor.storage.record, (path, tensor))
        if first_path != path:
            sharing = f"shares memory with {first_path}"
            if tensor.offset != first.offset:
                sharing += f" at offset {tensor.offset - first.offset:+}"
            parts.append(sharing)
        return ", ".join(parts)


def _indexed(path: str, items: list[object] | tuple[object, ...]) -> _Parts:
    for index, item in enumerate(items):
        yield f"{path}[{index}]", item


def _keyed(path: str, items: list[tuple[object, object]]) -> _Parts:
    for key, item in items:
        yield f"{path}[{key!r}]", item


def _describe_dict(path: str, pairs: Pairs) -> tuple[str, _Parts]:
    keys = [key for key, _ in pairs.items]
    if all(isinstance(key, _PLAIN_KEY) for key in keys):
        return f"a dict with the keys {keys}", _keyed(path, pairs.items)
    values = [item for _, item in pairs.items]
    return "a dict", chain(_indexed(f"{path}.keys()", keys), _indexed(f"{path}.values()", values))


def _excerpts(old: str, new: str) -> tuple[str, str]:
    """Long descriptions are shown from just before they part."""
    if max(len(old), len(new)) <= _MOST_CHARACTERS:
        return old, new
    same = 0
    while same < min(len(old), len(new)) and old[same] == new[same]:
        same += 1
    start = max(0, same - _MOST_CHARACTERS // 2)
    lead = "..." if start else ""
    return lead + old[start : start + _MOST_CHARACTERS], lead + new[start : start + _MOST_CHARACTERS]


def structure_differences(left: Structure, right: Structure) -> Iterator[Finding]:
    only_right = (path for path in right.described if path not in left.described)
    for path in chain(left.described, only_right):
        old, new = left.described.get(path, "nothing"), right.described.get(path, "nothing")
        if old != new:
            old, new = _excerpts(old, new)
            yield Finding("structure-differs", "warning", f"A has {old}; B has {new}", place=path)
