"""What `gate` finds."""

from bc_suite.findings.kind import FindingKind

KINDS = (
    FindingKind("call-rejected", "error", "A call that the baseline saved no longer loads"),
    FindingKind("operator-removed", "error", "An overload, method or class is gone, and none takes its calls"),
    FindingKind(
        "bytecode-broken",
        "error",
        "A call in saved mobile bytecode fails, or reaches another parameter. A warning if only in versions before 7",
    ),
    FindingKind(
        "default-changed",
        "error",
        "A saved call omits an argument whose default changed. A note if none could, or if both compute the same",
    ),
    FindingKind("argument-moved", "error", "Saved calls load, but an argument reaches a parameter of another meaning"),
    FindingKind("alias-changed", "error", "The schema says something else of what a call writes to or aliases"),
    FindingKind("result-changed", "error", "Saved calls load, but get results of another type, number or order"),
    FindingKind("state-rejected", "error", "A custom class no longer takes the state that archives hold"),
    FindingKind("schema-incompatible", "error", "torch's own rule rejects an edit, and nothing proves it harmless"),
    FindingKind(
        "field-uncovered",
        "error",
        "The corpus has no twins for a new field. A note under `--add-field`, "
        "and a warning for a library's operator that takes no TensorOptions",
    ),
    FindingKind(
        "no-baseline",
        "error",
        "The baseline has nothing of a namespace, so it was not compared. A warning unless you loaded its library",
        "Before an edit, write a snapshot with `bc-suite schemas -o FILE`, and give it as --baseline.",
        verdict="unchecked",
    ),
    FindingKind(
        "field-missed",
        "warning",
        "Some TensorOptions schemas gained a field, and these did not",
        "Give them the field too, unless it means nothing there.",
    ),
    FindingKind(
        "call-captured",
        "warning",
        "A new overload takes saved calls of an unchanged one, or would if it were registered first",
        "Make sure that both overloads compute the same.",
    ),
    FindingKind("field-inconsistent", "warning", "A new field's type or default differs between operators"),
    FindingKind("position-changed", "warning", "A keyword argument moved, and no bytecode could show a harm"),
    FindingKind("unproven", "warning", "No sound witness could be built, so this is neither a pass nor a break"),
    FindingKind(
        "operator-unavailable",
        "warning",
        "The candidate's build or imports lack these operators, so they were not compared",
        "Use a build that has them, or register them with --import or --load-library.",
    ),
    FindingKind("expired-known-break", "warning", "An entry is past its `expires` date, and accepts nothing"),
    FindingKind("schema-upgraded", "note", "An upgrader keeps the old meaning of archived source"),
    FindingKind("overload-replaced", "note", "Another overload keeps the old meaning"),
    FindingKind("edit-harmless", "note", "What shows that an edit changes no saved call"),
    FindingKind("field-added", "note", "A field was added"),
    FindingKind("calls-accepted", "note", "How many source witnesses loaded"),
    FindingKind(
        "baseline-cannot-load", "note", "The baseline can't load a newly saved call. An error under `--forward`"
    ),
)
