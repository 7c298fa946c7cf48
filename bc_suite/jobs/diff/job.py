"""Opening two archives, and gathering each kind of difference."""

from contextlib import ExitStack
from pathlib import Path

from bc_suite.archive.read import Archive
from bc_suite.findings import BcSuiteError, Finding
from bc_suite.jobs.diff.code import Code, call_differences, code_differences
from bc_suite.jobs.diff.structure import Structure, structure_differences
from bc_suite.jobs.diff.weights import weight_differences


def _open(path: Path, stack: ExitStack) -> Archive:
    try:
        archive = stack.enter_context(Archive.open(path))
        archive.verify()
    except BcSuiteError as error:
        raise BcSuiteError(f"{path}: {error}", id=error.id, next_step=error.next_step) from None
    return archive


def diff(first: Path, second: Path) -> list[Finding]:
    """Empty if the two are the same but for value names, debug records and zip order."""
    with ExitStack() as stack:
        left, right = _open(first, stack), _open(second, stack)
        old_code, new_code = Code(left), Code(right)
        # A legacy module's only type is the name of the file that it was saved to.
        module_types = not (left.legacy or right.legacy)
        old = Structure(left, old_code.labels, module_types=module_types)
        new = Structure(right, new_code.labels, module_types=module_types)
        return [
            *call_differences(left, right),
            *code_differences(old_code, new_code),
            *structure_differences(old, new),
            *weight_differences(left, old.tensors, right, new.tensors),
        ]
