"""What a recording can be asked to do differently."""

from dataclasses import dataclass
from pathlib import Path

from bc_suite.findings import BcSuiteError
from bc_suite.golden.record import Tolerance


@dataclass(frozen=True, kw_only=True)
class RecordOptions:
    """Each field is named after its option. Input files are looked for in `input_folder`."""

    seed: int = 0
    tolerance: Tolerance | None = None
    force: bool = False
    eval: bool = False
    grad: bool = False
    inference_mode: bool = False
    provoke: bool = True
    input_folder: Path = Path()
    plan: Path | None = None
    whole_outputs: bool = False

    def __post_init__(self) -> None:
        if not 0 <= self.seed < 2**63:
            raise BcSuiteError("recording needs a seed of zero or more, below 2**63")
