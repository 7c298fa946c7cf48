"""What `upgrade` finds, besides the known changes."""

from bc_suite.findings.kind import FindingKind

KINDS = (
    FindingKind(
        "writer-unknown",
        "error",
        "The right result depends on which release is meant, and nothing says",
        verdict="unchecked",
    ),
    FindingKind("stale-golden", "warning", "An old golden was left beside the new file"),
    FindingKind("respelled", "note", "Something was written otherwise, so that an older release can read it"),
    FindingKind("bytecode-compiled", "note", "The target torch saved the file again, with bytecode of its new code"),
    FindingKind(
        "bytecode-dropped",
        "warning",
        "The old mobile bytecode would have been wrong, and no new one could be made",
        next_step="torch.jit.load reads the new file. For the lite interpreter, export the model again.",
    ),
    FindingKind(
        "bytecode-missing",
        "warning",
        "A file is named `.ptl` and has no mobile bytecode, so the lite interpreter refuses it",
        next_step='To add it, under a torch that you trust: torch.jit.load(OLD)._save_for_lite_interpreter("NEW.ptl")',
    ),
    FindingKind("device", "note", "Tensors and devices were moved to the CPU"),
)
