"""Applying repairs."""

from bc_suite.archive import write
from bc_suite.archive.craft import Method, craft
from bc_suite.archive.read import Archive
from bc_suite.changes.repair import repair


def test_a_repair_that_fails_is_reported_again_and_one_that_works_is_made_once():
    body = "return torch.add(torch.digamma(x), torch.digamma(ops.custom.make(x)))"
    first = repair(Archive.from_bytes(craft([Method(body, [("x", "Tensor")])])), written_by="1.7")
    second = repair(Archive.from_bytes(write.to_bytes("model", first.records)))
    assert [finding.id for finding in first.repairs] == ["digamma-poles"]
    assert [finding.id for finding in first.left] == [finding.id for finding in second.left] == ["digamma-poles"]
    assert second.repairs == []
