"""From an archive's findings to its verdict."""

from bc_suite import releases
from bc_suite.findings import Finding, Verdict, errors

# Errors that say the archive couldn't be checked, not that torch broke it.
UNCHECKED = frozenset({
    "not-torchscript", "damaged-archive", "limit-exceeded", "unreadable-file", "bad-golden", "rezipped-archive",
    "missing-device", "missing-operator", "worker-error",
})  # fmt: skip
# Errors about our own files or this machine, which no release is too old for.
_BOOKKEEPING = frozenset({"fixture-missing", "fixture-orphaned", "fixture-altered", "missing-device"})


def verdict(findings: list[Finding], writers: list[str], reader: str) -> Verdict:
    """`writers` is empty for a file that is not a fixture."""
    ids = {finding.id for finding in errors(findings)}
    if not ids:
        return "known-break" if any(finding.known_break for finding in findings) else "pass"
    newer = bool(writers) and all(releases.order(writer) > releases.order(reader) for writer in writers)
    if newer and not ids & _BOOKKEEPING:
        return "too-new"
    return "unchecked" if ids <= UNCHECKED else "fail"
