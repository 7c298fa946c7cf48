"""`inspect`."""

import csv
import re
import shlex
import zipfile
from collections import Counter
from itertools import chain

import pytest

from bc_suite import releases
from bc_suite.archive.read import Archive
from bc_suite.golden import store
from bc_suite.golden.corpus import bundled
from bc_suite.jobs.inspect import describe, inspect
from bc_suite.readers.requests import Job
from tests.helpers import ROOT, as_users_file, crafted, ids, saved

STATE = bundled() / "1.6.0/module-state.pt"
X = [("x", "Tensor")]


@pytest.mark.slow
def test_every_fixture_is_described_with_its_true_writers_in_range(corpus):
    # The releases that share an operator's fixture spell the same calls, but not in the same container.
    cases = [entry for entry in corpus.index.cases.values() if entry.group not in ("operators", "paths")]
    for name, written_by in chain.from_iterable(entry.fixtures.items() for entry in cases):
        with Archive.open(corpus.folder / name) as archive:
            inspection, code = (
                describe(corpus.folder / name, archive),
                "".join(source.text for source in archive.sources.values()),
            )
        bounds = f">={inspection.writers.oldest}" + (
            f",<{inspection.writers.newest}.99" if inspection.writers.newest else ""
        )
        # An older release that shares the fixture wrote other debug records, which are among the clues.
        folder = name.partition("/")[0]
        since_its_writer = written_by[written_by.index(folder) :] if folder in written_by else written_by
        assert all(releases.within(writer, bounds) for writer in since_its_writer), name
        spelled = Counter(re.findall(r"(?<![\w.])torch\.(\w+)\(", code))
        assert {
            call.name[6:]: call.count for call in inspection.operators if call.name.startswith("aten::")
        } == spelled, name
        called = next((call.method for call in store.load(corpus.folder / name).calls), "forward")
        assert any(method.startswith(f"{called}(") for method in inspection.modules[0].methods), name


def test_samples_agree_with_torch(samples, worker, tmp_path):
    (tmp_path / "ask.py").write_text(
        "import torch\n"
        "def ask(path):\n"
        "    m = torch.jit.load(path, map_location='cpu')\n"
        "    modules = [name for name, _ in m.named_modules(remove_duplicate=False)]\n"
        "    return modules, sorted(m._c._method_names()), {k: list(v.shape) for k, v in m.named_parameters()}\n"
    )
    with (samples / "SOURCES.tsv").open() as table:
        rows = [row for row in csv.DictReader(table, delimiter="\t") if zipfile.is_zipfile(samples / row["file"])]
    assert len(rows) >= 14
    for row in rows:
        inspection = inspect(samples / row["file"])
        assert inspection.container == ("model.json" if "legacy" in row["file"] else "data.pkl")
        assert row["signature"].partition("(")[0] in [
            method.partition("(")[0] for method in inspection.modules[0].methods
        ]
        if inspection.container == "data.pkl":
            modules, methods, shapes = worker.run(
                Job(str(tmp_path / "ask.py"), "ask", {"path": inspection.archive}), list
            )
            assert sorted(module.path for module in inspection.modules) == sorted(modules)
            assert sorted(method.partition("(")[0] for method in inspection.modules[0].methods) == methods
            assert shapes.items() <= {tensor.name: tensor.shape for tensor in inspection.tensors}.items()


def test_fields_are_decoded_and_custom_operators_listed(cli, tmp_path):
    body = (
        'y = torch.empty([1], dtype=6, layout=1, device=torch.device("cuda:1"), pin_memory=False, memory_format=2)\n'
        "return ops.mine.op(torch.to(y, 7), __torch__.torch.classes.mine.Queue)"
    )
    inspection = cli("inspect", crafted(tmp_path / "weights.bin", body), "--format", "json").json
    assert [call["fields"] for call in inspection["tensor_options"]] == [
        {
            "dtype": "float32",
            "layout": "sparse_coo",
            "device": "cuda:1",
            "pin_memory": "False",
            "memory_format": "channels_last",
        },
        {"dtype": "float64"},
    ]
    assert (inspection["custom_operators"], inspection["custom_classes"]) == (["mine::op"], ["mine.Queue"])
    assert ids(inspection["findings"], "warning") == {"fixed-device"}


def test_an_enum_and_other_attributes_of_today_are_read(worker, tmp_path):
    source = """
        import enum
        class Colour(enum.Enum):
            RED = 1
        class Model(Module):
            def __init__(self):
                super().__init__()
                self.colour, self.root, self.where = Colour.RED, 1j, torch.device("cpu")
                self.sparse, self.nested = torch.eye(2).to_sparse(), {"a": [torch.ones(3, dtype=torch.bfloat16)]}
            def forward(self):
                return self.colour.value, self.root, self.where, self.sparse, self.nested
        """
    inspection = inspect(saved(worker, tmp_path / "rich.pt", source))
    assert inspection.findings == []
    assert ("nested['a'][0]", "bfloat16") in [(tensor.name, tensor.dtype) for tensor in inspection.tensors]


def test_views(cli):
    assert "total   float32[2,2]  cpu" in cli("inspect", STATE, "--tensors").out
    assert re.search(r"aten::add_  1\n  code/__torch__/case.py:\d+", cli("inspect", STATE, "--ops").out)
    assert "def peek(" in cli("inspect", STATE, "--code").out
    assert "labels.json  14 bytes" in cli("inspect", bundled() / "1.6.0/module-extra-files.pt").out
    assert "aten::zeros(size=[10], dtype=6" in cli("inspect", bundled() / "1.0.1/zeros.pt", "--graph").out


@pytest.mark.parametrize("view", [[], ["--code"], ["--ops"]])
def test_escape_sequences_stay_text(view, cli, tmp_path):
    path = crafted(tmp_path / "model.pt", 'return torch.zeros([1], device=torch.device("\x1b[2J\u202e"))')
    out = cli("inspect", path, *view).out
    assert "\\x1b[2J\\u202e" in out


def test_the_releases_that_load_a_fixture_include_its_writers(corpus):
    for name, written_by in chain.from_iterable(entry.fixtures.items() for entry in corpus.index.cases.values()):
        if name.partition("/")[2].startswith(("module-", "net-", "upgrader-")):
            readers = inspect(corpus.folder / name).readers
            bounds = f">={readers.oldest}" + (f",<{readers.newest}.99" if readers.newest else "")
            assert all(releases.within(writer, bounds) for writer in written_by), name


def test_both_ends_of_the_range_of_readers_are_explained(cli, tmp_path):
    path = crafted(tmp_path / "model.pt", "a, b = torch.symeig(torch.nan_to_num(x))\nreturn a", X)
    lines = cli("inspect", path).out.partition("Loads under torch ")[2].split("\n")
    assert lines[0] == "1.8 to 1.13" and "aten::nan_to_num" in lines[1] and "symeig" in lines[2]


@pytest.mark.parametrize(("switched", "mode"), [(0, "eval"), (1, "mixed"), (2, "training")])
def test_the_mode_that_a_module_was_saved_in(switched, mode, worker, tmp_path):
    (tmp_path / "save.py").write_text(
        "import torch\n"
        "def save(path, switched):\n"
        "    model = torch.nn.Sequential(torch.nn.Dropout()).eval()\n"
        "    for module in [model[0], model][:switched]:\n"
        "        module.train()\n"
        "    torch.jit.script(model).save(path)\n"
    )
    path = tmp_path / "model.pt"
    worker.run(Job(str(tmp_path / "save.py"), "save", {"path": str(path), "switched": switched}), type(None))
    assert inspect(path).mode == mode


def test_bytecode_is_listed_with_the_releases_that_accept_it(cli, worker, tmp_path):
    (tmp_path / "save.py").write_text(
        "import torch\n"
        "def save(path):\n"
        "    torch.jit.trace(torch.nn.Flatten(), torch.ones(1, 2, 2))._save_for_lite_interpreter(path)\n"
    )
    worker.run(Job(str(tmp_path / "save.py"), "save", {"path": str(tmp_path / "model.ptl")}), type(None))
    out = cli("inspect", tmp_path / "model.ptl").out
    assert "version 8\n  This version is accepted by torch 1.11 or later.\n  Operators: flatten.using_ints\n" in out


def test_a_folder_gives_a_row_for_each_file(cli, tmp_path):
    (tmp_path / "old").mkdir()
    (tmp_path / "old/legacy.bin").write_bytes((bundled() / "1.0.1/zeros.pt").read_bytes())
    (tmp_path / "state.pt").write_bytes(STATE.read_bytes())
    assert cli("inspect", tmp_path).code == 0
    (tmp_path / "empty.pt").write_bytes(b"")
    (tmp_path / "notes.txt").write_text("not a model")
    run = cli("inspect", tmp_path)
    rows = [re.split(r"\s{2,}", line) for line in run.out.split("\n")[1:4]]
    assert [row[0] for row in rows] == ["empty.pt", "state.pt", "old/legacy.bin"]
    assert (rows[0][1], rows[2][1:3]) == ("not-torchscript", ["1.0", "1.0 to 1.10"])
    assert run.code == 2 and "the file is empty" in run.out and "notes.txt" in run.out
    assert len(cli("inspect", tmp_path, "--format", "json").json["results"]) == 3


def test_the_suggested_record_command_never_defaults_to_todays_torch(cli, tmp_path):
    """Today's torch rounds this file's quotients otherwise than its writer did."""
    path = as_users_file("1.6.0/break-floor-divide.pt", tmp_path)
    report = cli("inspect", path, "--format", "json").json
    assert report["candidates"] == ["1.6.0", "1.7.1"]
    advice = "RELEASE is the torch whose results you trust, such as the one that wrote it: 1.6.0 to 1.7.1."
    assert f"{report['suggestion']}\n  {advice}" in cli("inspect", path).out

    _, *arguments = shlex.split(report["suggestion"])
    pasted = cli(*arguments)
    assert pasted.code == 2 and "'RELEASE' is not a torch release number" in pasted.err
    assert list(tmp_path.iterdir()) == [path]


def test_the_suggested_record_command_runs_once_it_has_a_release(cli, torch, tmp_path):
    path = as_users_file("2.10.0/net-conv.pt", tmp_path)
    inspection = inspect(path)
    assert releases.REFERENCE in inspection.candidates
    _, *arguments = shlex.split(inspection.suggestion.replace("RELEASE", torch.build.release))
    assert cli(*arguments).code == 0
    assert cli("check", path).code == 0


def test_an_upgraded_file_names_no_candidate_that_may_not_load_it(cli):
    out = cli("inspect", ROOT / "tests/contract/stored/8dcc579/models/upgraded.pt").out
    assert "--torch RELEASE\n  RELEASE is the torch whose results you trust.\n" in out
