"""From an archive's findings to its verdict."""

from bc_suite import releases
from bc_suite.findings import Finding, Verdict, errors
from bc_suite.findings.catalogue import KINDS


def verdict(findings: list[Finding], writers: list[str], reader: str, *, only_loaded: bool = False) -> Verdict:
    """`writers` is empty for a file that is not a fixture."""
    # An id that the catalogue lacks is a known change in torch.
    kinds = [KINDS.get(finding.id) for finding in errors(findings)]
    if kinds:
        is_newer = bool(writers) and all(releases.order(writer) > releases.order(reader) for writer in writers)
        if is_newer and all(kind is None or kind.about_torch for kind in kinds):
            return "too-new"
        return "unchecked" if all(kind and kind.verdict == "unchecked" for kind in kinds) else "fail"
    if any(finding.known_break for finding in findings):
        return "known-break"
    return "loads" if only_loaded else "pass"
