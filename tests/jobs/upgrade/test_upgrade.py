"""`upgrade`, and the diagnosis that shares its modules."""

import os
import re
import signal
import subprocess
import sys
import time

import pytest

from bc_suite import releases
from bc_suite.archive import write
from bc_suite.archive.read import Archive
from bc_suite.changes import known
from bc_suite.changes.repair import repair
from bc_suite.golden import store
from bc_suite.golden.record import Example, RecordedCall
from bc_suite.jobs.inspect import inspect
from bc_suite.known_breaks import KnownBreaks
from bc_suite.readers.replay import replay
from generators.cases import ramp, tensor
from tests.helpers import as_users_file, check, crafted, edited, entries, ids, saved, zipped
from tests.upgrading import UNREPAIRABLE, still_differing

FLOOR = "1.6.0/break-floor-divide.pt"


@pytest.mark.slow
def test_every_fixture_upgraded_gives_its_writers_results(torch, corpus):
    assert still_differing(torch, corpus) == {}


@pytest.mark.parametrize("change", known.changes(), ids=lambda change: change.id)
def test_each_change_is_spotted_in_its_own_case_and_repaired_once(change, corpus):
    for case in change.cases:
        entry = next(each for each in KnownBreaks.of(corpus).breaks if each.id == change.id and case in each.cases)
        fixtures = corpus.index.cases[case].fixtures.items()
        name, writers = next(each for each in fixtures if releases.within(each[1][0], entry.writers))
        with Archive.open(corpus.folder / name) as archive:
            first = repair(archive, meaning=writers[0], gradients=change.effect == "gradient")
            again = repair(Archive.from_bytes(write.to_bytes("model", first.records)))
        assert change.id in {finding.id for finding in (first.left if change.id in UNREPAIRABLE else first.repairs)}
        assert (again.repairs, again.after) == ([], {})


def test_a_change_in_the_data_is_named_and_repaired_once(cli, tmp_path):
    old = as_users_file("1.4.0/break-channel-scales.pt", tmp_path)
    assert "error [channel-scales]\n    weight" in cli("inspect", old).out
    with Archive.open(upgraded(old)[0]) as new:
        assert repair(new).repairs == []


def test_a_verified_upgrade(cli, torch, tmp_path):
    old, new, newer = as_users_file(FLOOR, tmp_path, golden=True), tmp_path / "new.pt", tmp_path / "newer.pt"
    before = old.read_bytes()
    run = cli("upgrade", old, "-o", new)
    assert run.code == 0 and "It matches the golden" in run.out and ".debug_pkl" in run.out
    (result,) = check(torch, new)[0].results
    assert (result.verdict, result.findings, result.compared) == ("pass", [], ["graph", "outputs"])
    assert not any(name.endswith(".debug_pkl") for name in entries(new))
    assert cli("upgrade", new, "-o", newer).code == 0 and newer.read_bytes() == new.read_bytes()
    for target, flags in ((new, []), (old, ["--force"]), (old.with_suffix(""), ["--force"])):
        assert cli("upgrade", old, "-o", target, *flags).code == 2
    assert old.read_bytes() == before


def test_nothing_is_written_unless_the_golden_matches(cli, tmp_path):
    old = as_users_file(FLOOR, tmp_path, golden=True)
    (tmp_path / "new.pt").write_text("keep me")
    files = sorted(os.listdir(tmp_path))
    run = cli("upgrade", old, "-o", tmp_path / "new.pt", "--written-by", "1.13", "--force")
    assert run.code == 1 and "Nothing was written" in run.out
    assert sorted(os.listdir(tmp_path)) == files and (tmp_path / "new.pt").read_text() == "keep me"


def test_it_never_guesses_the_writer(cli, corpus, tmp_path):
    old = as_users_file(corpus.index.cases["break-floor-divide"].fixture_of("1.12.1"), tmp_path)
    run = cli("upgrade", old, "-o", tmp_path / "new.pt")
    assert run.code == 2 and "--written-by" in run.err and "floor_divide" in run.err
    assert ids(inspect(old).findings, "warning") == {"floor-divide"}
    assert 'rounding_mode="trunc"' in cli("upgrade", old, "--dry-run", "--written-by", "1.12").out
    assert "None is needed" in cli("upgrade", old, "--dry-run", "--written-by", "1.13").out
    assert os.listdir(tmp_path) == [old.name]


def test_what_cannot_be_repaired_is_named_with_its_place(cli, tmp_path):
    old = as_users_file("1.3.1/break-tie-order-argmax.pt", tmp_path)
    run = cli("upgrade", old, "-o", tmp_path / "new.pt")
    assert run.code == 1 and "[tie-order]" in run.out and "case.py:" in run.out and "unverified" in run.out


def test_every_change_is_listed_at_once(torch, tmp_path):
    body = "a = torch.rfft(x, 1)\nb, c = torch.symeig(x)\nreturn torch.stft(torch.masked_fill(x, x, 0), 4)"
    path = crafted(tmp_path / "model.pt", body, [("x", "Tensor")], container="model.json")
    path.write_bytes(zipped({name.replace("crafted/", "model/", 1): data for name, data in entries(path).items()}))
    for findings in (inspect(path).findings, check(torch, path)[0].results[0].findings):
        assert ids(findings) >= {"legacy-container", "old-fft", "symeig", "stft-return-complex"}
        assert ids(findings, "warning") == {"uint8-mask"}
        assert next(finding.place for finding in findings if finding.id == "symeig").startswith("code/crafted.py:5 ")


def upgraded(path, **options):
    with Archive.open(path) as archive:
        repaired = repair(archive, **options)
        path.with_name("new.pt").write_bytes(write.to_bytes("model", repaired.records))
    return path.with_name("new.pt"), repaired


def output(worker, path, *inputs):
    seen = replay(worker, path, [Example(calls=[RecordedCall(inputs=list(inputs))])])
    assert seen.load_error is None and seen.first.error is None
    return seen.first.output


@pytest.mark.parametrize("name", ["my-model", "2fast", "class", "modèle 1", ""])
def test_a_legacy_module_of_any_name(name, worker, tmp_path):
    path = as_users_file("1.0.1/net-conv.pt", tmp_path, golden=True)
    (call,) = store.load(path).examples[0].calls
    path.write_bytes(
        edited(path, "model.json", lambda text: text.replace(b'"name":"model"', f'"name":"{name}"'.encode()))
    )
    assert output(worker, upgraded(path)[0], *call.inputs).values == pytest.approx(
        call.results[0].output.values, abs=1e-5
    )


def test_weights_only_files_weights_and_extra_files_survive(worker, tmp_path):
    path = as_users_file("1.1.0/net-conv.pt", tmp_path)
    records = {name: data for name, data in entries(path).items() if "/code/" not in name} | {
        "model/extra/a.txt": b"kept"
    }
    records["model/model.json"] = re.sub(rb'"torchscriptArena":\{[^}]*\},', b"", records["model/model.json"])
    path.write_bytes(zipped(records))
    new, _ = upgraded(path)
    assert replay(worker, new, []).graph == "(no methods)\n"
    assert sorted(data for name, data in entries(new).items() if "/data/" in name) == sorted(
        data for name, data in records.items() if "/tensors/" in name
    )
    assert entries(new)["model/extra/a.txt"] == b"kept"


def test_stale_bytecode_is_dropped(tmp_path):
    path = as_users_file(FLOOR, tmp_path)
    path.write_bytes(zipped(entries(path) | {"model/bytecode.pkl": b"\x80\x02K\x04\x85."}))
    new, repaired = upgraded(path)
    assert "bytecode.pkl" in repaired.dropped and "model/bytecode.pkl" not in entries(new)


def test_moving_to_the_cpu_leaves_other_strings_alone(worker, tmp_path):
    source = """
        class Model(Module):
            def __init__(self):
                super().__init__()
                self.label, self.where, self.device = "cuda:3", "cuda:3", torch.device("cuda:3")
            def forward(self, x, index: int):
                moved = x.to(self.where).to("cuda:1").to(self.device).to("cuda:{}".format(index)).cuda()
                return moved, self.label, self.where
        """
    new, _ = upgraded(saved(worker, tmp_path / "gpu.pt", source), to_cpu=True)
    assert output(worker, new, ramp(2), 2).items == [ramp(2), "cuda:3", "cpu"]
    assert inspect(new).findings == []


def test_a_receiver_need_not_be_called_self(worker, cli, tmp_path):
    source = """
        class Model(Module):
            def __init__(self):
                super().__init__()
                self.where = "cuda:3"
            def forward(self, x):
                return x.to(self.where)
        """
    usual = saved(worker, tmp_path / "usual.pt", source)
    odd = saved(worker, tmp_path / "odd.pt", source.replace("self", "this"))
    assert cli("diff", usual, odd).code == 0
    assert "def forward(x: Tensor) -> Tensor" in cli("inspect", odd).out
    assert output(worker, upgraded(odd, to_cpu=True)[0], ramp(2)) == ramp(2)


def test_nested_repairs_evaluate_each_argument_once(worker, tmp_path):
    path = crafted(
        tmp_path / "model.pt",
        "return torch.mul(torch.add_(x, 1.5), torch.sum(torch.gt(x, 0)))",
        [("x", "Tensor")],
        container="model.json",
    )
    assert output(worker, upgraded(path, written_by="1.0")[0], tensor([1, -3], "int64")) == tensor([2, -2], "int64")


def test_a_killed_upgrade_leaves_nothing_under_the_final_name(tmp_path):
    old = as_users_file("1.0.1/zeros.pt", tmp_path)
    (tmp_path / "stall.py").write_text("import time\ntime.sleep(600)\n")
    command = [
        sys.executable,
        "-m",
        "bc_suite",
        "upgrade",
        old,
        "-o",
        tmp_path / "new.pt",
        "--import",
        tmp_path / "stall.py",
    ]
    with subprocess.Popen(command, env=os.environ | {"TMPDIR": str(tmp_path)}) as process:
        while process.poll() is None and not list(tmp_path.glob(".new.pt.*")):
            time.sleep(0.02)
        process.send_signal(signal.SIGKILL)
    assert process.returncode == -signal.SIGKILL and not (tmp_path / "new.pt").exists()


def test_a_file_with_cuda_weights_is_not_said_to_load(cli, torch, tmp_path):
    if torch.build.accelerator:
        pytest.skip("this machine has a GPU")
    path = as_users_file("1.6.0/module-state.pt", tmp_path)
    path.write_bytes(edited(path, "data.pkl", lambda data: data.replace(b"\3\0\0\0cpu", b"\6\0\0\0cuda:0")))
    assert ids(inspect(path).findings, "warning") == {"fixed-device"}
    out = cli("upgrade", path, "-o", tmp_path / "new.pt").out
    assert "[fixed-device]" in out and "map_location" in out and "It loads" not in out
    assert "It loads" in cli("upgrade", path, "-o", tmp_path / "cpu.pt", "--device", "cpu").out


def test_without_a_golden_it_writes_its_file_and_exits_2(cli, tmp_path):
    path = crafted(tmp_path / "m.pt", "return torch.neg(x)", [("x", "Tensor")])
    run = cli("upgrade", path, "-o", tmp_path / "new.pt")
    assert run.code == 2 and "None is needed" not in run.out and "[no-golden]" in run.out
    assert (tmp_path / "new.pt").read_bytes() == path.read_bytes()
    run = cli("upgrade", path, "-o", tmp_path / "loads.pt", "--load-only", "--format", "json")
    assert (run.code, run.json["verdict"], run.json["verified"]) == (0, "loads", False)
