"""Archives as data: what is refused, why, and that nothing in one is ever run."""

import gzip
import io
import os
import pickle
import struct
import zipfile

import pytest
from hypothesis import given
from hypothesis import strategies as st

from bc_suite.archive import problems, repickle, write
from bc_suite.archive.craft import Method, craft
from bc_suite.archive.objects import Pairs
from bc_suite.archive.read import Archive
from bc_suite.archive.unpickle import Unpickler
from bc_suite.changes.repair import repair
from bc_suite.findings import BcSuiteError
from bc_suite.golden.corpus import bundled
from bc_suite.jobs.inspect import describe
from bc_suite.script.source import Source
from tests.helpers import as_users_file, check, edited, entries, ids, zipped

GOOD = bundled() / "1.6.0/module-state.pt"
LEGACY = bundled() / "1.2.0/module-attributes.pt"


def flipped_bit():
    data = bytearray(zipped(entries(GOOD)))
    data[data.index(b"data/0") + 7] ^= 1
    return bytes(data)


BAD = {
    "empty": (b"", "empty"),
    "truncated": (GOOD.read_bytes()[:-100], "truncated"),
    "lfs": (b"version https://git-lfs.github.com/spec/v1\noid sha256:0\nsize 1\n", "Git LFS pointer"),
    "html": (b"\n<!DOCTYPE html><html>Not found</html>", "HTML page"),
    "gzip": (gzip.compress(GOOD.read_bytes()), "gzip"),
    "checkpoint-zip": (zipped({"a/data.pkl": pickle.dumps({}, 2), "a/version": b"3\n"}), "torch.save checkpoint"),
    "checkpoint-pickle": (pickle.dumps(0x1950A86A20F9469CFC6C, 2), "torch.save checkpoint"),
    "checkpoint-with-script": (
        zipped({"a/data.pkl": pickle.dumps({"model": GOOD.read_bytes()}, 2), "a/version": b"3\n"}),
        "checkpoint with a TorchScript archive inside it",
    ),
    "pickle-with-script": (pickle.dumps({"model": GOOD.read_bytes()}), "pickle with a TorchScript archive inside it"),
    "package": (
        zipped(
            {f"a/.data/{name}": b"" for name in ("extern_modules", "ts_code/0/data.pkl", "ts_code/0/constants.pkl")}
        ),
        "torch.package file that holds TorchScript",
    ),
    "optimized": (
        craft([Method("return torch.to_dense(ops.prim.ConstantMKLDNNTensor())")]),
        "saved after torch.jit.optimize_for_inference",
    ),
    "failed-save": (zipped({k: v for k, v in entries(GOOD).items() if "/data" in k}), "a failed save"),
    "safetensors": (struct.pack("<Q", 2) + b"{}", "safetensors"),
    "onnx": (b"\x08\x07\x12\x07pytorch", "ONNX"),
    "pt2": (zipped({"a/archive_format": b"pt2", "a/models/model.json": b"{}"}), ".pt2"),
    "flatbuffer": (b"\x20\0\0\0PTMF" + bytes(40), "flatbuffer"),
    "pre-1.0": (b"PYTORCH1" + bytes(60), "pre-1.0"),
    "zip-of-archive": (zipped({"model.pt": b"x"}), "holds model.pt"),
    "crc": (flipped_bit(), "CRC"),
    "short-tensor": (edited(GOOD, "data/0", lambda data: data[:-1]), "needs 16"),
    "short-legacy-tensor": (edited(LEGACY, "tensors/0", lambda data: b""), "needs 4"),
    "bad-pickle": (edited(GOOD, "data.pkl", lambda data: data[:40]), "pickle"),
    "bad-json": (edited(LEGACY, "model.json", lambda data: data[:40]), "model.json"),
}


@pytest.mark.parametrize("name", BAD)
def test_bad_input_is_named_by_every_command(name, cli, tmp_path):
    path = tmp_path / "model.pt"
    path.write_bytes(BAD[name][0])
    for command in (
        ["inspect", path],
        ["diff", GOOD, path],
        ["upgrade", path, "-o", tmp_path / "new.pt"],
        ["record", path],
    ):
        run = cli(*command)
        assert (run.code, run.out) == (2, "")
        assert BAD[name][1] in run.err and str(path) in run.err
    assert os.listdir(tmp_path) == ["model.pt"]


def test_bad_files_do_not_stop_the_others(torch, tmp_path):
    for name, (data, _) in BAD.items():
        (tmp_path / f"{name}.pt").write_bytes(data)
    good = as_users_file("1.6.0/module-state.pt", tmp_path, golden=True, name="good.bin")
    (tmp_path / "notes.txt").write_text("not a model")
    report, results = check(torch, tmp_path)
    assert report.exit_code == 2
    assert results.pop(str(good)).verdict == "pass"
    assert [(result.verdict, len(result.findings)) for result in results.values()] == [("unchecked", 1)] * len(BAD)


def on_code(change):
    return lambda records: {name: change(data) if name.endswith(".py") else data for name, data in records.items()}


REZIPPED = {
    "stray entries such as __MACOSX": lambda records: {"__MACOSX/._model": b"x", **records},
    "stray entries such as .DS_Store": lambda records: {".DS_Store": b"x", **records},
    "top folder is missing": lambda records: {name.partition("/")[2]: data for name, data in records.items()},
    "nested in outer/": lambda records: {f"outer/{name}": data for name, data in records.items()},
    "backslashes": lambda records: {name.replace("/", "\\"): data for name, data in records.items()},
    "byte-order mark": on_code(lambda data: b"\xef\xbb\xbf" + data),
    "CRLF": on_code(lambda data: data.replace(b"\n", b"\r\n")),
}


@pytest.mark.parametrize("cause", REZIPPED)
def test_rezipped_archive_reads_like_a_clean_one_and_is_mended(cause, cli, torch, tmp_path):
    path, mended = tmp_path / "model.pt", tmp_path / "mended.pt"
    path.write_bytes(zipped(REZIPPED[cause](entries(GOOD)), zipfile.ZIP_DEFLATED))
    rezipped, clean = (cli("inspect", archive, "--format", "json").json for archive in (path, GOOD))
    assert [rezipped[key] for key in ("modules", "tensors", "operators")] == [
        clean[key] for key in ("modules", "tensors", "operators")
    ]
    assert cli("diff", path, GOOD).code == 0
    with Archive.open(path) as archive:
        mended.write_bytes(write.to_bytes("model", repair(archive).records))
    _, results = check(torch, path, mended, load_only=True)
    assert results[str(mended)].verdict == "loads"
    if cause == "CRLF":  # torch itself reads these.
        assert results[str(path)].verdict == "loads"
    else:
        assert results[str(path)].verdict == "unchecked"
        assert cause in results[str(path)].findings[0].message


def in_gbk(records):
    """As torch writes a name that isn't UTF-8: flagged as UTF-8 all the same. Each "é" becomes two such bytes."""
    data = zipped(records)
    for name in records:
        data = data.replace(name.encode(), name.encode().replace("é".encode(), "模".encode("gbk")))
    return data


def test_a_top_folder_that_is_not_utf8_is_sound(cli, torch, tmp_path):
    path = tmp_path / "model.pt"
    path.write_bytes(in_gbk({f"é/{name.partition('/')[2]}": data for name, data in entries(GOOD).items()}))
    assert cli("diff", path, GOOD).code == 0
    assert check(torch, path, load_only=True)[0].exit_code == 0


def test_extra_files_survive_a_repair_under_any_name():
    names = ["._x", "d/.DS_Store", "__MACOSX/y", "a\\b", "a/b", "n/data.pkl", "n/constants.pkl", "ü", "é"]
    records = entries(LEGACY)
    root = next(iter(records)).partition("/")[0]
    old = Archive.from_bytes(in_gbk(records | {f"{root}/extra/{name}": name.encode().hex() for name in names}))
    assert old.quirks == []
    data = write.to_bytes("model", repair(old).records)
    new = Archive.from_bytes(data)
    assert sorted(new.container.read(name).decode() for name in new.extra_files) == sorted(
        n.encode().hex() for n in names
    )
    assert new.extra_files == old.extra_files and "extra/模".encode("gbk") in data


@pytest.mark.parametrize("protocol", range(6))
def test_a_pickled_call_is_not_made(protocol, cli, tmp_path):
    class Trap:
        def __reduce__(self):
            return os.mkdir, (str(tmp_path / "called"),)

    path = tmp_path / "model.pt"
    path.write_bytes(edited(GOOD, "data.pkl", lambda _: pickle.dumps(Trap(), protocol)))
    run = cli("inspect", path, "--format", "json")
    assert ids(run.json["findings"], "warning") == {"foreign-pickle"}
    assert not (tmp_path / "called").exists()


def nested(depth):
    return b"\x80\x02" + b"]" * depth + b"a" * (depth - 1) + b"."


@pytest.mark.parametrize(
    ("limit", "value", "ending", "data"),
    [
        ("MAX_ENTRIES", 3, "version", b"3\n"),
        ("MAX_CODE_BYTES", 1000, ".py", b" " * 1001),
        ("MAX_PICKLE_STEPS", 1000, "constants.pkl", b"N" * 1001 + b"."),
        ("MAX_NESTING", problems.MAX_NESTING, "constants.pkl", nested(50_000)),
        ("MAX_NESTING", problems.MAX_NESTING, "constants.pkl", b"(" * 50_000),
    ],
    ids=["entries", "code", "opcodes", "nesting", "marks"],
)
def test_limits(limit, value, ending, data, cli, tmp_path, monkeypatch):
    monkeypatch.setattr(problems, limit, value)
    (tmp_path / "model.pt").write_bytes(edited(GOOD, ending, lambda _: data))
    run = cli("inspect", tmp_path / "model.pt")
    assert run.code == 2 and "over the limit" in run.err


def test_a_pickle_that_expands_past_the_limit_is_refused_unread(cli, tmp_path):
    records = entries(GOOD) | {"model/data.pkl": bytes(problems.MAX_PICKLE_BYTES + 1)}
    (tmp_path / "model.pt").write_bytes(zipped(records, zipfile.ZIP_DEFLATED))
    assert "data.pkl is over the limit" in cli("inspect", tmp_path / "model.pt").err


def test_shared_references_do_not_multiply_the_work():
    value = ["leaf"]
    for _ in range(60):
        value = [value, value]
    archive = Archive.from_bytes(edited(GOOD, "constants.pkl", lambda _: pickle.dumps((value,), 2)))
    assert [leaf for _, leaf in archive.leaves()].count("leaf") == 1


def test_reserved_words_as_names_are_parsed():
    source = Source("code/a.py", 'def f(self):\n  return torch.add(self.lambda, self.in, from=1, x="a.in")\n')
    assert [operator.text for operator in source.operators] == ['torch.add(self.lambda, self.in, from=1, x="a.in")']


plain = st.recursive(
    st.none() | st.booleans() | st.integers(-(2**63), 2**63 - 1) | st.floats(allow_nan=False) | st.text(),
    lambda inner: st.lists(inner) | st.tuples(inner, inner) | st.dictionaries(st.text(), inner),
    max_leaves=15,
)


def as_python(value):
    if isinstance(value, Pairs):
        return {key: as_python(item) for key, item in value.items}
    return type(value)(map(as_python, value)) if isinstance(value, list | tuple) else value


@given(plain, st.sampled_from([2, 4]))
def test_pickles_agree_with_the_standard_library(value, protocol):
    read = Unpickler(pickle.dumps(value, protocol), "test").load()
    assert as_python(read) == value
    assert pickle.loads(repickle.dumps(read)) == value


def mutated(data, edits):
    data = bytearray(data)
    for at, length, replacement in edits:
        start = at % (len(data) + 1)
        data[start : start + length] = replacement
    return bytes(data)


edits = st.lists(st.tuples(st.integers(0, 10**6), st.integers(0, 4), st.binary(max_size=3)), min_size=1, max_size=3)


@pytest.mark.parametrize("path", [GOOD, LEGACY], ids=["data.pkl", "model.json"])
@pytest.mark.parametrize("ending", [None, ".pkl", ".py", ("model.json", "data.pkl")])
@given(edits=edits)
def test_a_mangled_archive_is_read_or_refused_but_never_crashes(path, ending, edits):
    data = edited(path, ending, lambda record: mutated(record, edits)) if ending else mutated(path.read_bytes(), edits)
    try:
        archive = Archive.from_bytes(data)
        archive.verify()
        assert describe(path, archive).container in ("data.pkl", "model.json")
        assert write.to_bytes("model", repair(archive, written_by="1.2").records)
    except BcSuiteError as error:
        assert error.id in ("damaged-archive", "not-torchscript", "limit-exceeded")


@given(st.dictionaries(st.from_regex(r"[a-z]{1,40}", fullmatch=True), st.binary(max_size=200), max_size=6))
def test_written_records_are_aligned(records):
    data = write.to_bytes("root", records)
    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        assert {name.removeprefix("root/"): archive.read(name) for name in archive.namelist()} == records
        for entry in archive.infolist():
            name, extra = struct.unpack_from("<HH", data, entry.header_offset + 26)
            assert (entry.header_offset + 30 + name + extra) % 64 == 0
