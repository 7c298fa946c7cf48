"""What `record` returns."""

from dataclasses import dataclass, field
from pathlib import Path

from bc_suite.findings import Finding
from bc_suite.golden.record import RecordedCall
from bc_suite.golden.values import show


@dataclass(frozen=True)
class Recording:
    """A stored golden.

    `calls` has a line for each call: its inputs and what it gave. `findings` say what it leaves out.
    """

    golden: Path
    torch: str
    calls: list[str]
    stateful: bool
    findings: list[Finding] = field(default_factory=list)


def describe_call(call: RecordedCall) -> str:
    inputs = ", ".join(show(value)[:80] for value in call.inputs)
    if call.first.raises:
        return f'{call.method}({inputs}) raises "{call.first.raises[0]}"'
    return f"{call.method}({inputs}) -> {show(call.first.output)[:200]}"
