"""Lifting a `model.json` archive into the `data.pkl` container. Calls and tensor bytes are untouched."""

import ast
import json
import keyword
import re
from dataclasses import replace
from textwrap import indent
from typing import NamedTuple

from bc_suite.archive import legacy, repickle
from bc_suite.archive.objects import Global, Instance, Pairs, PickledCall, StoredTensor
from bc_suite.archive.read import Archive
from bc_suite.archive.write import Copy
from bc_suite.script import edit
from bc_suite.script.source import Source

_PACKAGE = "__torch__.lifted"
_PREAMBLE = re.compile(r"^(op_version_set = \d+|import [\w.]+)\n", re.MULTILINE)
_LIST_BUILDERS = {
    "List[int]": "build_intlist",
    "List[float]": "build_doublelist",
    "List[bool]": "build_boollist",
    "List[Tensor]": "build_tensorlist",
}


class _Field(NamedTuple):
    """An attribute of a lifted module."""

    type: str
    value: object


class _Lifter:
    """Gathers the new archive's `classes`, by name, and the `records` of its tensors."""

    def __init__(self, archive: Archive, model: legacy.LegacyModel) -> None:
        self.archive, self.model = archive, model
        self.classes: dict[str, str] = {}
        self.records: dict[str, bytes | Copy] = {}
        self._moved: dict[int, object] = {}
        self._keys: dict[tuple[str, str], str] = {}
        self._bare_classes: set[str] = set()
        if "libs.py" in archive.sources:
            self._bare_classes = {node.name for node in archive.sources["libs.py"].definitions.values()}

    def code(self, source: Source) -> str:
        """Without its preamble, and with the classes of torch 1.1, which had no package, put in one."""

        def qualify(node: ast.expr, _: edit.Render) -> str | None:
            if isinstance(node, ast.Name) and node.id in self._bare_classes:
                return f"__torch__.{node.id}"
            return None

        text = edit.rewrite(source, qualify) if self._bare_classes else source.text
        return _PREAMBLE.sub("", text).rstrip("\n") + "\n"

    def tensor(self, tensor: StoredTensor, folder: str) -> StoredTensor:
        old = tensor.storage.record
        new = self._keys.setdefault((folder, old), f"{folder}/{len(self._keys)}")
        self.records[new] = Copy(self.archive.container, old)
        return replace(tensor, storage=replace(tensor.storage, record=new))

    def value(self, value: object) -> object:
        """An attribute with its tensors pointed at their new records."""
        if id(value) not in self._moved:
            match value:
                case StoredTensor():
                    self._moved[id(value)] = self.tensor(value, "data")
                case list() | tuple():
                    self._moved[id(value)] = type(value)(map(self.value, value))
                case Pairs(items):
                    self._moved[id(value)] = Pairs([(self.value(key), self.value(item)) for key, item in items])
                case Instance(kind, state):
                    self._moved[id(value)] = Instance(kind, self.value(state))
        return self._moved.get(id(value), value)

    def _field(self, name: str, kind: str, stored: object) -> _Field:
        if name == "training" and isinstance(stored, StoredTensor):
            # Until 1.1 the flag was a buffer; eval() and train() now need a bool.
            return _Field("bool", any(self.archive.container.read(stored.storage.record)))
        value = self.value(stored)
        if kind in _LIST_BUILDERS:
            value = PickledCall(Global("torch.jit._pickle", _LIST_BUILDERS[kind]), (value,))
        return _Field(kind, value)

    def _fields(self, module: legacy.ModuleEntry, class_name: str) -> dict[str, _Field]:
        """Its stored attributes and its lifted submodules, by name."""
        declared = {attribute.name: attribute.type for attribute in module.attributes}
        fields = {"training": _Field("bool", True)}
        for name, stored in self.model.values(module):
            fields[name] = self._field(name, declared.get(name, "Tensor"), stored)
        for submodule in module.submodules:
            instance = self.module(submodule, prefix=f"{class_name}_")
            fields[submodule.name] = _Field(str(instance.type), instance)
        return fields

    def _reserve_class(self, wanted: str) -> str:
        name = re.sub(r"\W", "_", wanted, flags=re.ASCII)
        if not name[:1].isalpha():
            name = f"M{name}"
        while name in self.classes or keyword.iskeyword(name):
            name += "_"
        self.classes[name] = ""
        return name

    def module(self, module: legacy.ModuleEntry, prefix: str = "") -> Instance:
        class_name = self._reserve_class(prefix + module.name)
        fields = self._fields(module, class_name)
        types = {name: field.type for name, field in fields.items()}
        values = {name: field.value for name, field in fields.items()}

        methods = ""
        state: object = Pairs(list(values.items()))
        if module.torchscript_arena:
            source = self.archive.sources[module.torchscript_arena.key]
            methods = self.code(source)
            if module.get_state_attribute_id is not None:
                methods = _with_whole_state(source, methods, types)
                own_state = self.value(self.model.state(module))
                state = (own_state, *values.values())

        body = _declarations(module, types) + methods.lstrip("\n")
        self.classes[class_name] = f"class {class_name}(Module):\n" + indent(body, "  ")
        return Instance(Global(_PACKAGE, class_name), state)

    def constants(self) -> tuple[StoredTensor | None, ...]:
        # The code numbers its constants in a table that also holds the parameters. Their places are filled with the
        # last constant, since torch 1.6 accepts only tensors there.
        stored = self.archive.constants
        last = max(stored, default=-1)
        table: list[StoredTensor | None] = []
        for number in range(last + 1):
            constant = stored.get(number, stored[last])
            if isinstance(constant, StoredTensor):
                table.append(self.tensor(constant, "constants"))
            else:
                table.append(None)
        return tuple(table)

    def code_files(self) -> dict[str, str]:
        """The lifted modules' classes, and the script classes that the archive kept under `libs`."""
        files = {"code/__torch__/lifted.py": "".join(self.classes.values())}
        for name, source in self.archive.sources.items():
            if not name.startswith("libs"):
                continue
            code = self.code(source)
            if not code.strip():
                continue
            if name == "libs.py":
                files["code/__torch__.py"] = code
            else:
                files["code" + name.removeprefix("libs")] = code
        return files


def _is_plain(name: str) -> bool:
    return name.isascii() and name.isidentifier() and not keyword.iskeyword(name)


def _quoted(name: str) -> str:
    return json.dumps(name, ensure_ascii=False)


def _name_list(names: list[str]) -> str:
    return f"[{', '.join(map(_quoted, names))}]"


def _declarations(module: legacy.ModuleEntry, stored_types: dict[str, str]) -> str:
    restored_types = {attribute.name: attribute.type for attribute in module.attributes if attribute.id < 0}
    types = stored_types | restored_types
    parameters = [parameter.name for parameter in module.parameters if not parameter.is_buffer]
    # These releases kept every other tensor attribute in the state dict, as buffers are now.
    buffers = [name for name, kind in types.items() if kind == "Tensor" and name not in parameters]

    lines = [f"__parameters__ = {_name_list(parameters)}", f"__buffers__ = {_name_list(buffers)}"]
    if not all(map(_is_plain, types)):
        lines.append("__annotations__ = []")
    for name, kind in types.items():
        if _is_plain(name):
            lines.append(f"{name} : {kind}")
        else:
            lines.append(f"__annotations__[{_quoted(name)}] = {kind}")
    return "\n".join(lines) + "\n"


def _attribute_of_self(name: str) -> str:
    if _is_plain(name):
        return f"self.{name}"
    return f"getattr(self, {_quoted(name)})"


def _own_state_type(source: Source) -> str:
    for node in source.definitions.values():
        if isinstance(node, ast.FunctionDef) and node.name == "__getstate__" and node.returns:
            return source.segment(node.returns)
    return "None"


def _with_whole_state(source: Source, methods: str, types: dict[str, str]) -> str:
    """torch 1.2 restored parameters and submodules beside `__setstate__`; today that method must do it all."""
    renamed_methods = re.sub(r"^def __([gs]etstate)__\(", r"def _own_\1(", methods, flags=re.MULTILINE)
    state_type = f"Tuple[{', '.join([_own_state_type(source), *types.values()])}]"
    attributes = list(map(_attribute_of_self, types))
    lines = [
        f"def __getstate__(self) -> {state_type}:",
        f"  return (self._own_getstate(), {', '.join(attributes)})",
        f"def __setstate__(self, state: {state_type}) -> None:",
    ]
    for index, attribute in enumerate(attributes, 1):
        lines.append(f"  {attribute} = (state)[{index}]")
    lines += ["  _0 = self._own_setstate((state)[0])", "  return None"]
    return renamed_methods + "\n".join(lines) + "\n"


def lift(archive: Archive, model: legacy.LegacyModel) -> dict[str, bytes | Copy]:
    """The records of the lifted archive. It keeps its format version, so torch's operator upgraders still apply."""
    lifter = _Lifter(archive, model)
    root = lifter.module(model.root)
    constants = lifter.constants()

    records: dict[str, bytes | Copy] = {name: Copy(archive.container, name) for name in archive.extra_files}
    records |= lifter.records
    records["data.pkl"] = repickle.dumps(root)
    for name, code in lifter.code_files().items():
        records[name] = code.encode(errors="surrogateescape")
    records["constants.pkl"] = repickle.dumps(constants)
    records["version"] = f"{archive.format_version}\n".encode()
    return records
