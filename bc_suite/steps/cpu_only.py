"""The fixtures that can't be held to their goldens on a GPU. The corpus was written and recorded on CPUs."""

import re
from pathlib import Path

from bc_suite.archive import code
from bc_suite.archive.read import Archive
from bc_suite.compare import runs
from bc_suite.findings import make
from bc_suite.golden.record import Golden
from bc_suite.known_breaks import Break
from bc_suite.readers import messages
from bc_suite.readers.observation import Observation
from bc_suite.steps import placement, seeds
from bc_suite.steps.trial import Trial

_NEEDS_THE_CPU = re.compile(
    r"same device|\bCPU\b.*\bcuda|\bcuda\b.*\bCPU|\b(on|for) (the )?CPU|not implemented for '\w+'",
    re.IGNORECASE,
)
_NO_KERNEL = re.compile(r"Could not run '(\S+)' with arguments from the '(\w+)' backend")
# Any other operator that has no kernel is a failure: torch may have lost it.
_NEVER_ON_A_GPU = re.compile(r"^(?!aten::)|mkldnn|fbgemm|histogram")
_ASKS_FOR_THE_DEVICE = re.compile(r"::(is_cpu|is_cuda|get_device)\(")


def settled(trial: Trial, seen: Observation, known_breaks: list[Break]) -> tuple[Trial, Observation]:
    """As they are; or else a trial on the CPU that says why, and what that gave. Raises WorkerDied."""
    if trial.golden is None or trial.conditions.device == "cpu":
        return trial, seen
    reason = _reason(trial, trial.golden, seen, known_breaks)
    if reason is None:
        return trial, seen
    on_cpu = trial.under(placement.on_cpu(trial.conditions), make("cpu-only", f"it ran on the CPU, since {reason}"))
    return on_cpu, on_cpu.observe(graph=True)


def _reason(trial: Trial, golden: Golden, seen: Observation, known_breaks: list[Break]) -> str | None:
    if golden.needs_accelerator:
        return "only the CPU's tensors can be pinned"
    if any("output-strides" in entry.findings for entry in known_breaks):
        return "its known break lies in strides, which a GPU chooses in its own way"
    if seen.load_error is not None and _is_quantized(trial.path):
        return "its weights are quantized for the CPU"
    errors = [seen.load_error]
    for play in runs.plays(golden, seen):
        if play.outcome.error and not messages.mentions(play.outcome.error, play.expected.raises):
            errors.append(play.outcome.error)
        errors.append(play.outcome.gradient_error)
    if any(_needs_the_cpu(messages.reason(error)) for error in filter(None, errors)):
        return "it makes tensors there, or calls a kernel that only the CPU has"
    if not runs.differences(golden, seen, trial.comparison):
        return None
    if _ASKS_FOR_THE_DEVICE.search(seen.graph or ""):
        return "it asks which device its tensors are on"
    return "a GPU draws other random numbers" if seeds.matter(trial) else None


def _is_quantized(path: Path) -> bool:
    with Archive.open(path) as archive:
        return code.calls_quantized(archive) or any(tensor.quantizer for tensor in archive.tensors)


def _needs_the_cpu(reason: str) -> bool:
    missing = _NO_KERNEL.search(reason)
    if missing is None:
        return bool(_NEEDS_THE_CPU.search(reason))
    operator, backend = missing.groups()
    return backend == "QuantizedCUDA" or (backend.endswith("CUDA") and bool(_NEVER_ON_A_GPU.search(operator)))
