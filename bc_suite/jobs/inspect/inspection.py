"""What `inspect` reports. The fields are the keys of its JSON."""

from dataclasses import dataclass

from bc_suite.archive.mode import Mode
from bc_suite.findings import EXIT_OK, EXIT_UNCHECKED, Finding


@dataclass(frozen=True)
class ReleaseRange:
    """Neighbouring releases, and what sets their bounds. `newest` is None if later releases belong too."""

    oldest: str
    newest: str | None
    evidence: list[str]


@dataclass(frozen=True)
class BytecodeInfo:
    """The mobile bytecode. `accepted_by` goes by its version alone, and is None for an unknown one."""

    operators: list[str]
    accepted_by: ReleaseRange | None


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
    """One archive. `readers` are the releases that can load it, and None if none can.

    `suggestion` is a command that records it, with inputs guessed from its code and weights. It leaves the
    release to the user, since only they know whose results are right. `candidates` are those that the file points to.
    """

    archive: str
    container: str
    format_version: int
    bytecode_version: int | None
    bytecode: BytecodeInfo | None
    mode: Mode | None
    writers: ReleaseRange
    readers: ReleaseRange | None
    modules: list[ModuleInfo]
    tensors: list[TensorInfo]
    tensor_bytes: int
    operators: list[OperatorInfo]
    tensor_options: list[OptionsInfo]
    custom_operators: list[str]
    custom_classes: list[str]
    extra_files: dict[str, int]
    suggestion: str | None
    candidates: list[str]
    findings: list[Finding]


@dataclass(frozen=True)
class Unreadable:
    """A file in a folder that could not be inspected. Its one finding says why."""

    archive: str
    findings: list[Finding]


@dataclass(frozen=True)
class FolderInspection:
    """Every archive under a folder. `findings` count the files that were passed over."""

    folder: str
    results: list[Inspection | Unreadable]
    findings: list[Finding]

    @property
    def unreadable(self) -> list[Unreadable]:
        return [result for result in self.results if isinstance(result, Unreadable)]

    @property
    def exit_code(self) -> int:
        return EXIT_UNCHECKED if self.unreadable else EXIT_OK
