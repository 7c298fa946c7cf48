"""A repair that doesn't load is left out for its own calls, and no others."""

from dataclasses import replace

from bc_suite.archive.read import Archive
from bc_suite.changes import known
from bc_suite.changes.known import floor_divide
from bc_suite.changes.repair import repair
from bc_suite.changes.site import Hit
from bc_suite.jobs.upgrade import UpgradeOptions, upgrade
from tests.helpers import crafted, ids, reader_of

BODY = "return torch.floor_divide(x, x) + torch.floor_divide(x, 2) + torch.floor_divide(x, 3)"


def with_an_operator_that_torch_lacks(site):
    if site.constants(1) == {2}:
        return Hit(lambda call: call.to("torch.not_yet_written"))
    return floor_divide.spot(site)


def test_the_other_calls_are_repaired_and_a_later_upgrade_does_the_rest(torch, tmp_path, monkeypatch):
    old, new = crafted(tmp_path / "old.pt", BODY, [("x", "Tensor")]), tmp_path / "new.pt"
    with monkeypatch.context() as patch, reader_of(torch) as reader:
        patch.setattr(known, "changes", lambda: [replace(floor_divide.CHANGE, spot=with_an_operator_that_torch_lacks)])
        report = upgrade(reader, old, new, UpgradeOptions(written_by="1.6", load_only=True))
    (repaired,) = report.repairs
    (left,) = [finding for finding in report.findings if finding.id == "floor-divide"]
    assert repaired.place.endswith("(x, x)") and repaired.detail.endswith("(x, 3)")
    assert left.place.endswith("(x, 2)") and left.detail is None and ids(report.findings) == {left.id}

    with Archive.open(new) as archive:
        (later,) = repair(archive).repairs
    assert later.place.endswith("(x, 2)") and later.detail is None
