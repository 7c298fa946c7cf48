"""The page's plot of errors, and its marks in the code."""

import json
import re

from bc_suite.compare.figures import Figures, OutputFigures
from bc_suite.report import machine, migration, terminal
from bc_suite.report.error_plot import Dot, error_plot
from generators.cases import ramp
from tests.helpers import as_users_file, plant, saved

CODE = "if bool(x.min() > 250):\n    return x.sin() + len('<b>' + str(x.dim()))\nreturn x.neg()"
INPUTS = "examples = [{ inputs = [[1.0, 1.25]] }, { inputs = [[1.0, 3.0]] }]"


def marked(page, kind):
    return re.findall(rf'<span class="{kind}[^>]*><i>[^<]*</i><code>\s*([^<]*)', page)


def test_a_blocked_model_has_figures_a_plot_and_marked_lines(worker, models, out, migrated, tmp_path):
    saved(worker, models / "m.pt", CODE, {"x": ramp(2)})
    fault = plant(tmp_path, "neg", "return real() + (args[0] == 1.25) * 0.5")
    out.mkdir()
    (out / "migrate.toml").write_text(f'format = 1\n[models."m.pt"]\n{INPUTS}\n')
    assert migrated()["m.pt"].figures is None
    # The fault stands for another release, so the golden from without it must be the one that counts.
    for path in out.glob("m.golden*"):
        (models / path.name).write_bytes(path.read_bytes())
    (out / "migrate.toml").unlink()

    row = migrated(imports=(fault,))["m.pt"]
    assert (row.outcome, row.figures.differing) == ("blocked", ["example 1"])
    assert "1 of 2 calls differs" in "\n".join(map(terminal.plain, migration.lines(migrated.report, verbose=False)))
    assert json.loads(machine.as_json(migrated.report))["results"][0]["figures"]["outputs"][0]["largest"] == 0.5
    page = (out / "migrate.html").read_text()
    assert "largest error 0.5 (call 1 of 2)" in page and "the top class changes in 1 of 2 calls" in page
    assert re.findall(r'<circle class="(\w+)" cx="([\d.]+)%', page) == [
        ("allowed", "75.0"),
        ("differs", "25.0"),
        ("top", "25.0"),
    ]
    unreached = "".join(marked(page, "unreached"))
    assert "torch.sin" in unreached and "&lt;b&gt;" in unreached and "torch.neg" not in unreached
    assert migrated(imports=(fault,))["m.pt"] == row


def test_a_repaired_line_is_marked(models, out, migrated):
    as_users_file("1.6.0/break-stft-return-complex.pt", models, golden=True, name="m.pt")
    assert migrated(production=None)["m.pt"].outcome == "repaired"
    (line,) = marked((out / "migrate.html").read_text(), "changed")
    assert "torch.stft(" in line


def test_a_repair_shows_what_it_did_away_with(models, out, migrated):
    as_users_file("1.6.0/break-floor-divide.pt", models, golden=True, name="m.pt")
    row = migrated(production=None)["m.pt"]
    assert (row.outcome, row.figures, row.figures_before_repair.outputs[0].largest) == ("repaired", None, 1)
    assert "Before the repair, " in (out / "migrate.html").read_text()


def test_errors_are_placed_by_their_powers_of_ten():
    errors = [1e-3, 0.0, None, 1e-5]
    output = OutputFigures("forward", "output", 1e-3, "", 0, 1, 0, 0, None, errors, [False] * 4)
    plot = error_plot(output, Figures("call", 4, [], [output], [True, False, True, False]))
    heights = {tick.label: tick.y for tick in plot.ticks}
    assert list(heights) == ["1e-5", "1e-4", "0.001", "0.01", "0"] and plot.unplotted == 1
    assert plot.dots == [
        Dot(37.5, heights["0"], "allowed", False),
        Dot(87.5, heights["1e-5"], "allowed", False),
        Dot(12.5, heights["0.001"], "differs", False),
    ]
