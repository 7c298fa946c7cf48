"""Moving an archive to the CPU: devices in its code, its tensors, and the string attributes that become devices."""

import ast
import re
from collections.abc import Iterator

from bc_suite.archive import repickle
from bc_suite.archive.objects import Call, Global, Instance, Pairs, Tensor
from bc_suite.archive.read import Archive
from bc_suite.archive.unpickle import Located, Unpickler
from bc_suite.changes.change import Change, since
from bc_suite.changes.site import Hit, Site, literal
from bc_suite.findings import Finding
from bc_suite.script.program import Program

_ACCELERATOR = re.compile(r"(cuda|mps|xpu|xla|hpu|hip|mtia|npu)(:\d+)?")


def _spot(site: Site) -> Hit | None:
    if site.name == "cuda":
        return Hit(site.route("torch.cpu"), certain=True)
    name = literal(site.argument(0))
    if not isinstance(name, str):
        return Hit(site.edit(lambda call: f"H.cpu_instead({call})"))
    return Hit(site.edit(lambda call: 'torch.device("cpu")'), certain=True) if _ACCELERATOR.fullmatch(name) else None


TO_CPU = Change(
    id="device",
    effect="load",
    operators=since("1.0", "device cuda"),
    explanation="a device that the code names, or computes, is now the CPU.",
    spot=_spot,
    cases=(),
    helpers="""
    def cpu_instead(device: Device) -> Device:
      return device if device.type == "meta" else torch.device("cpu")
    """,
)


def device_attributes(program: Program) -> set[tuple[str, str]]:
    """The class and name of each attribute whose value can reach torch.device."""
    found = set()
    for source in program.sources.values():
        for function in program.functions(source):
            for call in (call for name, call in function.calls if name == "device" and call.args):
                for holder, origin in function.origins(call.args[0]):
                    while isinstance(origin, ast.Subscript):
                        origin = next(holder.origins(origin.value), (holder, None))[1]  # type: ignore[assignment]
                    if isinstance(origin, ast.Attribute):
                        found.add((holder.kinds.of(origin.value).name, origin.attr))
    return found


def fixed(archive: Archive) -> Iterator[Finding]:
    """The accelerators that the code insists on. Loading maps tensors to the CPU, but not these."""
    uses = [each for each in archive.operators if each.name in ("aten::device", "aten::cuda")]
    attributes = device_attributes(Program.of(archive)) if uses else set()
    named = [
        (each.place, "cuda" if each.name == "aten::cuda" else literal(next(iter(each.node.args), None)))
        for each in uses
    ]
    for module in archive.root.walk() if attributes else ():
        named += [
            (module.qualify(name), value)
            for name, value in module.values
            if (module.code or module.type, name) in attributes
        ]
    if found := [(place, name) for place, name in named if isinstance(name, str) and _ACCELERATOR.fullmatch(name)]:
        message = f"it names the device {found[0][1]}, so that code runs only where there is one"
        yield Finding(
            "fixed-device",
            "warning",
            message,
            place=found[0][0],
            next_step="To run it on a CPU: bc-suite upgrade --device cpu",
        )


def _devices(root: object, attributes: set[tuple[str, str]]) -> Iterator[object]:
    pending, seen = [(root, False)], set()
    while pending:
        value, is_device = pending.pop()
        if (id(value), is_device) in seen:
            continue
        seen.add((id(value), is_device))
        match value:
            case str() if is_device:
                yield value
            case Tensor():
                yield value.storage.device
                pending.append((value.quantizer, False))
            case Call(function, arguments):
                pending += [(each, function == Global("torch", "device")) for each in arguments]
            case Instance(kind, Pairs(items)):
                pending += [(item, isinstance(key, str) and (str(kind), key) in attributes) for key, item in items]
            case Instance(_, state):
                pending.append((state, False))
            case Pairs(items):
                pending += [(item, is_device) for _, item in items]
            case list() | tuple():
                pending += [(item, is_device) for item in value]


def pickle_on_cpu(data: bytes, name: str, attributes: set[tuple[str, str]]) -> tuple[bytes, int]:
    """The pickle with only those strings replaced, and how many there were."""
    strings: list[Located] = []
    devices = {id(each) for each in _devices(Unpickler(data, name).load(strings), attributes)}
    named = [text for text in strings if _ACCELERATOR.fullmatch(text)]
    if not (moved := sum(id(text) in devices for text in named)):
        return data, 0
    parts, done = [], 0
    # Equal strings share one memo entry, so each use is spelled out, whether it changes or not.
    for text in named:
        parts += [data[done : text.span[0]], repickle.string("cpu" if id(text) in devices else text)]
        done = text.span[1]
    return b"".join([*parts, data[done:]]), moved
