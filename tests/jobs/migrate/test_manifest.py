"""Reading and rewriting a manifest that the user types in."""

import tomllib

import pytest
from hypothesis import given
from hypothesis import strategies as st

from bc_suite.findings import BcSuiteError
from bc_suite.jobs.migrate.entry import ModelEntry, PlannedCall
from bc_suite.jobs.migrate.manifest import Manifest
from bc_suite.jobs.migrate.manifest_edit import with_entries

CHOSEN = ModelEntry(release="1.6.0", examples=[PlannedCall(inputs=["float32[2]", {"a b": 0.5}])])
START = 'format = 1\n[models."a.pt"]\neval = true\n\n[models."b.pt"]\n'


@pytest.mark.parametrize(
    ("text", "line", "words"),
    [
        (START + "inputs = [float32[2]]", 6, "not TOML"),
        (START + "release = \u201c1.6\u201d", 6, "not TOML"),
        (START + "grad = true\ninput = []", 7, "unknown key input"),
        (START + "eval = 'yes'", 6, "bool"),
        (START + "release = 1.10", 6, "str"),
        (START + "release = 'latest'", 6, "not a torch release"),
        (START + "release = '1.14'", 6, "no torch 1.14"),
        (START + "rtol = -1", 6, ">= 0"),
        (START + "device = 'gpu'", 6, "cuda"),
        (START + "examples = [\n  { inputs = [] },\n  { input = [] },\n]", 8, "unknown field"),
        (START + '[models."a.pt"]', 6, "twice"),
        (START + "[models.c.pt]", 6, "unknown table c.pt"),
        ("format = 1\n\nrtol = 0.1", 3, "out of place"),
        ('format = 1\nmodels = { "a.pt" = {} }', 2, "out of place"),
        ("# Notes\nformat = 2", 2, "newer"),
        ('[models."a.pt"]', 1, "format = 1"),
    ],
)
def test_a_mistake_is_named_with_its_line(text, line, words, tmp_path):
    (tmp_path / "migrate.toml").write_text(text + "\n")
    with pytest.raises(BcSuiteError, match=rf"migrate\.toml:{line}: .*{words}"):
        Manifest(tmp_path / "migrate.toml")


def test_an_emptied_manifest_starts_afresh(tmp_path):
    path = tmp_path / "migrate.toml"
    path.write_text("\n")
    Manifest(path).save({"a.pt": CHOSEN})
    assert Manifest(path).entries == {"a.pt": CHOSEN}


def test_only_entries_that_the_user_left_alone_are_rewritten(tmp_path):
    path = tmp_path / "migrate.toml"
    Manifest(path).save({"a.pt": CHOSEN, "b.pt": CHOSEN})
    typed = (
        path.read_text()
        .replace('"a.pt"]\n', '"a.pt"]\nrtol=0.1  # Agreed.\n')
        .replace('"b.pt"]\n', '"b.pt"]\n# Ask.\n')
    )
    path.write_text("\ufeff" + typed.replace("\n", "\r\n"))
    manifest = Manifest(path)
    assert list(manifest.edited) == ["a.pt"] and manifest.kept["a.pt"] == {"release", "calls"}
    manifest.save({"a.pt": ModelEntry(), "b.pt": ModelEntry(release="1.8.1"), "c.pt": CHOSEN})
    assert Manifest(path).entries == {
        "a.pt": manifest.edited["a.pt"],
        "b.pt": ModelEntry(release="1.8.1"),
        "c.pt": CHOSEN,
    }
    assert "rtol=0.1  # Agreed.\n" in path.read_text() and "# Ask.\n" in path.read_text()


@given(st.text(), st.text())
def test_any_name_and_input_survive_writing(name, text):
    written = tomllib.loads(with_entries("format = 1\n", {name: ModelEntry(inputs=[text, {text: 1}])}))
    assert written["models"][name]["inputs"] == [text, {text: 1}]


@pytest.mark.parametrize("new", [None, ModelEntry(eval=True)])
@pytest.mark.parametrize("line", range(1, 8))
@pytest.mark.parametrize("comment", ["  # Mine.", "\n# Mine."])
def test_a_comment_anywhere_survives_rewriting(comment, line, new, tmp_path):
    lines = with_entries("format = 1\n", {"a.pt": CHOSEN, "b.pt": CHOSEN}).strip().replace("\n\n", "\n").split("\n")
    lines[line] += comment
    path = tmp_path / "migrate.toml"
    path.write_text("\n".join(lines))
    Manifest(path).save({"a.pt": new} if new else {})
    assert "# Mine." in path.read_text() and Manifest(path).edited == {}
