"""What `record` returns."""

from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path

from bc_suite.findings import Finding, count
from bc_suite.golden.record import Golden, RecordedCall
from bc_suite.golden.values import show

_MOST_KINDS = 3


@dataclass(frozen=True)
class Recording:
    """A stored golden.

    `calls` has a line for each call, or for requests that look alike: the inputs and what they gave. `findings` say
    what it leaves out. `requests` counts those that were read from a folder.
    """

    golden: Path
    torch: str
    calls: list[str]
    stateful: bool
    findings: list[Finding] = field(default_factory=list)
    requests: int = 0
    device: str = "cpu"


def describe_call(call: RecordedCall) -> str:
    inputs = ", ".join(show(value)[:80] for value in call.inputs)
    if call.first.raises:
        return f'{call.method}({inputs}) raises "{call.first.raises[0]}"'
    return f"{call.method}({inputs}) -> {show(call.first.output)[:200]}"


def describe_calls(golden: Golden, describe: Callable[[RecordedCall], str] = describe_call) -> list[str]:
    kinds = Counter(map(describe, golden.requests))
    lines = [f"{count(requests, 'request')}: {text}" for text, requests in kinds.most_common()]
    if len(kinds) > _MOST_KINDS:
        lines = [f"{count(kinds.total(), 'request')}, such as {next(iter(kinds))}"]
    return lines + [describe(call) for call in golden.calls if call.request is None]
