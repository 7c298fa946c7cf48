"""A result that has a recorded checksum comes back as that alone, which must never let a wrong result pass."""

import pytest
from msgspec.structs import replace

from bc_suite.compare import runs
from bc_suite.compare.digests import digested
from bc_suite.compare.outputs import Comparison
from bc_suite.golden.drawing import Draw
from bc_suite.golden.record import Example, Expected, RecordedCall
from bc_suite.golden.values import Digest, Tensor, Tuple, drawn, from_array
from bc_suite.readers.observation import Outcome
from bc_suite.readers.replay import Replay, replay_all
from tests.helpers import crafted


@pytest.fixture(params=[50, 5000])
def given(request):
    return drawn(Draw(span=(1, 5)), "float32", [request.param])


def doubled_and_negated(worker, folder, given, recorded):
    """The two results as they come, and the ids of their differences from the `recorded` arrays."""
    body = "return (torch.mul(x, 2), torch.neg(x))"
    path = crafted(folder / "m.pt", body, [("x", "Tensor")], "Tuple[Tensor, Tensor]")
    expected = Expected(output=Tuple([digested(from_array(array)) for array in recorded]))
    call = RecordedCall(inputs=[given], results=[expected])
    (seen,) = replay_all(worker, [Replay(path, [Example(calls=[call])], as_bytes=True, abridged=True)])
    differences = runs.outcome(call, expected, seen.first, Comparison())
    return seen.first.output.items, [(difference.id, difference.subject) for difference in differences]


def test_only_a_result_that_differs_comes_whole(worker, tmp_path, given):
    wrong = -given.array()
    wrong[7] += 1
    (doubled, negated), differences = doubled_and_negated(worker, tmp_path, given, [given.array() * 2, wrong])
    assert (doubled.has_elements, list(negated.array())) == (False, list(-given.array()))
    assert differences == [("output-values", "output[1]")]


def test_results_that_change_places_differ(worker, tmp_path, given):
    _, differences = doubled_and_negated(worker, tmp_path, given, [-given.array(), given.array() * 2])
    assert differences == [("output-values", "output[0]"), ("output-values", "output[1]")]


def test_a_checksum_vouches_for_the_elements_alone(given):
    expected = digested(from_array(given.array()))
    seen = replace(expected, digest=Digest(expected.digest.crc), requires_grad=True)
    assert [difference.id for difference in Comparison().values("output", expected, seen)] == ["output-requires-grad"]


def test_a_gradient_that_comes_as_a_checksum_is_not_taken_for_zero():
    seen = Outcome(gradients={"input 0": Tensor("float32", [50], digest=Digest(1))})
    differences = runs.outcome(RecordedCall(), Expected(gradients={"input 0": None}), seen, Comparison())
    assert [difference.id for difference in differences] == ["gradient-values"]
