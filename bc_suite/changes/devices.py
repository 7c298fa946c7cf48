"""The devices in an archive, and moving it to the CPU: its code, its tensors, and attributes that become devices."""

import ast
import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass

from bc_suite.archive import repickle
from bc_suite.archive.objects import Global, Instance, Pairs, PickledCall, StoredTensor
from bc_suite.archive.read import Archive
from bc_suite.archive.unpickle import Located, Unpickler
from bc_suite.changes.change import CallChange, Sample, since
from bc_suite.changes.draft import Draft
from bc_suite.changes.site import Hit, Odds, Site
from bc_suite.changes.spelling import route
from bc_suite.findings import Finding, count, make
from bc_suite.model.analysis import analyse
from bc_suite.script.constants import literal
from bc_suite.script.flow import Flow, Slot
from bc_suite.script.source import Member

_ACCELERATOR = re.compile(r"(cuda|mps|xpu|xla|hpu|hip|mtia|npu)(:\d+)?")
_GPU = re.compile(r"cuda(:[0-9]{1,3})?")
_ASKS_FOR_A_GPU = re.compile(r'"cuda|\.cuda[(.]|pin_memory(=(?!None|False)|\()')


@dataclass(frozen=True)
class GpuNeeds:
    """What an archive asks of a GPU. It has tensors on those in `saved_on`, and `device` is where its inputs belong.

    With `in_code`, its code may name a GPU, or pin memory.
    """

    device: str = "cpu"
    saved_on: frozenset[str] = frozenset()
    in_code: bool = False

    def suit(self, device: str) -> bool:
        """Whether, with its inputs on that device, it uses a GPU as it stands: without `map_location`."""
        if device == "cpu":
            return self.in_code and not self.saved_on
        return _plain(device) == self.device


def _plain(device: str) -> str:
    return device.removesuffix(":0")


def needs_of(archive: Archive) -> GpuNeeds:
    """Inputs belong with the most weights; or, if it has none, where its code puts tensors."""
    weights: Counter[str] = Counter()
    for tensor in archive.tensors:
        device = _plain(tensor.storage.device)
        if _GPU.fullmatch(device):
            weights[device] += tensor.bytes_needed
    is_in_text = any(_ASKS_FOR_A_GPU.search(source.text) for source in archive.sources.values())
    named = [name for _, name in _named_devices(archive) if isinstance(name, str) and _GPU.fullmatch(name)]
    holds_device = any(_is_a_gpu(value) for _, value in archive.leaves())
    device = "cpu"
    if weights:
        ((device, _),) = weights.most_common(1)
    elif named and not any(tensor.shape for tensor in archive.tensors):
        device = _plain(named[0])
    return GpuNeeds(device, frozenset(weights), in_code=is_in_text or holds_device or bool(named))


def _is_a_gpu(value: object) -> bool:
    match value:
        case PickledCall(Global("torch", "device"), (str(name),)):
            return name.startswith("cuda")
    return False


def _spot(site: Site) -> Hit | None:
    if site.name == "cuda":
        return Hit(route("torch.cpu"), Odds.CERTAIN)
    name = literal(site.argument(0))
    if not isinstance(name, str):
        return Hit(lambda call: f"H.cpu_instead({call})")
    if _ACCELERATOR.fullmatch(name):
        return Hit(lambda call: 'torch.device("cpu")', Odds.CERTAIN)
    return None


TO_CPU = CallChange(
    id="device",
    effect="load",
    operators=since("1.0", "device cuda"),
    explanation="a device that the code names, or computes, is now the CPU.",
    spot=_spot,
    example=Sample('torch.to(x, torch.device("cuda:0"))', 'torch.to(x, torch.device("cpu"))'),
    cases=(),
    helpers="""
    def cpu_instead(device: Device) -> Device:
      return device if device.type == "meta" else torch.device("cpu")
    """,
)


def _device_attributes(flow: Flow) -> set[Member]:
    """The attributes whose values can reach torch.device."""
    names = [name for call in flow.program.calls.get("device", ()) for name in call.node.args[:1]]
    return {origin.attribute for origin in flow.origins(names) if isinstance(origin, Slot) and origin.attribute}


def of_tensors(archive: Archive, next_step: str | None = None) -> Finding | None:
    """torch puts each tensor back on the device that it was saved from."""
    placed = [tensor for tensor in archive.tensors if tensor.storage.device not in ("cpu", "meta")]
    if not placed:
        return None
    message = (
        f"it keeps {count(len(placed), 'tensor')} on {placed[0].storage.device}: without that device, "
        'torch.jit.load refuses it unless given map_location="cpu"'
    )
    place = next((name for name, value in archive.leaves() if value is placed[0]), None)
    return make("fixed-device", message, place=place, next_step=next_step)


def _named_devices(archive: Archive) -> Iterator[tuple[str, object]]:
    """Each value that the code may make a device of, after its place."""
    is_any_computed = False
    for operator in archive.operators:
        if operator.name == "aten::cuda":
            yield operator.place, "cuda"
        elif operator.name == "aten::device" and operator.node.args:
            name = operator.node.args[0]
            yield operator.place, literal(name)
            is_any_computed |= not isinstance(name, ast.Constant)
    if not is_any_computed:
        return
    attributes = _device_attributes(analyse(archive).flow)
    for module in archive.root.walk():
        for attribute, value in module.values:
            if Member(module.owner, attribute) in attributes:
                yield module.qualify(attribute), value


def _of_code(archive: Archive, next_step: str) -> Finding | None:
    """`map_location` moves tensors, but not the devices that the code names."""
    for place, name in _named_devices(archive):
        if isinstance(name, str) and _ACCELERATOR.fullmatch(name):
            message = f"it names the device {name}, so that code runs only where there is one"
            return make("fixed-device", message, place=place, next_step=next_step)
    return None


def fixed(archive: Archive, upgrade_command: str) -> list[Finding]:
    """The accelerators that the archive insists on, in its code and for its tensors."""
    next_step = f"To run it on a CPU: {upgrade_command} --device cpu"
    return [finding for finding in (_of_code(archive, next_step), of_tensors(archive, next_step)) if finding]


def _devices(root: object, attributes: set[Member]) -> Iterator[object]:
    """The strings in a pickle that name devices."""
    pending = [(root, False)]
    seen = set()
    while pending:
        value, is_device = pending.pop()
        if (id(value), is_device) in seen:
            continue
        seen.add((id(value), is_device))
        match value:
            case str() if is_device:
                yield value
            case StoredTensor():
                yield value.storage.device
                pending.append((value.quantizer, False))
            case PickledCall(function, arguments):
                pending += [(argument, function == Global("torch", "device")) for argument in arguments]
            case Instance(kind, Pairs(items)):
                pending += [(item, isinstance(key, str) and (str(kind), key) in attributes) for key, item in items]
            case Instance(_, state):
                pending.append((state, False))
            case Pairs(items):
                pending += [(item, is_device) for _, item in items]
            case list() | tuple():
                pending += [(item, is_device) for item in value]


def _pickle_on_cpu(data: bytes, name: str, attributes: set[Member]) -> tuple[bytes, int]:
    """The pickle with only those strings replaced, and how many there were."""
    strings: list[Located] = []
    root = Unpickler(data, name).load(strings)
    devices = set(map(id, _devices(root, attributes)))
    named = [text for text in strings if _ACCELERATOR.fullmatch(text)]
    moved = sum(id(text) in devices for text in named)
    if not moved:
        return data, 0
    parts = []
    done = 0
    # Equal strings share one memo entry, so each use is spelled out, whether it changes or not.
    for text in named:
        parts += [data[done : text.span[0]], repickle.string("cpu" if id(text) in devices else text)]
        done = text.span[1]
    return b"".join([*parts, data[done:]]), moved


def move_data_to_cpu(draft: Draft) -> int:
    """Changes the devices of tensors and attributes; how many there were."""
    attributes = _device_attributes(draft.flow())
    total = 0
    for name in ("data.pkl", "constants.pkl"):
        data, moved = _pickle_on_cpu(draft.read(name), name, attributes)
        if moved:
            draft.records[name] = data
        total += moved
    return total
