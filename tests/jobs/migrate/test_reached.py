"""Each row gives the share of the code that its calls reach."""

import json

import bc_suite
from bc_suite.report import machine, migration, terminal
from generators.cases import ramp
from tests.helpers import saved

CODE = "if bool(x.min() > 250):\n    return x.sin()\nreturn x"


def test_guesses_reach_what_the_users_inputs_miss(worker, models, out, migrated):
    saved(worker, models / "m.pt", CODE, {"x": ramp(2)})
    assert migrated()["m.pt"].reached.percent == 100

    (out / "migrate.toml").write_text('format = 1\n[models."m.pt"]\ninputs = ["float32[2]"]\n')
    share = migrated()["m.pt"].reached
    assert (share.branches, share.of_branches) == (1, 2)
    (place,) = share.unreached
    text = "\n".join(map(terminal.plain, migration.lines(migrated.report, verbose=True)))
    for shown in (text, (out / "migrate.html").read_text()):
        assert f"{share.percent}%" in shown and place in shown
    assert json.loads(machine.as_json(migrated.report))["results"][0]["reached"]["unreached"] == [place]
    assert migrated()["m.pt"].reached == share


def test_an_adopted_golden_is_measured_too(worker, models, migrated):
    bc_suite.record(saved(worker, models / "m.pt", CODE, {"x": ramp(2)}), [bc_suite.Call(["float32[2]"])])
    row = migrated()["m.pt"]
    assert (row.inputs, row.reached.branches, row.reached.of_branches) == ("golden", 1, 2)
