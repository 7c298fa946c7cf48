"""What `locate` finds."""

from bc_suite.findings.kind import FindingKind

KINDS = (
    FindingKind("call-changed", "error", "One operator call gives another result on the same operands, or fails"),
    FindingKind("optimiser-changed", "error", "No call changed, and the outputs agree once the optimiser is off"),
    FindingKind(
        "optimiser-alters-calls",
        "warning",
        "When recording: this torch's optimiser makes later calls raise or differ, so its results were not kept",
    ),
    FindingKind("loader-changed", "error", "No call changed, but the file is refused, or is loaded as something else"),
    FindingKind("not-located", "error", "It can't be told which call changed, or whether one did", verdict="unchecked"),
    FindingKind(
        "calls-not-tried",
        "error",
        "The golden's release could not be started, to make each call alone under both. In `upgrade` it is a note",
        verdict="unchecked",
    ),
    FindingKind("calls-not-compared", "note", "The values of some calls were not compared, which changes no verdict"),
)
