"""An input that recurs in a request is copied from its first bytes, and must be as if it had been built afresh."""

import numpy as np
import pytest
from msgspec.structs import replace

from bc_suite.golden.drawing import Draw
from bc_suite.golden.record import Example, RecordedCall
from bc_suite.golden.values import drawn, from_array
from bc_suite.readers.replay import replay
from tests.helpers import crafted

SMALL = from_array(np.arange(1, 7, dtype="float32").reshape(2, 3))
LARGE = drawn(Draw(span=(1, 5)), "float32", [80, 70])
INPUTS = [
    SMALL,
    from_array(np.arange(1, 4)),
    replace(SMALL, dtype="bfloat16"),
    replace(SMALL, strides=[1, 4]),
    LARGE,
    replace(LARGE, strides=[1, 80]),
    replace(LARGE, shape=[70, 80]),
]


def test_each_call_gets_its_input_unchanged_and_is_seen_to_change_it(worker, tmp_path):
    body = "seen = (torch.clone(x), torch.stride(x))\n_0 = torch.neg_(x)\nreturn seen"
    path = crafted(tmp_path / "m.pt", body, [("x", "Tensor")], "Tuple[Tensor, List[int]]")
    calls = [RecordedCall(inputs=[tensor]) for tensor in INPUTS * 2]
    (played,) = replay(worker, path, [Example(calls=calls)]).examples
    assert played.rounds == [played.first_round[: len(INPUTS)] * 2] * 3
    for given, outcome in zip(INPUTS, played.first_round, strict=False):
        copy, strides = outcome.output.items
        assert (copy.dtype, copy.shape, list(copy.array())) == (given.dtype, given.shape, list(given.array()))
        assert given.strides in (None, strides.items)
        assert list(outcome.mutated[0].array()) == list(-given.array())


@pytest.mark.parametrize("shape", [[6], [2, 3]])
def test_a_copy_requires_grad_and_is_a_view_only_if_the_first_was(shape, worker, tmp_path):
    path = crafted(tmp_path / "m.pt", "return torch.detach_(x)", [("x", "Tensor")])
    calls = [RecordedCall(inputs=[replace(SMALL, shape=shape, requires_grad=True)])]
    (played,) = replay(worker, path, [Example(calls=calls)]).examples
    assert played.rounds == [played.first_round] * 3
    assert (played.first_round[0].error is not None) == (len(shape) > 1)


@pytest.mark.parametrize("shape", [[0], [2, 0, 3]])
def test_an_empty_input_is_as_it_was_in_each_round(shape, worker, tmp_path):
    path = crafted(
        tmp_path / "m.pt", "return (torch.size(x), torch.stride(x))", [("x", "Tensor")], "Tuple[List[int], List[int]]"
    )
    (played,) = replay(worker, path, [Example(calls=[RecordedCall(inputs=[from_array(np.zeros(shape))])])]).examples
    assert played.rounds == [played.first_round] * 3
    assert played.first_round[0].output.items[0].items == shape
