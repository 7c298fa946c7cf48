"""Honest exports pass, and each way in which an export goes wrong does not."""

import shlex

import numpy as np
import pytest

from bc_suite import Call
from bc_suite.golden import store
from bc_suite.jobs.check import CheckOptions, check
from tests.helpers import ids, plant, reader_of

X, X3 = "float32[2,4]", "float32[3,4]"
ONE, TWO = "rand(2, 4)", "rand(2, 4), rand(2, 4)"
TOKENS = "torch.ones(1, 6, dtype=torch.int64)"
SIGNAL = "rand(2, 4, 6)"


def outcome(result):
    return result.verdict, ids(result.findings)


def said(result, id):
    return " ".join(finding.message for finding in result.findings if finding.id == id)


PASSES = ("pass", set())
DIFFERS = ("fail", {"output-values"})
REFUSED = ("unchecked", {"call-refused"})


@pytest.fixture(scope="module")
def net(shop):
    return shop.old("Net()", ["float32[2,4,6]"], ["float32[5,4,6]"])


@pytest.fixture(scope="module")
def minus(shop):
    return shop.old("Minus()", [X, X])


@pytest.fixture(scope="module")
def varied(shop):
    return shop.old("Scaled()", [X], [X, "0.5"])


@pytest.fixture(scope="module")
def counter(shop):
    return shop.old("Counter()", [X], (Call([X]), Call([X3])))


@pytest.fixture(scope="module")
def trained(shop):
    return shop.old("Net()", ["float32[2,4,6]"], grad=True)


@pytest.mark.parametrize("form", ["freeze", "pt2", "legacy"])
def test_an_honest_export_passes_and_one_changed_weight_fails(shop, net, form):
    names = {"input_names": ["x"]} if form == "legacy" else {}
    honest = shop.check(net, shop.new(form, "Net()", SIGNAL, **names))
    assert outcome(honest) == PASSES and honest.compared == ["outputs"] and not honest.conditions
    assert "2 recorded calls, reaching 100%" in said(honest, "replacement-run")

    changed = shop.check(net, shop.new(form, "Net(nudge=3e-5)", SIGNAL, **names))
    assert outcome(changed) == DIFFERS
    assert "small but is not rounding" in said(changed, "output-values")
    assert changed.figures.differing == ["example 1", "example 2"] and changed.figures.outputs[0].top_class.of == 7


def test_a_stated_tolerance_is_final(shop, net):
    result = shop.check(net, shop.new("freeze", "Net(nudge=3e-5)", SIGNAL), rtol=1e-4)
    assert outcome(result) == PASSES and result.conditions == ["rtol 0.0001"]


@pytest.mark.parametrize(
    ("model", "spec", "example"),
    [("Rare()", X, ONE), ("Pooled()", "float32[1,16,224,224]=0..1", "rand(1, 16, 224, 224)")],
)
def test_kernels_that_round_far_worse_than_torchs_pass(shop, model, spec, example):
    result = shop.check(shop.old(model, [spec]), shop.new("legacy", model, example))
    assert outcome(result) == PASSES and result.figures.outputs[0].largest > 0


def test_a_changed_weight_shows_in_a_single_score(shop):
    old = shop.old("Score()", ["int64[1,6]"])
    assert outcome(shop.check(old, shop.new("legacy", "Score()", TOKENS))) == PASSES
    changed = shop.check(old, shop.new("legacy", "Score(nudge=4e-4)", TOKENS))
    assert outcome(changed) == DIFFERS and "small but is not rounding" in said(changed, "output-values")


def test_their_rounding_hides_no_change(shop):
    assert outcome(shop.check(shop.old("Rare()", [X]), shop.new("legacy", "Rare(-7.002)", ONE))) == DIFFERS


@pytest.mark.parametrize("form", ["pt2", "legacy"])
def test_a_refused_shape_is_no_pass(shop, net, form):
    result = shop.check(net, shop.new(form, "Net()", SIGNAL, static=True))
    assert outcome(result) == REFUSED and "float32[5,4,6]" in said(result, "call-refused")


def test_a_difference_outweighs_a_refusal(shop, net):
    result = shop.check(net, shop.new("legacy", "Net(nudge=0.1)", SIGNAL, static=True))
    assert outcome(result) == ("fail", {"call-refused", "output-values"})


def test_a_pass_on_one_shape_says_that_others_are_refused(shop):
    result = shop.check(shop.old("Net()", ["float32[2,4,6]"]), shop.new("legacy", "Net()", SIGNAL, static=True))
    assert outcome(result) == PASSES
    assert "it refuses the call with dimension 0 of x 4, and not 2" in " ".join(result.not_compared)


def test_a_size_that_was_built_in_silently_is_found(shop):
    result = shop.check(shop.old("Rowwise()", [X]), shop.new("legacy", "ByTwo()", ONE, input_names=["x"]))
    assert outcome(result) == ("unchecked", {"variation-differs"})


def test_float16_refuses_float32(shop, net):
    half = shop.new("legacy", "Net().half()", f"{SIGNAL}.half()", input_names=["x"])
    assert outcome(shop.check(net, half)) == REFUSED


def test_other_indices_among_tied_values_differ(shop):
    new = shop.new("legacy", "Best()", "rand(2, 64)")
    assert outcome(shop.check(shop.old("Best()", ["float32[2,64]"]), new)) == PASSES
    assert outcome(shop.check(shop.old("Best()", ["float32[2,64]=1"]), new)) == DIFFERS


class TestInputs:
    @pytest.mark.parametrize("form", ["script", "pt2", "legacy"])
    def test_swapped_inside(self, shop, minus, form):
        assert outcome(shop.check(minus, shop.new(form, "Minus()", TWO))) == PASSES
        assert outcome(shop.check(minus, shop.new(form, "SwappedInside()", TWO))) == DIFFERS

    @pytest.mark.parametrize("form", ["script", "pt2"])
    def test_torch_is_called_by_position(self, shop, minus, form):
        assert outcome(shop.check(minus, shop.new(form, "SwappedSignature()", TWO))) == DIFFERS
        assert outcome(shop.check(minus, shop.new(form, "SwappedNames()", TWO))) == ("unchecked", {"parameter-changed"})

    def test_onnx_is_called_by_name(self, shop, minus):
        reordered = shop.new("legacy", "SwappedSignature()", TWO, input_names=["b", "a"])
        assert outcome(shop.check(minus, reordered)) == PASSES
        assert outcome(shop.check(minus, shop.new("legacy", "Minus()", TWO, input_names=["b", "a"]))) == DIFFERS

    def test_names_that_say_nothing_go_in_order_and_the_result_says_so(self, shop, minus):
        result = shop.check(minus, shop.new("legacy", "Minus()", TWO))
        assert "a as onnx::Sub_0, b as onnx::Sub_1" in said(result, "replacement-run")

    def test_keywords_go_by_name(self, shop):
        new = shop.new("pt2", "InPlace()", TWO, keywords=["b", "a"])
        assert outcome(shop.check(shop.old("InPlace()", [X, X]), new)) == PASSES

    def test_equal_inputs_hide_no_swap(self, shop):
        same = np.arange(8, dtype="float32").reshape(2, 4)
        old = shop.old("Minus()", [same, same])
        result = shop.check(old, shop.new("legacy", "SwappedInside()", TWO), "outputs-uninformative")
        assert outcome(result) == ("unchecked", {"variation-differs"})
        assert "with b not the same as a" in said(result, "variation-differs")

    @pytest.mark.parametrize("form", ["legacy", "legacy-script"])
    def test_a_dropped_one_is_no_pass_though_the_count_fits(self, shop, form):
        old = shop.old("Idle()", [X, X, X])
        assert outcome(shop.check(old, shop.new(form, "Idle()", f"{TWO}, {ONE}, 2.0"))) == REFUSED

    @pytest.mark.parametrize("form", ["trace", "pt2", "legacy"])
    def test_a_missing_one(self, shop, form):
        assert outcome(shop.check(shop.old("Masked()", [X, f"{X}=1"]), shop.new(form, "ByTwo()", ONE))) == REFUSED

    def test_a_mask_of_ones_hides_no_mask_that_is_ignored(self, shop):
        old = shop.old("Masked()", [X, f"{X}=1"], [X3, f"{X3}=1"])
        assert outcome(shop.check(old, shop.new("pt2", "Masked()", TWO))) == PASSES
        result = shop.check(old, shop.new("pt2", "Unmasked()", TWO))
        assert outcome(result) == ("unchecked", {"variation-differs"})
        assert "with part of mask 0.0, and not 1.0" in said(result, "variation-differs")

    def test_nor_does_an_old_model_that_this_torch_breaks(self, shop, torch, tmp_path):
        old = shop.old("Masked()", [X, f"{X}=1"])
        golden = store.golden_path(old)
        golden.write_text(golden.read_text().replace(torch.build.version, "1.9.99"))
        broken = plant(tmp_path, "mul.Tensor", "raise RuntimeError('it was removed')")
        with reader_of(torch, imports=(broken,)) as reader:
            report = check(reader, [old], CheckOptions(replacement=shop.new("script", "Unmasked()")))
        assert outcome(report.results[0]) == ("unchecked", {"variation-differs"})
        assert "envs add 1.9.99" in report.results[0].findings[0].next_step

    @pytest.mark.parametrize("form", ["pt2", "legacy"])
    def test_one_that_the_old_model_writes_to(self, shop, form):
        result = shop.check(shop.old("InPlace()", [X, X]), shop.new(form, "OutOfPlace()", TWO))
        assert outcome(result) == DIFFERS and "input 1 after the call" in said(result, "output-values")


class TestNumbers:
    @pytest.mark.parametrize("form", ["legacy", "legacy-script"])
    def test_onnx_gets_them_and_their_defaults_as_tensors(self, shop, varied, form):
        assert outcome(shop.check(varied, shop.new(form, "Scaled()", f"{ONE}, 2.0"))) == PASSES

    def test_a_program_keeps_one_open_as_a_tensor(self, shop, varied):
        assert outcome(shop.check(varied, shop.new("pt2", "Scaled()", f"{ONE}, torch.tensor(2.0)"))) == PASSES

    @pytest.mark.parametrize("form", ["pt2", "dynamo"])
    def test_one_that_is_built_in(self, shop, varied, form):
        new = shop.new(form, "Scaled()", f"{ONE}, 2.0")
        assert outcome(shop.check(varied, new)) == REFUSED
        for never_varied in ([X], [X, "2.0"]):
            old = shop.old("Scaled()", never_varied)
            assert outcome(shop.check(old, new)) == ("unchecked", {"parameter-changed"})
        accepted = shop.check(old, new, "parameter-changed")
        assert outcome(accepted) == PASSES and accepted.conditions == ["parameter-changed accepted"]
        assert shop.check(shop.old("Scaled()", [X, "3.0"]), new, "parameter-changed").verdict != "pass"

    @pytest.mark.parametrize(
        ("model", "given", "doubt"),
        [
            ("Doubled()", [X], "parameter-changed"),
            ("OtherDefault()", [X, "2.0"], "parameter-changed"),
            ("DeafToScale()", [X], "variation-differs"),
        ],
    )
    def test_in_torchscript(self, shop, model, given, doubt):
        assert outcome(shop.check(shop.old("Scaled()", given), shop.new("script", model))) == ("unchecked", {doubt})


class TestOutputs:
    def test_onnx_is_nested_again(self, shop):
        old = shop.old("Nested()", [{"p": X, "q": X}])
        example = f"dict(p={ONE}, q={ONE})"
        assert outcome(shop.check(old, shop.new("legacy", "Nested()", example))) == PASSES
        misnamed = shop.new("legacy", "Nested()", example, output_names=["gap", "sum", "rows"])
        assert outcome(shop.check(old, misnamed)) == DIFFERS
        by_key = shop.new("legacy", "Nested()", f"dict(q={ONE}, p={ONE})", input_names=["q", "p"])
        assert outcome(shop.check(old, by_key)) == PASSES

    @pytest.mark.parametrize("form", ["pt2", "legacy"])
    def test_reordered_missing_or_added(self, shop, form):
        old = shop.old("Pair()", [X])
        assert outcome(shop.check(old, shop.new(form, "Picked(0, 1)", ONE))) == PASSES
        assert outcome(shop.check(old, shop.new(form, "Picked(1, 0)", ONE))) == DIFFERS
        for wrong in ("Picked(0)", "Picked(0, 1, 1)"):
            assert outcome(shop.check(old, shop.new(form, wrong, ONE))) == ("fail", {"output-structure"})

    def test_blank_ones_show_nothing(self, shop):
        result = shop.check(shop.old("Dead()", [X]), shop.new("script", "Dead()"))
        assert outcome(result) == ("unchecked", {"outputs-uninformative"})

    def test_a_recorded_error_must_be_raised_in_any_words(self, shop):
        old = shop.old("Minus()", [X, X], Call([X, X3], raises="must match"))
        assert outcome(shop.check(old, shop.new("legacy", "Minus()", TWO))) == PASSES
        old = shop.old("Net()", Call(["float32[2,5,6]"], raises="channels"))
        assert outcome(shop.check(old, shop.new("script", "ByTwo()"))) == ("fail", {"error-missing"})


class TestState:
    def test_a_program_keeps_buffers_and_each_example_starts_afresh(self, shop, counter):
        assert outcome(shop.check(counter, shop.new("pt2", "Counter()", ONE))) == PASSES

    @pytest.mark.parametrize("form", ["pt2", "legacy"])
    def test_lost_state_fails_and_is_named(self, shop, counter, form):
        result = shop.check(counter, shop.new(form, "Counter(as_buffer=False)", ONE, input_names=["x"]))
        assert outcome(result) == DIFFERS and "state-lost" in ids(result.findings, "note")
        assert "optimised" not in said(result, "output-values")

    def test_state_that_shows_only_after_the_golden_ends(self, shop):
        old = shop.old("Delayed()", [X])
        assert outcome(shop.check(old, shop.new("pt2", "Delayed()", ONE))) == PASSES
        result = shop.check(old, shop.new("legacy", "FirstBranch()", ONE))
        assert outcome(result) == ("unchecked", {"variation-differs"}) and "32 times" in said(
            result, "variation-differs"
        )


class TestCode:
    @pytest.mark.parametrize(
        ("form", "model"), [("trace", "Branching()"), ("legacy", "Branching()"), ("pt2", "FirstBranch()")]
    )
    def test_a_branch_that_was_traced_away(self, shop, form, model):
        new = shop.new(form, model, ONE)
        assert outcome(shop.check(shop.old("Branching()", [X], [f"{X}=20..30"]), new)) == DIFFERS
        unreached = shop.check(shop.old("Branching()", [X]), new)
        assert outcome(unreached) == ("unchecked", {"code-unreached"})
        assert "torch.max(x), 10)) is never true" in unreached.findings[0].detail

    def test_the_next_step_settles_it(self, shop, cli):
        old, new = shop.old("Branching()", [X]), shop.new("trace", "Branching()", ONE)
        command = shop.check(old, new).findings[0].next_step.split("`")[1]
        assert cli(*shlex.split(command)[1:]).code == 0
        assert shop.check(old, new).verdict == "fail"
        assert outcome(shop.check(old, shop.new("script", "Branching()"))) == PASSES

    @pytest.mark.parametrize("form", ["trace", "pt2", "legacy"])
    def test_a_method_that_was_not_exported(self, shop, form):
        new = shop.new(form, "FirstBranch()", ONE)
        called = shop.check(shop.old("Coder()", [X], Call([X], method="decode")), new)
        assert outcome(called) == REFUSED and "no method decode" in said(called, "call-refused")
        old = shop.old("Coder()", [X])
        assert "None calls decode" in said(shop.check(old, new), "code-unreached")
        accepted = shop.check(old, new, "code-unreached")
        assert outcome(accepted) == PASSES and "method decode" in accepted.not_compared

    def test_an_export_stands_for_the_one_method_that_was_recorded(self, shop):
        old = shop.old("Coder()", Call([X], method="decode"))
        assert outcome(shop.check(old, shop.new("legacy", "FirstBranch()", ONE))) == DIFFERS

    def test_a_program_is_not_told_to_eval(self, shop):
        old = shop.old("Dropping()", [X], training=True, eval=True)
        assert outcome(shop.check(old, shop.new("pt2", "Dropping()", ONE))) == PASSES
        assert outcome(shop.check(old, shop.new("pt2", "Dropping()", ONE, training=True))) == DIFFERS


class TestGradients:
    def test_a_program_is_held_to_them(self, shop, trained):
        result = shop.check(trained, shop.new("pt2", "Wrapped(Net())", SIGNAL))
        assert outcome(result) == PASSES and result.compared == ["outputs", "gradients"]
        assert outcome(shop.check(trained, shop.new("pt2", "Detached(Net())", SIGNAL))) == ("fail", {"gradient-values"})

    @pytest.mark.parametrize("form", ["legacy", "freeze"])
    def test_what_gives_none_is_no_pass(self, shop, trained, form):
        new = shop.new(form, "Net()", SIGNAL)
        assert outcome(shop.check(trained, new)) == ("unchecked", {"gradients-not-compared"})
        assert outcome(shop.check(trained, new, "gradients-not-compared")) == PASSES
