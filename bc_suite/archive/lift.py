"""Lifting a `model.json` archive into the `data.pkl` container. Calls and tensor bytes are untouched."""

import ast
import json
import keyword
import re
from dataclasses import replace
from textwrap import indent

from bc_suite.archive import legacy, repickle
from bc_suite.archive.objects import Global, Instance, Pairs, PickledCall, StoredTensor
from bc_suite.archive.read import Archive
from bc_suite.archive.write import Copy
from bc_suite.script import edit
from bc_suite.script.source import Source

_PACKAGE = "__torch__.lifted"
_PREAMBLE = re.compile(r"^(op_version_set = \d+|import [\w.]+)\n", re.MULTILINE)
_TYPED_LISTS = {"int": "intlist", "float": "doublelist", "bool": "boollist", "Tensor": "tensorlist"}


class _Lifter:
    def __init__(self, archive: Archive, model: legacy.LegacyModel) -> None:
        self.archive, self.model = archive, model
        self.classes: dict[str, str] = {}
        self.records: dict[str, bytes | Copy] = {}
        self._moved: dict[int, object] = {}
        self._keys: dict[tuple[str, str], str] = {}
        library = archive.sources.get("libs.py")
        self._bare_classes = {node.name for node in library.definitions.values()} if library else set()

    def code(self, source: Source) -> str:
        """Without its preamble, and with the classes of torch 1.1, which had no package, put in one."""

        def qualify(node: ast.expr, _: edit.Render) -> str | None:
            return f"__torch__.{node.id}" if isinstance(node, ast.Name) and node.id in self._bare_classes else None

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

    def _fields(self, module: legacy.ModuleEntry) -> dict[str, tuple[str, object]]:
        """Each stored attribute's type and value, by name."""
        types = {attribute.name: attribute.type for attribute in module.attributes}
        fields: dict[str, tuple[str, object]] = {"training": ("bool", True)}
        for name, value in self.model.values(module):
            kind = types.get(name, "Tensor")
            if name == "training" and isinstance(value, StoredTensor):
                # Until 1.1 the flag was a buffer; eval() and train() now need a bool.
                fields[name] = ("bool", any(self.archive.container.read(value.storage.record)))
            elif kind.startswith("List[") and (builder := _TYPED_LISTS.get(kind[5:-1])):
                fields[name] = (
                    kind,
                    PickledCall(Global("torch.jit._pickle", f"build_{builder}"), (self.value(value),)),
                )
            else:
                fields[name] = (kind, self.value(value))
        return fields

    def module(self, module: legacy.ModuleEntry, prefix: str = "") -> Instance:
        name = re.sub(r"\W", "_", prefix + module.name, flags=re.ASCII)
        name = name if name[:1].isalpha() else f"M{name}"
        while name in self.classes or keyword.iskeyword(name):
            name += "_"
        self.classes[name] = ""
        fields = self._fields(module)
        for sub in module.submodules:
            instance = self.module(sub, f"{name}_")
            fields[sub.name] = (str(instance.type), instance)
        restored = {attribute.name: attribute.type for attribute in module.attributes if attribute.id < 0}
        types = {field: kind for field, (kind, _) in fields.items()} | restored

        source = self.archive.sources[module.torchscript_arena.key] if module.torchscript_arena else None
        methods = self.code(source) if source else ""
        state: object = Pairs([(field, value) for field, (_, value) in fields.items()])
        if source and module.get_state_attribute_id is not None:
            methods = _with_whole_state(source, methods, {field: kind for field, (kind, _) in fields.items()})
            state = (self.value(self.model.state(module)), *(value for _, value in fields.values()))
        parameters = [parameter.name for parameter in module.parameters if not parameter.is_buffer]
        self.classes[name] = f"class {name}(Module):\n" + indent(
            _declarations(types, parameters) + methods.lstrip("\n"), "  "
        )
        return Instance(Global(_PACKAGE, name), state)


def _is_plain(name: str) -> bool:
    return name.isascii() and name.isidentifier() and not keyword.iskeyword(name)


def _quoted(name: str) -> str:
    return json.dumps(name, ensure_ascii=False)


def _declarations(types: dict[str, str], parameters: list[str]) -> str:
    # These releases kept every other tensor attribute in the state dict, as buffers are now.
    buffers = [name for name, kind in types.items() if kind == "Tensor" and name not in parameters]
    lines = [
        f"__{what}__ = [{', '.join(map(_quoted, names))}]"
        for what, names in (("parameters", parameters), ("buffers", buffers))
    ]
    if not all(map(_is_plain, types)):
        lines.append("__annotations__ = []")
    lines += [
        f"{name} : {kind}" if _is_plain(name) else f"__annotations__[{_quoted(name)}] = {kind}"
        for name, kind in types.items()
    ]
    return "\n".join(lines) + "\n"


def _with_whole_state(source: Source, methods: str, types: dict[str, str]) -> str:
    """torch 1.2 restored parameters and submodules beside `__setstate__`; today that method must do it all."""
    getter = next((node for node in source.definitions.values() if node.name == "__getstate__"), None)
    own = source.segment(getter.returns) if isinstance(getter, ast.FunctionDef) and getter.returns else "None"
    whole = f"Tuple[{', '.join([own, *types.values()])}]"
    fields = [f"self.{name}" if _is_plain(name) else f"getattr(self, {_quoted(name)})" for name in types]
    return (
        re.sub(r"^def __([gs]etstate)__\(", r"def _own_\1(", methods, flags=re.MULTILINE)
        + f"def __getstate__(self) -> {whole}:\n  return (self._own_getstate(), {', '.join(fields)})\n"
        + f"def __setstate__(self, state: {whole}) -> None:\n"
        + "".join(f"  {field} = (state)[{index}]\n" for index, field in enumerate(fields, 1))
        + "  _0 = self._own_setstate((state)[0])\n  return None\n"
    )


def lift(archive: Archive, model: legacy.LegacyModel) -> dict[str, bytes | Copy]:
    """The records of the lifted archive. It keeps its format version, so torch's operator upgraders still apply."""
    lifter = _Lifter(archive, model)
    root = lifter.module(model.root)
    # The code numbers its constants in a table that also holds the parameters. Their places are filled with the last
    # constant, since torch 1.6 accepts only tensors there.
    last = max(archive.constants, default=-1)
    table = [archive.constants.get(number, archive.constants[last]) for number in range(last + 1)]
    constants = tuple(lifter.tensor(entry, "constants") if isinstance(entry, StoredTensor) else None for entry in table)
    code = {"code/__torch__/lifted.py": "".join(lifter.classes.values())}
    for name, source in archive.sources.items():
        if name.startswith("libs") and (text := lifter.code(source)).strip():
            code["code/__torch__.py" if name == "libs.py" else "code" + name.removeprefix("libs")] = text
    return {
        **{name: Copy(archive.container, name) for name in archive.extra_files},
        **lifter.records,
        "data.pkl": repickle.dumps(root),
        **{name: text.encode(errors="surrogateescape") for name, text in code.items()},
        "constants.pkl": repickle.dumps(constants),
        "version": f"{archive.format_version}\n".encode(),
    }
