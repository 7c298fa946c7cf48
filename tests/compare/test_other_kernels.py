import numpy as np
import pytest
from msgspec.structs import replace

from bc_suite.compare.other_kernels import OtherKernels, with_typical_rounding
from bc_suite.golden.record import Example, Expected, Golden, RecordedCall
from bc_suite.golden.values import from_array


def score(value, rounding=None):
    tensor = from_array(np.float32([value]))
    if rounding is None:
        return tensor
    return replace(tensor, float64=from_array(tensor.array().astype("float64") + rounding))


@pytest.mark.parametrize("rounding", [1e-9, None], ids=["hardly rounded", "not measured"])
def test_a_score_near_zero_is_allowed_the_rounding_of_the_others(rounding):
    scores = [score(2e-5, rounding), score(3, 2e-6), score(-5, 1e-6)]
    calls = [RecordedCall(results=[Expected(output=each)]) for each in scores]
    golden = Golden(format=3, sha256="", torch="1.12.1", build="", examples=[Example(calls=calls)])
    lucky = with_typical_rounding(golden).calls[0].first.output

    assert list(OtherKernels().values("output", scores[0], score(2.4e-5)))
    assert not list(OtherKernels().values("output", lucky, score(2.4e-5)))
    assert list(OtherKernels().values("output", lucky, score(5e-5)))
