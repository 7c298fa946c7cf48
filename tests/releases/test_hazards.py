"""`migrate` writes no model in which other inputs than the golden's can meet a change."""

import pytest

from bc_suite.changes import known
from bc_suite.readers.workers import Worker
from tests.helpers import ids, saved

# No guess has this sum, so the branch is judged without being run.
RARE = """
class Model(torch.nn.Module):
    def __init__(self):
        super().__init__()
        self.fc = torch.nn.Linear(4, 4)

    def forward(self, x):
        y = self.fc(x)
        if bool(torch.sin(y.sum()) * 1e9 == 7.0):
            return ({}).float()
        return y
"""


@pytest.fixture
def migrated(release, cli, tmp_path):
    (tmp_path / "models").mkdir()

    def run(**sources):
        with Worker(release("1.6.0")) as writer:
            for name, source in sources.items():
                saved(writer, tmp_path / f"models/{name}.pt", source)
        done = cli("migrate", tmp_path / "models", "-o", tmp_path / "out", "--from", "1.6", "--format", "json")
        return {row["name"].removesuffix(".pt"): row for row in done.json["results"]}

    return run


def test_ties_block_a_model_that_can_have_them_until_they_are_accepted(migrated, tmp_path):
    rows = migrated(tied=RARE.format("y.clamp(0, 1).argmax(1)"), distinct=RARE.format("y.softmax(1).argmax(1)"))
    assert (rows["distinct"]["outcome"], rows["distinct"]["findings"]) == ("safe", [])
    tied = rows["tied"]
    assert tied["outcome"] == "blocked" and not (tmp_path / "out/tied.pt").exists()
    assert "torch.argmax(a0, 1, False) with a0 = float32[3,3] of" in tied["cause"]

    manifest, heading = tmp_path / "out/migrate.toml", '[models."tied.pt"]\n'
    entry = tied["next_step"].rpartition(" set ")[2]
    manifest.write_text(manifest.read_text().replace(heading, f"{heading}{entry}\n"))
    accepted = migrated()["tied"]
    assert (accepted["outcome"], accepted["conditions"]) == ("safe", ["tie-order accepted"])


def test_a_change_is_found_with_no_list_of_them_where_the_model_can_meet_it(migrated, monkeypatch):
    monkeypatch.setattr(known, "changes", list)
    rows = migrated(signed=RARE.format("y // 2"), unsigned=RARE.format("y.relu() // 2"))
    assert rows["unsigned"]["outcome"] == "safe"
    signed = rows["signed"]
    assert signed["outcome"] == "blocked" and ids(signed["findings"]) == {"call-changed"}
    assert "negative values" in signed["findings"][0]["message"]
    assert signed["next_step"].endswith('accept = ["aten::floor_divide"]')


def test_upgrade_tries_calls_alone_too(release, cli, tmp_path, monkeypatch):
    old, new = tmp_path / "old.pt", tmp_path / "new.pt"
    with Worker(release("1.6.0")) as writer:
        saved(writer, old, RARE.format("y // 2"))
    assert cli("record", old, "--torch", "1.6", "--input", "float32[2,4]").code == 0
    with monkeypatch.context() as patch:
        patch.setattr(known, "changes", list)
        refused = cli("upgrade", old, "-o", new, "--format", "json")
        assert refused.code == 1 and not new.exists()
        (finding,) = refused.json["findings"]
        assert finding["id"] == "call-changed" and finding["next_step"].endswith("--accept aten::floor_divide.")
        assert cli("upgrade", old, "-o", tmp_path / "accepted.pt", "--accept", "aten::floor_divide").code == 0

    assert cli("upgrade", old, "-o", new).code == 0


def test_the_calls_inside_a_repair_do_not_stop_a_second_upgrade(allowed, corpus, cli, tmp_path):
    allowed("1.6.0")
    first, second = tmp_path / "first.pt", tmp_path / "second.pt"
    assert cli("upgrade", corpus.folder / "1.6.0/break-ceil-mode-window.pt", "-o", first).code == 0
    assert cli("upgrade", first, "-o", second).code == 0 and second.read_bytes() == first.read_bytes()


PEAK = """
class Model(torch.nn.Module):
    def __init__(self):
        super().__init__()
        self.conv = torch.nn.Conv2d(1, 3, 3)

    def forward(self, x):
        return self.conv(x).flatten(2).argmax({})
"""


def test_ties_that_a_flat_image_gives_block_only_the_model_that_picks_among_them(migrated):
    rows = migrated(pixel=PEAK.format(2), channel=PEAK.format(1))
    assert rows["channel"]["outcome"] == "safe"
    assert rows["pixel"]["outcome"] == "blocked" and "]=0) gives" in rows["pixel"]["cause"]


@pytest.mark.outside_ci
def test_a_change_that_takes_a_long_or_an_odd_tensor_is_found(migrated, monkeypatch):
    monkeypatch.setattr(known, "changes", list)
    rows = migrated(mode=RARE.format("x.mode(0)[1]"), crossed=RARE.format("y.clamp(float(y.max()), float(y.min()))"))
    assert [row["findings"][0]["operator"] for row in rows.values()] == ["aten::clamp", "aten::mode"]


@pytest.mark.outside_ci
def test_bounds_that_cannot_cross_block_nothing(migrated):
    clamps = [
        "y.clamp(float(y.min()), float(y.max()))",
        "y.clamp(-x.abs().sum().item(), x.abs().max().item())",
        "y.clamp(0, x.size(1) - 1)",
        "y.clamp(0.0, float(x.shape[0] - 1))",
    ]
    assert migrated(ordered=RARE.format(" + ".join(clamps)))["ordered"]["outcome"] in ("safe", "repaired")


@pytest.mark.outside_ci
def test_saturation_and_the_mode_give_ties(migrated):
    saturates = RARE.replace("return y\n", "return y.tanh().argmax(1)\n").replace("Linear(4, 4)", "Linear(4, 40)")
    rows = migrated(mode=RARE.format("x.mode(0)[1]"), tanh=saturates.format("y"))
    assert [ids(row["findings"]) for row in rows.values()] == [{"tie-order"}, {"tie-order"}]
    assert "forward(" in rows["tanh"]["cause"]


@pytest.mark.outside_ci
def test_a_change_that_the_guessed_inputs_meet_is_accepted_by_trusting_the_target(migrated, tmp_path):
    row = migrated(signs=PEAK.replace("self.conv(x)", "self.conv(x).sign()").format(2))["signs"]
    assert row["outcome"] == "blocked"
    manifest = tmp_path / "out/migrate.toml"
    entry = row["next_step"].rpartition(" set ")[2].removesuffix(".")
    manifest.write_text(manifest.read_text().replace('release = "1.6.0"', entry))
    assert migrated()["signs"]["outcome"] == "safe"


ATTENDS = """
class Model(torch.nn.Module):
    def __init__(self):
        super().__init__()
        self.conv = torch.nn.Conv2d(3, 4, 3)
        self.attention = torch.nn.MultiheadAttention(4, 2)

    def forward(self, x):
        image = self.conv(torch.nn.functional.pad(x, [1, 1, 1, 1], mode="reflect"))
        rows = image.mean(3).permute(2, 0, 1)
        return torch.nn.functional.interpolate(image, scale_factor=2.0).argmax(1), self.attention(rows, rows, rows)[0]
"""


@pytest.mark.outside_ci
def test_the_branches_of_torchs_own_code_block_nothing(migrated):
    assert migrated(attends=ATTENDS)["attends"]["outcome"] in ("safe", "repaired")


def test_a_call_that_no_input_reaches_is_repaired(migrated):
    view = "torch.max_pool2d(x.view(1, 1, 2, -1).permute(0, 3, 1, 2), [1, 1]).view(-1)"
    rows = migrated(divides=RARE.format("y // 2"), views=RARE.format(view))
    assert {name: (row["outcome"], row["cause"]) for name, row in rows.items()} == {
        "divides": ("repaired", "floor-divide"),
        "views": ("repaired", "memory-order-image"),
    }
