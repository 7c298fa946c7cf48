"""What the gate's tests share."""

from bc_suite.golden.corpus import bundled
from bc_suite.schemas import snapshots

MK = "mk(int[] size, *, int? dtype=None, int? layout=None, Device? device=None) -> Tensor"


def snapshot(release):
    return snapshots.path_of(release, bundled())


def of(report, id, severity=None):
    """The findings with an id, by operator."""
    return {
        finding.operator: finding
        for finding in report.findings
        if finding.id == id and severity in (None, finding.severity)
    }
