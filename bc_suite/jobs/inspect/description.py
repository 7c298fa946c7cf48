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


def _range(oldest: Minor, newest: Minor | None, evidence: list[str]) -> ReleaseRange:
    last = None if newest is None or newest == OPEN_ENDED else releases.show(newest)
    return ReleaseRange(releases.show(oldest), last, evidence)


def _bytecode(mobile: bytecode.Bytecode) -> BytecodeInfo:
    if mobile.oldest is None:
        return BytecodeInfo(mobile.operators, None)
    return BytecodeInfo(mobile.operators, _range(mobile.oldest, mobile.newest, [f"it has version {mobile.version}"]))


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
    return [
        OptionsInfo(operator.name, operator.place, fields)
        for operator in archive.operators
        if (fields := tensor_options.spelled(operator))
    ]


def _custom_classes(archive: Archive) -> list[str]:
    texts = [*(source.text for source in archive.sources.values()), *map(str, archive.globals)]
    classes = {name for text in texts for name in re.findall(r"__torch__\.torch\.classes\.(\w+\.\w+)", text)}
    return sorted(name for name in classes if is_custom(name.partition(".")[0]))


def _suggestion(path: Path, archive: Archive) -> str | None:
    for method in guess.public_methods(archive)[:1]:
        if (inputs := guess.suggest(archive, method)) is not None:
            return guess.record_command(str(path), method, inputs)
    return None


def describe(path: Path, archive: Archive) -> Inspection:
    provenance = Provenance.of(archive)
    # These two come first, while little else is held: they need the most memory.
    suggestion = _suggestion(path, archive)
    findings = list(diagnosis.findings(archive, provenance, str(path)))
    writers, readers = provenance.writers, older.loaders(archive, provenance)
    mobile = bytecode.read(archive)
    operators = _operators(archive)
    return Inspection(
        archive=str(path),
        container=archive.kind,
        format_version=archive.format_version,
        bytecode_version=mobile.version if mobile else None,
        bytecode=_bytecode(mobile) if mobile else None,
        mode=mode.saved_mode(archive),
        writers=_range(writers.oldest, writers.newest, writers.evidence),
        readers=_range(readers.oldest, readers.newest, readers.evidence) if readers else None,
        modules=[ModuleInfo(module.path, module.type, list(module.methods.values())) for module in archive.root.walk()],
        tensors=_tensors(archive),
        tensor_bytes=_tensor_bytes(archive),
        operators=operators,
        tensor_options=_tensor_options(archive),
        custom_operators=sorted(operator.name for operator in operators if is_custom(operator.name)),
        custom_classes=_custom_classes(archive),
        extra_files={name.removeprefix("extra/"): archive.container.size(name) for name in archive.extra_files},
        suggestion=suggestion,
        findings=findings,
    )
