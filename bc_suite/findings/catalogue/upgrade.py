"""What `upgrade` finds, besides the known changes."""

from bc_suite.findings.kind import FindingKind

KINDS = (
    FindingKind("writer-unknown", "error", "A repair depends on which release wrote the file"),
    FindingKind("stale-golden", "warning", "An old golden was left beside the new file"),
    FindingKind("respelled", "note", "Something was written otherwise, so that an older release can read it"),
    FindingKind("device", "note", "Tensors and devices were moved to the CPU"),
)
