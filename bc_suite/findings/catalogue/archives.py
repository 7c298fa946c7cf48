"""What is found by reading an archive as data."""

from bc_suite.findings.kind import FindingKind

KINDS = (
    FindingKind("not-torchscript", "error", "The file is something else; the message says what", verdict="unchecked"),
    FindingKind("damaged-archive", "error", "The file is truncated or corrupt", verdict="unchecked"),
    FindingKind("unreadable-file", "error", "The system can't read the file", verdict="unchecked"),
    FindingKind("limit-exceeded", "error", "The file is over a [limit](#limits)", verdict="unchecked"),
    FindingKind(
        "rezipped-archive",
        "error",
        "torch refuses the way in which it was zipped again; `upgrade` mends that",
        verdict="unchecked",
    ),
    FindingKind("reader-too-old", "error", "The file uses something that only later releases have"),
    FindingKind("fixed-device", "warning", "It names a device that a machine may lack"),
    FindingKind("foreign-pickle", "warning", "A pickle names a function that TorchScript never writes"),
    FindingKind("code-unparsed", "warning", "Some code could not be analysed"),
    FindingKind("calls-differ", "warning", "`diff`: the operators called differ"),
    FindingKind("code-differs", "warning", "`diff`: a function differs"),
    FindingKind("structure-differs", "warning", "`diff`: a module, attribute or record differs"),
    FindingKind("weights-differ", "warning", "`diff`: a tensor's values differ"),
)
