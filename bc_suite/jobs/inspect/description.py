"""Describing one open archive."""

import re
from collections import defaultdict
from pathlib import Path

from bc_suite import guess, releases
from bc_suite.archive import bytecode, mode
from bc_suite.archive.objects import StoredTensor
from bc_suite.archive.read import Archive
from bc_suite.changes import older
from bc_suite.changes.provenance import Provenance
from bc_suite.changes.writers import OPEN_ENDED
from bc_suite.jobs.inspect import diagnosis, tensor_options
from bc_suite.jobs.inspect.inspection import (
    BytecodeInfo,
    Inspection,
    ModuleInfo,
    OperatorInfo,
    OptionsInfo,
    ReleaseRange,
    TensorInfo,
)
from bc_suite.releases import Minor
from bc_suite.script.source import is_custom

_BOUND_CLASS = re.compile(r"__torch__\.torch\.classes\.(\w+)\.(\w+)")


def _range(oldest: Minor, newest: Minor | None, evidence: list[str]) -> ReleaseRange:
    if newest is None or newest == OPEN_ENDED:
        return ReleaseRange(releases.show(oldest), None, evidence)
    return ReleaseRange(releases.show(oldest), releases.show(newest), evidence)


def _readers(archive: Archive, provenance: Provenance) -> ReleaseRange | None:
    loaders = older.loaders(archive, provenance)
    if loaders is None:
        return None
    return _range(loaders.oldest, loaders.newest, loaders.evidence)


def _bytecode(mobile: bytecode.Bytecode | None) -> BytecodeInfo | None:
    if mobile is None:
        return None
    if mobile.oldest is None:
        return BytecodeInfo(mobile.operators, accepted_by=None)
    accepted_by = _range(mobile.oldest, mobile.newest, [f"it has version {mobile.version}"])
    return BytecodeInfo(mobile.operators, accepted_by)


def _modules(archive: Archive) -> list[ModuleInfo]:
    return [ModuleInfo(module.path, module.type, list(module.methods.values())) for module in archive.root.walk()]


def _tensors(archive: Archive) -> list[TensorInfo]:
    tensors = []
    for name, value in archive.leaves():
        if isinstance(value, StoredTensor):
            storage = value.storage
            shape = list(value.shape)
            tensors.append(
                TensorInfo(name, storage.dtype.name, shape, storage.device, value.requires_grad, storage.record)
            )
    return tensors


def _tensor_bytes(archive: Archive) -> int:
    records = {tensor.storage.record for tensor in archive.tensors}
    return sum(archive.container.size(record) for record in records if record in archive.container)


def _operators(archive: Archive) -> list[OperatorInfo]:
    """The most called first."""
    places = defaultdict(list)
    for operator in archive.operators:
        places[operator.name].append(operator.place)
    operators = [OperatorInfo(name, len(calls), calls) for name, calls in places.items()]
    return sorted(operators, key=lambda operator: (-operator.count, operator.name))


def _tensor_options(archive: Archive) -> list[OptionsInfo]:
    calls = []
    for operator in archive.operators:
        fields = tensor_options.spelled(operator)
        if fields:
            calls.append(OptionsInfo(operator.name, operator.place, fields))
    return calls


def _custom_classes(archive: Archive) -> list[str]:
    texts = [source.text for source in archive.sources.values()]
    texts += map(str, archive.globals)
    classes = set()
    for text in texts:
        for namespace, name in _BOUND_CLASS.findall(text):
            if is_custom(namespace):
                classes.add(f"{namespace}.{name}")
    return sorted(classes)


def _extra_files(archive: Archive) -> dict[str, int]:
    return {name.removeprefix("extra/"): archive.container.size(name) for name in archive.extra_files}


def _suggestion(path: Path, archive: Archive) -> str | None:
    methods = guess.public_methods(archive)
    if not methods:
        return None
    inputs = guess.suggest(archive, methods[0])
    if inputs is None:
        return None
    # Without --torch, the command would store today's results, which for an old file may be the broken ones.
    return f"{guess.record_command(str(path), methods[0], inputs)} --torch RELEASE"


def _candidates(provenance: Provenance) -> list[str]:
    """The releases that could have written it. An upgraded file is spelled for later ones than wrote it."""
    if provenance.repaired:
        return []
    oldest, newest = provenance.written
    return [release for release in releases.RELEASES if oldest <= releases.minor(release) <= newest]


def describe(path: Path, archive: Archive) -> Inspection:
    provenance = Provenance.of(archive)
    # These two come first, while little else is held: they need the most memory.
    suggestion = _suggestion(path, archive)
    findings = list(diagnosis.findings(archive, provenance, str(path)))
    writers = provenance.writers
    mobile = bytecode.read(archive)
    operators = _operators(archive)
    return Inspection(
        archive=str(path),
        container=archive.kind,
        format_version=archive.format_version,
        bytecode_version=mobile.version if mobile else None,
        bytecode=_bytecode(mobile),
        mode=mode.saved_mode(archive),
        writers=_range(writers.oldest, writers.newest, writers.evidence),
        readers=_readers(archive, provenance),
        modules=_modules(archive),
        tensors=_tensors(archive),
        tensor_bytes=_tensor_bytes(archive),
        operators=operators,
        tensor_options=_tensor_options(archive),
        custom_operators=sorted(operator.name for operator in operators if is_custom(operator.name)),
        custom_classes=_custom_classes(archive),
        extra_files=_extra_files(archive),
        suggestion=suggestion,
        candidates=_candidates(provenance),
        findings=findings,
    )
