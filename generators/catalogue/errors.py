"""Cases whose expected result is an error. A scripted assert fires whatever flags Python runs with."""

from generators.cases import Case, ramp, tensor
from generators.catalogue.modules import wrapping

CASES = [
    # Before 1.13 an archive keeps no assert's text, and the error reads "Exception" or "AssertionError".
    Case(
        "error-softmax2d-5d",
        wrapping("nn.Softmax2d()"),
        {"x": ramp(1, 2, 1, 2, 2)},
        raises=("Softmax2d", "Exception", "AssertionError"),
    ),
    Case(
        "error-rnncell-3d",
        wrapping("nn.RNNCell(2, 2)"),
        {"x": ramp(1, 2, 2)},
        raises=("RNNCell", "Exception", "AssertionError", "shape", "size", "Expected 2D"),
    ),
    Case(
        "error-index-out-of-range",
        "return x[i]",
        {"x": ramp(3), "i": tensor([5], "int64")},
        raises=("out of bounds", "out of range"),
    ),
]
