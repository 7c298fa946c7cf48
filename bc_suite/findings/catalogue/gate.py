"""What `gate` finds."""

from bc_suite.findings.kind import FindingKind

KINDS = (
    FindingKind("call-rejected", "error", "A call that the baseline saved no longer loads"),
    FindingKind("operator-removed", "error", "An overload is gone, and none takes its calls"),
    FindingKind(
        "default-changed",
        "error",
        "A saved call omits an argument whose default changed. A note if no saved call could",
    ),
    FindingKind("argument-moved", "error", "Saved calls load, but a positional argument reaches another parameter"),
    FindingKind("field-uncovered", "error", "The corpus has no twins for a new field. A note under `--add-field`"),
    FindingKind("field-inconsistent", "warning", "A new field's type or default differs between operators"),
    FindingKind("position-changed", "warning", "A keyword argument moved, which positional callers may not survive"),
    FindingKind("unproven", "warning", "No sound witness could be built, so this is neither a pass nor a break"),
    FindingKind("schema-upgraded", "note", "An upgrader keeps the old meaning"),
    FindingKind("overload-replaced", "note", "Another overload keeps the old meaning"),
    FindingKind("field-added", "note", "A field was added"),
    FindingKind("calls-accepted", "note", "How many witnesses loaded"),
    FindingKind("baseline-cannot-load", "note", "New archives won't load in the baseline release"),
)
