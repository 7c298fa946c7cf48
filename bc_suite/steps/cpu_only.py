"""The fixtures that can't be held to their goldens on a GPU. The corpus was written and recorded on CPUs."""

import re

from bc_suite.compare import runs
from bc_suite.findings import make
from bc_suite.readers import messages
from bc_suite.readers.observation import Observation
from bc_suite.steps import placement, seeds
from bc_suite.steps.trial import Trial

# A plain `aten` operator without a kernel is not among these: torch may have lost that kernel.
_NEEDS_THE_CPU = re.compile(
    r"same device|\bCPU\b.*\bcuda|\bcuda\b.*\bCPU|Only dense CPU tensors can be pinned"
    r"|(only|be) (supported |implemented )?(on|for) (the )?CPU|not implemented for '\w+'",
    re.IGNORECASE,
)
_NO_KERNEL = re.compile(r"Could not run '(\w+::[\w.]+)' with arguments from the '(\w*)CUDA' backend")
_NEVER_ON_A_GPU = re.compile(r"^(?!aten::)|mkldnn|fbgemm|histogram")


def settled(trial: Trial, seen: Observation) -> tuple[Trial, Observation]:
    """As they are; or else a trial on the CPU that says why, and what that gave. Raises WorkerDied."""
    reason = _reason(trial, seen) if trial.conditions.device != "cpu" else None
    if reason is None:
        return trial, seen
    on_cpu = trial.under(placement.on_cpu(trial.conditions), make("cpu-only", f"it ran on the CPU, since {reason}"))
    return on_cpu, on_cpu.observe(graph=True)


def _reason(trial: Trial, seen: Observation) -> str | None:
    for error in seen.errors():
        if _needs_the_cpu(messages.reason(error)):
            return f"on a GPU it raises: {messages.reason(error)[:200]}"
    golden = trial.golden
    if golden is None or golden.needs_accelerator or seen.load_error is not None:
        return None
    if runs.differences(golden, seen, trial.comparison) and seeds.matter(trial):
        return "a GPU draws other random numbers"
    return None


def _needs_the_cpu(reason: str) -> bool:
    missing = _NO_KERNEL.search(reason)
    if missing is None:
        return bool(_NEEDS_THE_CPU.search(reason))
    operator, kind_of_tensor = missing.groups()
    return kind_of_tensor == "Quantized" or bool(_NEVER_ON_A_GPU.search(operator))
