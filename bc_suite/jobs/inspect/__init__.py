"""`inspect`: what an archive holds, read without torch."""

import re
from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path

from bc_suite import changes, releases
from bc_suite.archive.code import is_custom
from bc_suite.archive.objects import Tensor
from bc_suite.archive.read import Archive
from bc_suite.archive.unpickle import Unpickler
from bc_suite.changes import devices
from bc_suite.changes.provenance import Provenance
from bc_suite.changes.writers import OPEN_ENDED
from bc_suite.findings import Finding
from bc_suite.script import options

# What torch's own pickles name. It would refuse any other, but Python's pickle module would call it.
_EXPECTED_GLOBAL = re.compile(r"__torch__(\.|$)|(torch|torch\._utils|torch\._tensor|torch\.jit\._pickle|collections)$")


@dataclass(frozen=True)
class Writers:
    """`newest` is None if any later release could have written it too."""

    oldest: str
    newest: str | None
    evidence: list[str]


@dataclass(frozen=True)
class ModuleInfo:
    path: str
    type: str
    methods: list[str]


@dataclass(frozen=True)
class TensorInfo:
    name: str
    dtype: str
    shape: list[int]
    device: str
    requires_grad: bool
    record: str


@dataclass(frozen=True)
class OperatorInfo:
    name: str
    count: int
    places: list[str]


@dataclass(frozen=True)
class OptionsInfo:
    operator: str
    place: str
    fields: dict[str, str]


@dataclass(frozen=True)
class Inspection:
    archive: str
    container: str
    format_version: int
    bytecode_version: int | None
    writers: Writers
    modules: list[ModuleInfo]
    tensors: list[TensorInfo]
    tensor_bytes: int
    operators: list[OperatorInfo]
    tensor_options: list[OptionsInfo]
    custom_operators: list[str]
    custom_classes: list[str]
    extra_files: dict[str, int]
    findings: list[Finding]


def _bytecode_version(archive: Archive) -> int | None:
    if "bytecode.pkl" not in archive.container:
        return None
    table = Unpickler(archive.container.read("bytecode.pkl"), "bytecode.pkl").load()
    # The first versions of the bytecode did not number themselves.
    return table[0] if isinstance(table, tuple) and table and isinstance(table[0], int) else 2


def _findings(archive: Archive, provenance: Provenance) -> list[Finding]:
    found = []
    if archive.legacy:
        found.append(
            Finding(
                "legacy-container",
                "error",
                "Since torch 1.11 this does not load: the model.json container is no longer read.",
            )
        )
    if archive.quirks:
        found.append(
            Finding(
                "rezipped-archive", "warning", f"torch may refuse this re-zipped archive: {'; '.join(archive.quirks)}"
            )
        )
    for source in (source for source in archive.sources.values() if source.tree is None):
        found.append(
            Finding(
                "code-unparsed",
                "warning",
                "this code could not be parsed, so its calls are not listed",
                place=source.name,
            )
        )
    own = {"builtins.complex", "__main__.TensorID", "__main__.IntList"}
    if odd := sorted(
        str(name) for name in archive.globals if not _EXPECTED_GLOBAL.match(name.module) and str(name) not in own
    ):
        found.append(
            Finding(
                "foreign-pickle",
                "warning",
                f"a pickle refers to {', '.join(odd[:5])}, which torch never writes; nothing was called",
            )
        )
    return [*found, *devices.fixed(archive), *changes.diagnose(archive, provenance)]


def describe(path: Path, archive: Archive) -> Inspection:
    places = defaultdict(list)
    for operator in archive.operators:
        places[operator.name].append(operator.place)
    texts = [*(source.text for source in archive.sources.values()), *map(str, archive.globals)]
    classes = {name for text in texts for name in re.findall(r"__torch__\.torch\.classes\.(\w+\.\w+)", text)}
    provenance = Provenance.of(archive)
    span = provenance.writers
    return Inspection(
        archive=str(path),
        container=archive.kind,
        format_version=archive.format_version,
        bytecode_version=_bytecode_version(archive),
        writers=Writers(
            releases.show(span.oldest), None if span.newest == OPEN_ENDED else releases.show(span.newest), span.evidence
        ),
        modules=[ModuleInfo(module.path, module.type, list(module.methods.values())) for module in archive.root.walk()],
        tensors=[
            TensorInfo(
                name,
                value.storage.dtype.name,
                list(value.shape),
                value.storage.device,
                value.requires_grad,
                value.storage.record,
            )
            for name, value in archive.leaves()
            if isinstance(value, Tensor)
        ],
        tensor_bytes=sum(
            archive.container.size(name)
            for name in {t.storage.record for t in archive.tensors}
            if name in archive.container
        ),
        operators=sorted(
            (OperatorInfo(name, len(at), at) for name, at in places.items()), key=lambda each: (-each.count, each.name)
        ),
        tensor_options=[
            OptionsInfo(each.name, each.place, fields)
            for each in archive.operators
            if (fields := options.spelled(each))
        ],
        custom_operators=sorted(filter(is_custom, places)),
        custom_classes=sorted(name for name in classes if is_custom(name.partition(".")[0])),
        extra_files={name.removeprefix("extra/"): archive.container.size(name) for name in archive.extra_files},
        findings=_findings(archive, provenance),
    )


def inspect(path: Path) -> tuple[Inspection, dict[str, str]]:
    """The description, and the code by file."""
    with Archive.open(path) as archive:
        archive.verify()
        return describe(path, archive), {name: source.text for name, source in archive.sources.items()}
