"""What `check --replacement` finds, beside the differences of any replay."""

from bc_suite.findings.kind import FindingKind

# What the golden's calls leave open. `--accept` makes a warning of one.
DOUBTS = (
    FindingKind("code-unreached", "error", "The golden's calls miss some of the old model's code", verdict="unchecked"),
    FindingKind(
        "parameter-changed",
        "error",
        "The replacement lacks a parameter, has its value built in, or has another place or default for it",
        verdict="unchecked",
    ),
    FindingKind(
        "variation-differs",
        "error",
        "The two models disagree once an input that the golden never varies is varied",
        verdict="unchecked",
    ),
    FindingKind(
        "outputs-uninformative",
        "error",
        "The golden's outputs are blank, or the same for every input",
        verdict="unchecked",
    ),
    FindingKind(
        "gradients-not-compared",
        "error",
        "The golden has gradients that the replacement can't give",
        verdict="unchecked",
    ),
)
KINDS = (
    FindingKind(
        "replacement-unusable",
        "error",
        "The replacement is of no known format, is damaged, does not load, or crashes or hangs",
        verdict="unchecked",
    ),
    FindingKind(
        "call-refused", "error", "A recorded call can't be put to the replacement, or raises there", verdict="unchecked"
    ),
    *DOUBTS,
    FindingKind(
        "state-lost",
        "note",
        "The old model keeps state, and the replacement differs from it only after its first call",
        "A .pt2 file keeps only buffers that are changed in place, and ONNX keeps nothing.",
    ),
    FindingKind("replacement-run", "note", "What ran the replacement, how it was called, and what the calls reach"),
)
