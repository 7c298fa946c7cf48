"""What the gate is asked, and what it answers."""

from dataclasses import dataclass, field

from bc_suite.files import StrPath
from bc_suite.findings import BcSuiteError, Finding, errors, exit_code
from bc_suite.findings.catalogue import KINDS


@dataclass(frozen=True, kw_only=True)
class GateOptions:
    """Each field is named after its option."""

    baseline: str | None = None
    from_python: StrPath | None = None
    schemas: StrPath | None = None
    add_field: str | None = None
    after: str | None = None
    all_ops: bool = False
    forward: bool = False
    witness_dir: StrPath | None = None
    known_breaks: StrPath | None = None
    corpus: StrPath | None = None

    def __post_init__(self) -> None:
        if self.baseline is not None and self.from_python is not None:
            raise BcSuiteError("--baseline and --from-python both name the baseline; give only one")
        if self.schemas is not None and self.add_field is not None:
            raise BcSuiteError("--schemas and --add-field both describe the candidate; give only one")
        if self.after is not None and self.add_field is None:
            raise BcSuiteError("--after says where --add-field puts its field; give both")

    @property
    def files(self) -> list[StrPath]:
        return [path for path in (self.baseline, self.from_python, self.schemas, self.known_breaks) if path]


@dataclass(frozen=True)
class GateReport:
    """The gate's result.

    `compared` counts the baseline's schemas in scope, and `changed` those that the candidate lacks as they were.
    `not_compared` names the namespaces that only one side lists. `waivers` is TOML that would accept the errors.
    """

    torch: str
    baseline: str
    candidate: str
    compared: int
    changed: int
    findings: list[Finding]
    not_compared: list[str] = field(default_factory=list)
    waivers: str = ""

    @property
    def exit_code(self) -> int:
        return exit_code(KINDS[finding.id].verdict for finding in errors(self.findings))
