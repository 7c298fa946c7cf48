"""Files that users stored open whole, and give the verdicts that they gave."""

import json

CHECK = "check models corpus --known-breaks known-breaks.toml --jobs 1 --format json"
GATE = "gate --baseline schemas/2.5.1.txt --schemas schemas/2.13.0.txt --known-breaks known-breaks.toml --format json"


def decisive(findings):
    """The ids that failed, or that would have but for a known break."""
    return {finding["id"] for finding in findings if finding["severity"] == "error" or "known_break" in finding}


def test_goldens_graphs_known_breaks_and_the_corpus_index(run):
    results = {result["archive"]: result for result in json.loads(run("8dcc579", CHECK).stdout)["results"]}
    expected = {
        # A call sequence that keeps state, a mutated input, an error, and a tensor in a side file.
        "models/counter.pt": ("pass", set(), {"graph", "outputs"}),
        # Recorded under a wrong kernel, which only its side file shows.
        "models/drifted.jit": ("fail", {"output-values"}, {"graph", "outputs"}),
        "models/frontend.pt": ("known-break", {"run-error", "stft-return-complex"}, {"outputs"}),
        "models/upgraded.pt": ("pass", set(), {"graph", "outputs"}),
        "1.0.1/zeros.pt": ("known-break", {"legacy-container"}, {"graph", "outputs", "twin"}),
        "crafted/zeros-bare.pt": ("pass", set(), {"graph", "outputs"}),
        "crafted/zeros-dtype.pt": ("pass", set(), {"graph", "outputs", "twin"}),
        "crafted/zeros-fields.pt": ("pass", set(), {"graph", "outputs"}),
        "crafted/zeros-wrong-type.pt": ("pass", set(), set()),
    }
    assert results.keys() == expected.keys()
    for name, (verdict, ids, compared) in expected.items():
        assert (results[name]["verdict"], decisive(results[name]["findings"])) == (verdict, ids), name
        assert set(results[name]["compared"]) >= compared, name


def test_schema_snapshots_and_operator_entries(run):
    report = json.loads(run("8dcc579", GATE).stdout)
    assert (report["baseline"], report["compared"], report["changed"]) == ("2.5.1", 8, 2)
    removed = [finding for finding in report["findings"] if finding["id"] == "operator-removed"]
    assert {finding["operator"]: finding["severity"] for finding in removed} == {
        "aten::ones.names": "error",
        "aten::zeros.names": "note",
    }
    assert decisive(report["findings"]) == {"operator-removed"}


def test_the_upgrade_record(run):
    """It names the writer, which the rewritten archive no longer shows, and the change that is already repaired."""
    report = json.loads(run("8dcc579", "inspect models/upgraded.pt --format json").stdout)
    assert "stft-return-complex" not in {finding["id"] for finding in report["findings"]}
    assert (report["writers"]["oldest"], report["writers"]["newest"]) == ("1.6", "1.6")


def test_goldens_of_format_2(run):
    report = json.loads(run("56835d3", "check models --jobs 1 --format json").stdout)
    results = {result["archive"]: result for result in report["results"]}
    expected = {
        # A tensor that is quantized by channel, under a chosen engine.
        "models/channels.pt": ("pass", set(), {"graph", "outputs"}, {"engine fbgemm"}),
        # Recorded under a wrong backward kernel, which only the gradient in its side file shows.
        "models/drifted.pt": ("fail", {"gradient-values"}, {"graph", "outputs", "gradients"}, set()),
        "models/mobile.ptl": ("pass", set(), {"graph", "outputs", "bytecode"}, set()),
        # Random unless eval() is called, and its results under no_grad differ from those with grad on.
        "models/scorer.pt": ("pass", set(), {"graph", "outputs", "gradients"}, {"eval()"}),
    }
    assert results.keys() == expected.keys()
    for name, (verdict, ids, compared, conditions) in expected.items():
        assert (results[name]["verdict"], decisive(results[name]["findings"])) == (verdict, ids), name
        assert set(results[name]["compared"]) >= compared, name
        assert set(results[name]["conditions"]) >= conditions, name


def test_schema_snapshots_of_format_2(run):
    """Eleven of the nineteen schemas lie outside aten, and four of those are a custom class's methods."""
    line = "gate --all-ops --baseline schemas/2.5.1.txt --schemas schemas/2.13.0.txt --format json"
    report = json.loads(run("56835d3", line).stdout)
    assert (report["baseline"], report["compared"], report["changed"], report["not_compared"]) == ("2.5.1", 19, 2, [])
    removed = {finding["operator"] for finding in report["findings"] if finding["id"] == "operator-removed"}
    assert removed == {"aten::zeros.names", "aten::zeros.names_out"}
