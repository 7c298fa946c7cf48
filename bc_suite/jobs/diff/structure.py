"""What differs between the modules, attributes and constants of two archives, apart from the values in tensors."""

import sys
from collections.abc import Iterable, Iterator
from itertools import chain

from bc_suite.archive import problems
from bc_suite.archive.objects import Global, Instance, Pairs, PickledCall, Storage, StoredTensor
from bc_suite.archive.read import Archive
from bc_suite.findings import Finding, count
from bc_suite.script.source import unmangled

_MOST_CHARACTERS = 200
_PLAIN_KEY = str | int | float


class Structure:
    """`described` has a line for everything that an archive holds, by path. `tensors` has its tensors."""

    def __init__(self, archive: Archive, labels: dict[str, str], *, module_types: bool) -> None:
        self.described = {"container": f"{archive.kind}, format version {archive.format_version}"}
        self.tensors: dict[str, StoredTensor] = {}
        self._labels = labels
        self._first_paths: dict[int, str] = {}
        self._first_views: dict[str, tuple[str, StoredTensor]] = {}
        records = archive.container
        if "byteorder" in records and records.read("byteorder") != b"little":
            self.described["byte order"] = "big-endian"
        if "bytecode.pkl" in records:
            self.described["mobile bytecode"] = self._contents(archive, "bytecode.pkl")
        self.described |= {name: self._contents(archive, name) for name in archive.extra_files}

        values: list[tuple[str, object]] = []
        for module in archive.root.walk():
            self.described[f"module {module.path or '(root)'}"] = unmangled(module.type) if module_types else "a module"
            values += [(module.qualify(name), value) for name, value in module.values]
        values += [(f"CONSTANTS.c{number}", value) for number, value in archive.constants.items()]
        for path, value in sorted(values, key=lambda item: item[0]):
            self._add(path, value, 0)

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
        if is_container and (first := self._first_paths.setdefault(id(value), path)) != path:
            self.described[path] = f"the same object as {first}"
            return
        line, parts = self._describe(path, value)
        self.described[path] = sys.intern(line)  # Of millions of values, most read alike.
        for inner, part in parts:
            self._add(inner, part, depth + 1)

    def _describe(self, path: str, value: object) -> tuple[str, Iterable[tuple[str, object]]]:
        """The value's own line, and its parts."""
        match value:
            case list() | tuple():
                return f"a {type(value).__name__} of {count(len(value), 'item')}", _indexed(path, value)
            case Pairs(items) if all(isinstance(key, _PLAIN_KEY) for key, _ in items):
                keys = [key for key, _ in items]
                return f"a dict with the keys {keys}", [(f"{path}[{key!r}]", item) for key, item in items]
            case Pairs(items):
                keys, values = [key for key, _ in items], [item for _, item in items]
                return "a dict", chain(_indexed(f"{path}.keys()", keys), _indexed(f"{path}.values()", values))
            case Instance(kind, Pairs(items)) if all(isinstance(key, str) for key, _ in items):
                return f"an instance of {self._name(kind)}", [(f"{path}[{key!r}]", item) for key, item in items]
            case Instance(kind, state):
                return f"an instance of {self._name(kind)}", [(f"{path}.__getstate__()", state)]
            case PickledCall(function, arguments):
                return f"{self._name(function)}(...)", _indexed(path, arguments)
            case StoredTensor():
                self.tensors[path] = value
                return self._tensor(path, value), [(f"{path}.quantizer", value.quantizer)] if value.quantizer else []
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
            apart = tensor.offset - first.offset
            parts.append(f"shares memory with {first_path}" + (f" at offset {apart:+}" if apart else ""))
        return ", ".join(parts)


def _indexed(path: str, items: list[object] | tuple[object, ...]) -> Iterator[tuple[str, object]]:
    return ((f"{path}[{index}]", item) for index, item in enumerate(items))


def _excerpts(old: str, new: str) -> tuple[str, str]:
    """Long descriptions are shown from just before they part."""
    if max(len(old), len(new)) <= _MOST_CHARACTERS:
        return old, new
    same = next((index for index, (a, b) in enumerate(zip(old, new, strict=False)) if a != b), min(len(old), len(new)))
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
