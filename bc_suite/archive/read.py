"""`Archive`: one view of both containers, as code, a module tree and tensors."""

import ast
import copy
import io
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Self

from bc_suite.archive import legacy, problems
from bc_suite.archive.container import Container
from bc_suite.archive.objects import Global, Instance, Pairs, PickledCall, StoredTensor
from bc_suite.archive.unpickle import Unpickler
from bc_suite.script import types
from bc_suite.script.program import Program
from bc_suite.script.signature import Signature
from bc_suite.script.source import Function, Invocation, Member, Source

LEGACY = "model.json"
CURRENT = "data.pkl"


@dataclass
class Module:
    """`path` is dotted, and empty for the root. `code` is the file of a legacy module's methods.

    `source` defines its methods: in the class `type`, or at the top for a legacy module.
    """

    path: str
    type: str
    code: str | None = None
    source: Source | None = None
    values: list[tuple[str, object]] = field(default_factory=list)
    children: list["Module"] = field(default_factory=list)

    @property
    def owner(self) -> str:
        """The class that its members belong to in the code."""
        return self.code or self.type

    @property
    def functions(self) -> dict[str, Function]:
        """Its methods, by name."""
        if self.source is None:
            return {}
        return self.source.functions.get(self.owner, {})

    @cached_property
    def methods(self) -> dict[str, str]:
        """Its methods' signatures as they are shown, by name."""
        return {name: str(Signature.of(function)) for name, function in self.functions.items()}

    def walk(self) -> Iterator["Module"]:
        yield self
        for child in self.children:
            yield from child.walk()

    def qualify(self, name: str) -> str:
        return f"{self.path}.{name}" if self.path else name


class Archive:
    """An open archive. Opening checks its structure; `verify` also reads every byte."""

    def __init__(self, container: Container) -> None:
        self.container = container
        self.quirks = list(container.quirks)
        self.kind = CURRENT if CURRENT in container else LEGACY
        self.format_version = self._format_version()
        self.sources = self._sources()
        self.legacy = legacy.read(container) if self.kind == LEGACY else None
        self._modules = 0
        if self.legacy:
            self.tensors, self.globals = self.legacy.tensors, self.legacy.globals
            self.constants = self._legacy_constants()
            self.root = self._legacy_module(self.legacy, self.legacy.root, "", 0)
        else:
            data = Unpickler(container.read(CURRENT), CURRENT, "data")
            constants = Unpickler(container.read("constants.pkl"), "constants.pkl", "constants")
            self._data, table = data.load(), constants.load()
            self.constants = dict(enumerate(table)) if isinstance(table, tuple) else {0: table}
            self.tensors, self.globals = data.tensors + constants.tensors, data.globals | constants.globals
        self._check_tensors()

    @classmethod
    def open(cls, path: Path) -> Self:
        container = Container.open(path)
        try:
            return cls(container)
        except BaseException:
            container.close()
            raise

    @classmethod
    def from_bytes(cls, data: bytes) -> Self:
        return cls(Container(io.BytesIO(data)))

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.container.close()

    def with_sources(self, edited: dict[str, Source]) -> Self:
        """The same archive with other text in some code files, to be written out. Its modules stay as they were."""
        twin = copy.copy(self)
        twin.sources = self.sources | edited
        return twin

    def verify(self) -> None:
        self.container.verify()

    def _format_version(self) -> int:
        name = ".data/version" if ".data/version" in self.container else "version"
        text = self.container.read(name, 1024)
        match = re.fullmatch(rb"(\xef\xbb\xbf)?\s*(\d{1,9})\s*", text)
        if not match:
            raise problems.damaged(f"the record {name} does not hold a format version")
        if match[1]:
            self.quirks.append(f"{name} starts with a byte-order mark")
        return int(match[2])

    def _sources(self) -> dict[str, Source]:
        names = [name for name in self.container if re.fullmatch(r"(code/.+|libs|libs/.+)\.py", name)]
        if sum(map(self.container.size, names)) > problems.MAX_CODE_BYTES:
            raise problems.over_limit("the size in bytes of the code", problems.MAX_CODE_BYTES)
        texts = {name: self.container.read(name).decode(errors="surrogateescape") for name in sorted(names)}
        if any(text.startswith("\ufeff") for text in texts.values()):
            self.quirks.append("its code starts with a byte-order mark")
        if any("\r" in text for text in texts.values()):
            self.quirks.append("its code has CRLF line ends")
        sources = {}
        for name, text in texts.items():
            cleaned = re.sub("\r\n?", "\n", text.removeprefix("\ufeff"))
            sources[name] = Source(name, cleaned, bare_methods=self.kind == LEGACY)
        return sources

    def _legacy_constants(self) -> dict[int, object]:
        """The legacy container has one table of tensors, of which the constants are those that the code names."""
        named: set[int] = set()
        for source in self.sources.values():
            named.update(map(int, re.findall(r"\bCONSTANTS\.c(\d{1,9})\b", source.text)))
        return {number: self.tensors[number] for number in sorted(named) if number < len(self.tensors)}

    def _check_tensors(self) -> None:
        for tensor in self.tensors:
            record, needed = tensor.storage.record, tensor.bytes_needed
            if needed and (size := self.container.size(record)) < needed:
                raise problems.damaged(
                    f"the record {record} has {size:,} bytes, but its tensor {tensor} needs {needed:,}"
                )

    @cached_property
    def definitions(self) -> dict[str, tuple[Source, ast.ClassDef | ast.FunctionDef]]:
        return {name: (source, node) for source in self.sources.values() for name, node in source.definitions.items()}

    @cached_property
    def root(self) -> Module:
        if not isinstance(self._data, Instance):
            return Module("", str(self._data.function) if isinstance(self._data, PickledCall) else "(not a module)")
        return self._module(self._data, "", 0)

    def _count_module(self, depth: int) -> None:
        self._modules += 1
        if depth > problems.MAX_NESTING:
            raise problems.over_limit("the nesting of modules", problems.MAX_NESTING)
        if self._modules > problems.MAX_ENTRIES:
            raise problems.over_limit("the number of modules", problems.MAX_ENTRIES)

    def _is_module(self, kind: Global) -> bool:
        _, node = self.definitions.get(str(kind), (None, None))
        return isinstance(node, ast.ClassDef) and any(getattr(base, "id", "") == "Module" for base in node.bases)

    def _module(self, instance: Instance, path: str, depth: int) -> Module:
        self._count_module(depth)
        module = Module(path, str(instance.type))
        if module.type in self.definitions:
            module.source, _ = self.definitions[module.type]
        for key, value in _attributes(instance.state):
            if isinstance(value, Instance) and self._is_module(value.type):
                module.children.append(self._module(value, module.qualify(str(key)), depth + 1))
            else:
                module.values.append((str(key), value))
        return module

    def _legacy_module(self, model: legacy.LegacyModel, entry: legacy.ModuleEntry, path: str, depth: int) -> Module:
        self._count_module(depth)
        module = Module(path, entry.name, values=model.values(entry))
        if entry.get_state_attribute_id is not None:
            module.values.append(("__getstate__()", model.state(entry)))
        if arena := entry.torchscript_arena:
            if arena.key not in self.sources:
                raise problems.damaged(f"the record {arena.key} is missing")
            module.source, module.code = self.sources[arena.key], arena.key
        module.children = [
            self._legacy_module(model, sub, module.qualify(sub.name), depth + 1) for sub in entry.submodules
        ]
        return module

    @cached_property
    def program(self) -> Program:
        """The code, with the types that only the saved data gives."""
        undeclared = {}
        for number, value in self.constants.items():
            if isinstance(value, StoredTensor):
                undeclared[Member(None, f"c{number}")] = types.TENSOR
        if self.legacy:
            undeclared |= _legacy_members(self.legacy.root)
        return Program(self.sources, undeclared)

    @property
    def operators(self) -> list[Invocation]:
        return [operator for source in self.sources.values() for operator in source.operators]

    @property
    def unparsed(self) -> list[str]:
        """The code files that can't be followed."""
        return [source.name for source in self.sources.values() if source.tree is None]

    @property
    def extra_files(self) -> list[str]:
        return sorted(name for name in self.container if name.startswith("extra/"))

    def leaves(self) -> Iterator[tuple[str, object]]:
        """Every tensor and plain value in the modules and constants, with its path."""
        named = [(module.qualify(name), value) for module in self.root.walk() for name, value in module.values]
        seen: set[int] = set()
        for path, value in named + [(f"CONSTANTS.c{number}", value) for number, value in self.constants.items()]:
            yield from _leaves(path, value, seen, 0)


def _attributes(state: object) -> list[tuple[object, object]]:
    """A module's saved attributes by name; or whatever its `__getstate__` gave, as one."""
    if isinstance(state, Pairs) and all(isinstance(key, str) for key, _ in state.items):
        return state.items
    return [("__getstate__()", state)]


def _legacy_owner(module: legacy.ModuleEntry) -> str:
    if module.torchscript_arena:
        return module.torchscript_arena.key
    return f"module {id(module)}"


def _legacy_members(module: legacy.ModuleEntry) -> dict[Member, types.Type]:
    """The types of its members and its submodules', which `model.json` declares in place of the code."""
    owner = _legacy_owner(module)
    members = {Member(owner, parameter.name): types.TENSOR for parameter in module.parameters}
    for attribute in module.attributes:
        members[Member(owner, attribute.name)] = types.spelled(attribute.type)
    for submodule in module.submodules:
        members[Member(owner, submodule.name)] = types.Type(_legacy_owner(submodule))
        members |= _legacy_members(submodule)
    return members


def _shown_key(key: object) -> str:
    return repr(key) if isinstance(key, str | int | float) else "?"


def _leaves(path: str, value: object, seen: set[int], depth: int) -> Iterator[tuple[str, object]]:
    if depth > problems.MAX_NESTING:
        raise problems.over_limit("the nesting of attributes", problems.MAX_NESTING)
    parts: list[tuple[str, object]]
    match value:
        case list() | tuple() | PickledCall():
            items = value.arguments if isinstance(value, PickledCall) else value
            parts = [(f"{path}[{index}]", item) for index, item in enumerate(items)]
        case Pairs(pairs):
            parts = [(f"{path}[{_shown_key(key)}]", item) for key, item in pairs]
        case Instance(state=state):
            parts = [(path, state)]
        case _:
            yield path, value
            if isinstance(value, StoredTensor) and value.quantizer:
                yield from _leaves(f"{path}.quantizer", value.quantizer, seen, depth + 1)
            return
    # A container is entered once, or shared references could multiply the work without bound.
    if id(value) not in seen:
        seen.add(id(value))
        for inner, item in parts:
            yield from _leaves(inner, item, seen, depth + 1)
