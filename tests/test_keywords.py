"""`-k` expressions."""

from hypothesis import given
from hypothesis import strategies as st

from bc_suite.keywords import matcher

WORDS = ["zeros", "ones"]


expressions = st.recursive(
    st.sampled_from(WORDS),
    lambda inner: st.builds(str.format, st.sampled_from(["not {}", "({})", "{} and {}", "{} or {}"]), inner, inner),
    max_leaves=10,
)


@given(expressions)
def test_operators_bind_as_pythons_do(expression):
    assert matcher(expression)("1.0.1/Zeros.pt") == eval(expression, {"zeros": True, "ones": False})


def test_an_exact_word_matches_only_a_label():
    matches = matcher("mobile", exact=["mobile"])
    assert matches("zeros.ptl", labels=["Mobile"]) and not matches("mobilenet.pt")
