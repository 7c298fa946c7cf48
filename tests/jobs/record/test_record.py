"""`record`, and `check` on a user's own files."""

import json
import tracemalloc

import numpy as np
import pytest

import bc_suite
from bc_suite.files import sha256
from bc_suite.findings import BcSuiteError
from bc_suite.golden import snapshot, store, values
from bc_suite.golden.record import Example, RecordedCall
from bc_suite.inputs.conversion import Inputs
from bc_suite.jobs.record.recorder import Recorder
from bc_suite.known_breaks import KnownBreaks
from bc_suite.readers.requests import Setup
from bc_suite.readers.workers import Worker
from bc_suite.script import types
from generators.cases import ramp, tensor
from tests.helpers import as_users_file, check, crafted, edited, ids, plant

X = [("x", "Tensor")]


def converted(given, annotation, folder=None):
    return Inputs(0, *filter(None, [folder])).convert(given, types.spelled(annotation))


@pytest.mark.parametrize(
    ("given", "annotation", "expected"),
    [
        ("16000", "int", 16000),
        ("2", "float", 2.0),
        ("true", "bool", True),
        ("16000", "str", "16000"),
        ("float32[2]", "str", "float32[2]"),
        ("None", "Optional[Tensor]", None),
        ("cpu", "Device", values.Device("cpu")),
        ("int64[2]=7", "Optional[Tensor]", tensor([7, 7], "int64")),
        ("float32[]=1.5", "Tensor", tensor(1.5)),
        ("[[1, 2]]", "Tensor", tensor([[1, 2]], "int64")),
        ("[2, 3, 4]", "Tuple[float, float, int]", values.Tuple([2.0, 3.0, 4])),
        ('{"1": ["a"]}', "Dict[int, List[str]]", values.Dict([(1, values.List(["a"]))])),
        (
            '{"a": ["7"], "b": "bool[1]=1"}',
            "Dict[str, Union[Tensor, List[str]]]",
            values.Dict([("a", values.List(["7"])), ("b", tensor([True], "bool"))]),
        ),
    ],
)
def test_input_specs(given, annotation, expected):
    assert repr(converted(given, annotation)) == repr(expected)


@pytest.mark.parametrize(
    "given",
    [
        "float33[2]",
        "float32[2",
        "float32[-1]",
        "float32[a]",
        "int8[2]=900",
        "float32[99999,99999]",
        "missing.npy",
        "[[1], [1, 2]]",
    ],
)
def test_bad_input_specs(given):
    with pytest.raises(BcSuiteError):
        converted(given, "Tensor")


def test_input_files(tmp_path):
    np.save(tmp_path / "x.npy", np.arange(3, dtype=">i4"))
    np.savez(tmp_path / "all.npz", a=np.ones(1, "float32"))
    np.save(tmp_path / "objects.npy", np.array([{}]))
    (tmp_path / "nested.json").write_bytes(b'\xef\xbb\xbf[\r\n"x.npy",\r\n"all.npz:a"]\r\n')
    assert converted("nested.json", "List[Tensor]", tmp_path) == values.List([tensor([0, 1, 2], "int32"), tensor([1])])
    assert converted("all.npz", "Dict[str, Tensor]", tmp_path) == values.Dict([("a", tensor([1]))])
    with pytest.raises(BcSuiteError, match="pickled"):
        converted("objects.npy", "Tensor", tmp_path)


def test_file_names_in_any_case_and_keys_of_any_spelling(tmp_path):
    np.savez(tmp_path / "k.npz", **{"input.1": np.ones(1, "float32"), "x:0": np.zeros(1, "float32")})
    np.save(tmp_path / "x.npy", np.ones(1, "float32"))
    (tmp_path / "x.npy").rename(tmp_path / "X.NPY")
    (tmp_path / "X.JSON").write_text('["X.NPY", "k.npz:input.1", "k.npz:x:0"]')
    expected = values.List([tensor([1]), tensor([1]), tensor([0])])
    assert converted("X.JSON", "List[Tensor]", tmp_path) == expected
    assert converted((tmp_path / "X.JSON").read_text(), "List[Tensor]", tmp_path) == expected


def test_no_damage_to_an_npz_goes_unnamed(tmp_path):
    path = tmp_path / "k.npz"
    np.savez_compressed(path, a=np.arange(40, dtype="float32"))
    sound = path.read_bytes()
    for position in range(len(sound)):
        path.write_bytes(sound[:position] + bytes([sound[position] ^ 0x55]) + sound[position + 1 :])
        try:
            assert converted("k.npz:a", "Tensor", tmp_path).values == list(range(40))
        except BcSuiteError as error:
            assert "k.npz" in str(error)


@pytest.mark.parametrize(
    ("given", "cause", "step"),
    [
        ("1x3x224x224", "is text", "float32[1,3,224,224]"),
        ("cat.png", "is text", ".npy"),
        ("int64[2]=0.5", "int64 cannot hold 0.5", "float32[1,512]"),
        ("bool[2]=2", "bool cannot hold 2", "float32[1,512]"),
        ("quint8[2]=256", "quint8[2]=256", "float32[1,512]"),
        ("quint8(0,1)[2]", "scale", "float32[1,512]"),
        ("float32[16384,16384]", "1,024 MiB", "smaller"),
    ],
)
def test_a_refused_input_names_its_cause(given, cause, step):
    with pytest.raises(BcSuiteError) as refused:
        converted(given, "Tensor")
    assert cause in str(refused.value) and step in refused.value.next_step


def test_a_shape_without_a_dtype_warns(cli, tmp_path):
    run = cli("record", crafted(tmp_path / "model.pt", "return x", X), "-i", "[1,3,224,224]", "--python", "none")
    assert "4 values" in run.err and "float32[1,3,224,224]" in run.err


def test_a_seed_gives_the_released_values_in_little_more_memory_than_they_fill():
    inputs, random = Inputs(3), np.random.default_rng(3)
    tracemalloc.start()
    large = inputs.convert("float32[1000,1001]")
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 1.3 * len(large.data)
    assert large.data == random.standard_normal([2, 1001000])[0].astype("float32").tobytes()
    real, imaginary = random.uniform(1, 2, [2, 70000])
    assert inputs.convert("complex128[70000]=1..2").data == (real + 1j * imaginary).tobytes()
    assert inputs.convert("int64[9]").values == random.integers(0, 10, 9).tolist()


def test_quantized_inputs(worker, tmp_path):
    path = crafted(tmp_path / "model.pt", "return torch.dequantize(x)", X)
    examples = [
        Example(calls=[RecordedCall(inputs=[converted(spec, "Tensor")])]) for spec in ("quint8(0.5,3)[2]=7", "qint8[9]")
    ]
    golden = Recorder(worker, worker).record(path, examples).golden
    filled, drawn = (example.calls[0] for example in golden.examples)
    assert filled.first.output.values == [2, 2]
    assert drawn.first.output.values == [integer / 32 for integer in drawn.inputs[0].values]


def test_record_then_check(cli, torch, tmp_path):
    path = crafted(tmp_path / "model.jit", "return torch.mul(torch.neg(x), n)", [*X, ("n", "int")])
    arguments = ["record", path, "--input", "float32[40,50]", "--input", "3", "--examples", "2", "--atol", "0.01"]
    assert cli(*arguments).code == 0
    assert sorted(each.suffix for each in tmp_path.iterdir()) == [".bin", ".ir", ".jit", ".json"]
    assert store.golden_path(path).stat().st_size < 2000
    refused = cli(*arguments)
    assert refused.code == 2 and "--force" in refused.err
    assert check(torch, tmp_path)[0].results[0].compared == ["graph", "outputs"]
    slight, gross = (
        plant(tmp_path, "neg", f"return real() + {error}", f"off{n}") for n, error in enumerate((0.001, 1))
    )
    assert check(torch, path, imports=[slight])[0].exit_code == 0
    assert "2,000 of 2,000 values differ" in check(torch, path, imports=[gross])[0].results[0].findings[0].message
    next(tmp_path.glob("*.bin")).write_bytes(b"")
    assert ids(check(torch, path)[0].results[0].findings) == {"bad-golden"}


def test_the_python_api_records_a_sequence_on_a_stateful_model(tmp_path):
    path = as_users_file("1.6.0/module-state.pt", tmp_path)
    step = bc_suite.Call([np.ones((2, 2), "float32")])
    done = bc_suite.record(
        path, [[step, step, bc_suite.Call(method="peek")], bc_suite.Call(["float32[3]"], raises="size")]
    )
    first, second = store.load(path).examples
    assert done.stateful and [result.output.values[0] for result in first.calls[2].results] == [2, 4, 6]
    assert second.calls[0].results[0].raises == ["size"]
    assert bc_suite.check(path).exit_code == 0


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ([], "takes 1 input, not 0"),
        (["-i", "1", "--method", "other"], "no method 'other'"),
        (["-i", "float32[3]"], "size of tensor"),
    ],
)
def test_a_wrong_input_shows_the_signature(arguments, cause, cli, tmp_path):
    run = cli("record", as_users_file("1.6.0/module-state.pt", tmp_path), *arguments)
    assert run.code == 2 and cause in run.err and "forward(x: Tensor) -> Tensor" in run.err
    assert len(list(tmp_path.iterdir())) == 1


@pytest.mark.parametrize(
    ("noise", "where"),
    [("os.urandom(1)[0] + time.time_ns() % 9973", "fresh load"), ("os.getpid() % 997", "second process")],
)
def test_a_result_that_varies_is_refused(noise, where, torch, tmp_path):
    path = crafted(tmp_path / "model.pt", "return torch.neg(x)", X)
    setup = Setup(imports=(str(plant(tmp_path, "neg", f"return real() + {noise}")),))
    with (
        Worker(torch, setup) as first,
        Worker(torch, setup) as second,
        pytest.raises(BcSuiteError, match=f"varies .* {where}.* values differ"),
    ):
        Recorder(first, second).record(path, [Example(calls=[RecordedCall(inputs=[ramp(2)])])])


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (lambda golden: golden | {"format": 99}, "newer"),
        (lambda golden: golden | {"examples": []}, "records nothing"),
        (lambda golden: golden | {"exmaples": []}, "exmaples"),
        (lambda golden: json.loads(json.dumps(golden).replace("[10]", "[11]")), "10 values"),
        (lambda golden: [], "malformed"),
    ],
)
def test_a_malformed_golden_is_unchecked(change, cause, torch, tmp_path):
    golden = store.golden_path(as_users_file("1.6.0/zeros.pt", tmp_path, golden=True))
    golden.write_text(json.dumps(change(json.loads(golden.read_text()))))
    report, _ = check(torch, tmp_path)
    assert report.exit_code == 2 and cause in report.results[0].findings[0].message


def test_sidecars_and_known_breaks_survive_a_windows_editor(torch, tmp_path):
    path = as_users_file("1.6.0/break-floor-divide.pt", tmp_path, golden=True, name="model.pt")
    breaks = tmp_path / "breaks.toml"
    breaks.write_text('format = 1\n[[break]]\ncases = ["model.pt"]\nfinding = "output-values"\nreason = "Accepted."\n')
    for each in (breaks, store.golden_path(path), store.graph_path(path)):
        each.write_bytes(b"\xef\xbb\xbf" + each.read_bytes().replace(b"\n", b"\r\n"))
    (result,) = check(torch, path)[0].results
    assert (ids(result.findings), ids(result.findings, "warning")) == ({"output-values"}, {"floor-divide"})
    assert check(torch, path, known_breaks=KnownBreaks.load(breaks))[0].results[0].verdict == "known-break"


def test_verdicts_on_users_files(torch, tmp_path):
    as_users_file("1.6.0/zeros.pt", tmp_path, name="unrecorded.pt")
    as_users_file("1.0.1/zeros.pt", tmp_path, golden=True, name="legacy.pt")
    as_users_file("1.6.0/zeros.pt", tmp_path, golden=True, name="orphan.pt").unlink()
    crafted(as_users_file("1.6.0/zeros.pt", tmp_path, golden=True, name="replaced.pt"), "return torch.ones([1])")
    crafted(tmp_path / "removed.pt", "return torch.no_such_operator()")
    _, results = check(torch, tmp_path)
    assert {
        name.rpartition("/")[2]: (r.verdict, ids(r.findings) or ids(r.findings, "warning"))
        for name, r in results.items()
    } == {
        "unrecorded.pt": ("unchecked", {"no-golden"}),
        "legacy.pt": ("fail", {"legacy-container"}),
        "orphan.golden.json": ("fail", {"fixture-orphaned"}),
        "replaced.pt": ("fail", {"fixture-altered"}),
        "removed.pt": ("fail", {"load-error"}),
    }


@pytest.mark.parametrize(
    ("body", "operator", "kernel", "blamed"),
    [
        ("return torch.rand([4])", "uniform_", "return real().add_(1)", True),
        ("return torch.eye(4)", "eye", "return real() + 1", False),
        ("return torch.eye(4)", "eye", "return real() + time.perf_counter_ns() % 99991", False),
    ],
)
def test_a_mismatch_is_put_down_to_the_seed_only_if_it_follows_it(body, operator, kernel, blamed, torch, tmp_path):
    path, planted = crafted(tmp_path / "model.pt", body), plant(tmp_path, operator, kernel)
    bc_suite.record(path, [bc_suite.Call()])
    findings = check(torch, path, imports=[planted])[0].results[0].findings
    assert (ids(findings), ids(findings, "warning")) == ({"output-values"}, {"seed-dependent"} if blamed else set())


def test_a_graph_that_is_not_compared_says_why(torch, tmp_path):
    path = as_users_file("1.6.0/zeros.pt", tmp_path, golden=True)
    snapshot.save(path, snapshot.GraphSnapshot("1.6.0", 0, None, "This release gives no graph."))
    assert "torch 1.6.0 recorded it" in check(torch, path)[0].results[0].findings[0].message
    store.graph_path(path).unlink()
    assert "no snapshot" in check(torch, path)[0].results[0].findings[0].message


def test_a_custom_operator_is_unchecked_until_it_is_registered(torch, tmp_path):
    path = crafted(tmp_path / "model.pt", "return ops.mine.twice(x)", X)
    (tmp_path / "mine.py").write_text(
        "import torch\nlibrary = torch.library.Library('mine', 'DEF')\nlibrary.define('twice(Tensor x) -> Tensor')\n"
    )
    (result,) = check(torch, path)[0].results
    assert (result.verdict, ids(result.findings)) == ("unchecked", {"missing-operator"})
    assert check(torch, path, imports=[tmp_path / "mine.py"], load_only=True)[0].exit_code == 0


def test_a_missing_device_is_unchecked_and_never_recorded(cli, torch, tmp_path):
    path = as_users_file("crafted/ones-fields.pt", tmp_path, golden=True)
    golden = store.load(path)
    path.write_bytes(edited(path, ".py", lambda code: code.replace(b'"cpu"', b'"cuda:7"')))
    golden.sha256 = sha256(path)
    store.save(path, golden)
    golden = store.load(path)
    store.graph_path(path).unlink()
    (result,) = check(torch, path)[0].results
    assert (result.verdict, ids(result.findings)) == ("unchecked", {"missing-device"})
    run = cli("record", path, "--force", "--raises", "CUDA")
    assert run.code == 2 and "--device cpu" in run.err and store.load(path) == golden
