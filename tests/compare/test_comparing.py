"""What "identical" means, for outputs, graphs and twins."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra import numpy as arrays
from msgspec.structs import replace

from bc_suite.compare import graphs, twins
from bc_suite.compare.outputs import Comparison
from bc_suite.findings import BcSuiteError
from bc_suite.golden import store, values
from bc_suite.golden.corpus import Twin
from bc_suite.golden.record import Example, Expected, Golden, RecordedCall, Tolerance
from bc_suite.golden.snapshot import GraphSnapshot
from bc_suite.keywords import matcher
from bc_suite.readers.build import Build, Upgrader
from bc_suite.readers.observation import Observation, Outcome, Played
from bc_suite.readers.replay import replay
from generators.cases import ramp, tensor
from tests.helpers import crafted, ids

BASE = ramp(2, 3)


def compared(expected, seen, tolerance=None):
    return [difference.finding() for difference in Comparison(tolerance).values("output", expected, seen)]


@pytest.mark.parametrize(
    ("seen", "id"),
    [
        (ramp(2, 3, dtype="float64"), "output-dtype"),
        (ramp(3, 2), "output-shape"),
        (replace(BASE, strides=[1, 2]), "output-strides"),
        (replace(BASE, layout="sparse_coo"), "output-layout"),
        (replace(BASE, device="meta", values=None), "output-device"),
        (replace(BASE, requires_grad=True), "output-requires-grad"),
        (replace(BASE, pinned=True), "output-pinned"),
        (replace(BASE, values=[*BASE.values[:5], "nan"]), "output-values"),
        (values.Tuple([BASE]), "output-structure"),
    ],
)
def test_each_property_of_a_tensor_counts(seen, id):
    assert ids(compared(BASE, seen)) == {id}


@pytest.mark.parametrize(
    ("expected", "seen"),
    [
        (1, True),
        (1, 1.0),
        (None, 0),
        ("1", 1),
        (values.List([1]), values.Tuple([1])),
        (values.List([1]), values.List([1, 2])),
    ],
)
def test_plain_values_differ_by_type(expected, seen):
    assert ids(compared(expected, seen)) == {"output-structure"}


def test_what_does_not_count():
    assert not compared(ramp(1, 3), ramp(1, 3, strides=[7, 1]))
    assert not compared(tensor([np.nan, np.inf, 1]), tensor([np.nan, np.inf, 1 + 2e-5]))
    assert not compared(values.Dict([("a", 1), ("b", 2)]), values.Dict([("b", 2), ("a", 1)]))


def test_integers_are_exact_beyond_what_a_float_holds():
    assert ids(compared(tensor([2**60], "int64"), tensor([2**60 + 1], "int64"))) == {"output-values"}


def test_a_mismatch_gives_the_path_the_count_and_the_worst_value():
    (finding,) = compared(
        *(values.Dict([("k", values.List([tensor(rows)]))]) for rows in ([[1, 2], [3, 4]], [[1, 2.5], [9, 4]]))
    )
    assert finding.message.startswith('output["k"][0]: 2 of 4 values differ; the worst at [1, 0]')
    assert (finding.expected, finding.seen) == ("3.0", "9.0")


any_array = arrays.arrays(
    st.sampled_from(["bool", "uint8", "int64", "float16", "float32", "float64", "complex64"]),
    arrays.array_shapes(min_dims=0, min_side=0, max_side=14),
)


def test_any_array_survives_a_worker_and_a_golden(worker, tmp_path):
    path = crafted(tmp_path / "same.pt", "return x", [("x", "Tensor")])

    @given(any_array)
    def round_trip(array):
        example = Example(calls=[RecordedCall(inputs=[values.from_array(array)])])
        example.calls[0].results = [
            Expected(output=replay(worker, path, [example], graph=False, rounds=1).first.output)
        ]
        store.save(path, Golden(format=1, sha256="", torch="2.13.0", build="", examples=[example]))
        stored = store.load(path).examples[0].calls[0].results[0].output
        assert (stored.dtype, stored.shape) == (array.dtype.name, list(array.shape))
        assert np.array_equal(stored.array(), array.reshape(-1), equal_nan=True)

    round_trip()
    assert len(list(tmp_path.glob("*.bin"))) <= 1


def graph(arguments):
    return f"forward(self):\n  %0: Tensor = aten::zeros({arguments})\n  return %0\n"


def against(old, new, reader="2.14.0", upgraders=()):
    build = Build(reader, "", None, None, list(upgraders))
    return [(f.id, f.severity) for f in graphs.compare(GraphSnapshot("2.13.0", 10, graph(old)), graph(new), build)]


def test_graph_differences():
    old, changed, note = "size=[2, 3], dtype=None*", [("graph-changed", "error")], [("graph-argument-added", "note")]
    assert against(old, old) == []
    assert against(old, "size=[2, 3], dtype=None*, zero_init=None*") == note
    assert against(old, "shape=[2, 3], dtype=None*") == note
    assert against(old, "size=[2, 3], dtype=None*, zero_init=True") == changed
    assert against(old, "size=[2, 3], dtype=4*") == changed
    assert against(old, "size=[2, 3]") == changed
    assert against(old, "size=[2, 4], dtype=None*") == changed
    assert against(old, "size=[2, 3], dtype=4*", reader="2.0.1") == [("graph-changed", "note")]
    assert against(old, "size=[9]", upgraders=[Upgrader("aten::zeros", "zeros_0_10", 11, "")]) == [
        ("graph-changed", "note")
    ]
    assert against(old, "size=[9]", upgraders=[Upgrader("aten::zeros", "zeros_0_9", 10, "")]) == changed
    assert against(old, "size=[9]", upgraders=[Upgrader("aten::ones", "ones_0_10", 11, "")]) == changed


@pytest.mark.parametrize(
    ("taken_by", "newer", "severity"),
    [("1.9.1", "aten::neg", "note"), ("1.12.1", "aten::neg", "error"), ("1.9.1", "aten::abs", "error")],
)
def test_only_an_old_readers_snapshot_may_have_more_nodes(taken_by, newer, severity):
    old = "forward(self):\n  %0: int = aten::len(a=[1])\n  %1: int = aten::neg(a=1)\n  return %1\n"
    new = f"forward(self):\n  %0: int = {newer}(a=1, added=[0, 1]*)\n  return %0\n"
    [finding] = graphs.compare(GraphSnapshot(taken_by, 0, old), new, Build("2.13.0", "", None, None, []))
    assert finding.severity == severity and f"+  %0: int = {newer}(a=1)" in finding.detail


def test_a_graph_does_not_depend_on_value_names_or_loads(worker, tmp_path):
    bodies = (
        'a = torch.neg(x)\ntorch.warn("w", 2)\nreturn a',
        'other = torch.neg(x)\ntorch.warn("w", 2)\nreturn other',
    )
    paths = [crafted(tmp_path / f"{index}.pt", body, [("x", "Tensor")]) for index, body in enumerate(bodies)]
    (text,) = {replay(worker, path, []).graph for path in paths * 2}
    assert "aten::neg(self=%0)" in text


def twin_ids(kind, arguments, outcome):
    anchor = Observation(None, graph("dtype=6, pin_memory=None*"), None, [Played([[Outcome(BASE)]])])
    own = Observation(None, graph(arguments), None, [Played([[outcome]])] if outcome else [])
    return ids(twins.compare(Twin("anchor", "pin_memory", kind), "anchor.pt", anchor, own, Comparison()))


def test_twins():
    assert twin_ids("same", "dtype=6, pin_memory=False", Outcome(BASE)) == set()
    assert twin_ids("same", "dtype=None*, pin_memory=False", Outcome(BASE)) == {"twin-graph"}
    assert twin_ids("same", "dtype=6, pin_memory=False", Outcome(ramp(6))) == {"twin-output"}
    assert twin_ids("contrast", "dtype=7", Outcome(ramp(2, 3, dtype="float64"))) == set()
    assert twin_ids("contrast", "dtype=7", Outcome(BASE)) == {"field-ignored"}


def test_a_pinned_twin_must_keep_the_keyword_and_be_pinned():
    spelled, pinned = "dtype=6, pin_memory=True", replace(BASE, pinned=True)
    assert twin_ids("pinned", spelled, None) == set()
    assert twin_ids("pinned", "dtype=6, pin_memory=False", None) == {"field-ignored"}
    assert twin_ids("pinned", spelled, Outcome(pinned)) == set()
    assert twin_ids("pinned", spelled, Outcome(BASE)) == {"twin-output"}
    assert twin_ids("pinned", spelled, Outcome(replace(pinned, values=[0] * 6))) == {"twin-output"}
    assert twin_ids("pinned", spelled, Outcome(error="no")) == {"twin-output"}


def test_keyword_expressions():
    names = ["1.0.1/zeros.pt", "crafted/zeros-legacy.pt", "crafted/ones.pt"]
    assert list(filter(matcher("ZEROS and not (legacy or ones)"), names)) == names[:1]
    assert list(filter(matcher("ones or 1.0.1/ and zeros"), names)) == names[::2]
    for malformed in ("a and", "(a", "a b", ")"):
        with pytest.raises(BcSuiteError, match="cannot read -k"):
            matcher(malformed)


def per_channel(axis=0, scales=(0.5, 0.25), zero_points=(0, 1)):
    channels = values.Channels(axis, list(scales), list(zero_points))
    return values.Tensor("qint8", [2, 2], channels=channels, values=[1, 2, 3, 4])


@pytest.mark.parametrize(
    "seen",
    [
        per_channel(axis=1),
        per_channel(scales=(0.5, 0.26)),
        per_channel(zero_points=(0, 2)),
        replace(per_channel(), channels=None, quantization=(0.5, 0)),
    ],
)
def test_per_channel_quantization_counts(seen, worker, tmp_path):
    path = crafted(tmp_path / "same.pt", "return x", [("x", "Tensor")])
    assert replay(worker, path, [Example(calls=[RecordedCall(inputs=[seen])])]).first.output == seen
    assert ids(compared(per_channel(), seen)) == {"output-quantization"}


def test_an_older_golden_says_that_it_lacks_the_scales():
    findings = compared(replace(per_channel(), channels=None), per_channel())
    assert [(finding.id, finding.severity) for finding in findings] == [("scales-not-compared", "note")]


def test_one_bound_leaves_the_other_at_its_dtypes_default():
    strict = Tolerance(rtol=1e-12)
    assert ids(compared(tensor([1.0], "float64"), tensor([1 + 1e-8], "float64"), strict)) == {"output-values"}
    assert ids(compared(tensor([1.0]), tensor([1 + 1e-5]), strict)) == set()
