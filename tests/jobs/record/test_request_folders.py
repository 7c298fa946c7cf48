"""Folders of requests as people have them. No torch is needed to read one."""

import json
import os

import numpy as np
import pytest

from bc_suite.archive.read import Archive
from bc_suite.findings import BcSuiteError
from bc_suite.golden.values import Dict, from_array
from bc_suite.inputs import requests
from bc_suite.inputs.request_folder import RequestFolder
from bc_suite.readers.requests import Job
from tests.helpers import crafted

IDS, MASK = np.array([[5, 6, 7]]), np.array([[1, 1, 0]])
TWO = [("ids", "Tensor"), ("mask", "Tensor")]


@pytest.fixture
def folder(tmp_path):
    (tmp_path / "requests").mkdir()
    return tmp_path / "requests"


def read(folder, parameters=TWO):
    with Archive.open(crafted(folder.parent / "net.pt", "return 1", parameters, "int")) as archive:
        calls = requests.examples(archive, RequestFolder.read(folder))[-1].calls
    return {call.request.name: call for call in calls}


def subfolder(path, **arrays):
    path.mkdir()
    for name, array in arrays.items():
        np.save(path / f"{name}.npy", array)


def served(name, array):
    return {"name": name, "shape": list(array.shape), "datatype": "INT64", "data": array.ravel().tolist()}


def test_every_form_gives_the_same_call(folder, worker, tmp_path):
    np.savez(folder / "named.npz", mask=MASK, ids=IDS)
    np.savez_compressed(folder / "in order.npz", IDS, MASK)
    np.savez(folder / "numbered.npz", INPUT__1=MASK, INPUT__0=IDS)
    (folder / "object.JSON").write_text(json.dumps({"mask": MASK.tolist(), "ids": IDS.tolist()}), "utf-8-sig")
    (folder / "list.json").write_text(json.dumps([IDS.tolist(), MASK.tolist()]))
    (folder / "http.json").write_text(json.dumps({"id": "7", "inputs": [served("mask", MASK), served("ids", IDS)]}))
    subfolder(folder / "by name", ids=IDS, mask=np.asfortranarray(MASK))
    subfolder(folder / "by number", input_1=IDS.astype(">i8"), input_2=MASK)
    (folder / "by name" / "notes.txt").touch()
    script = tmp_path / "save.py"
    script.write_text(
        "import torch\n"
        "def save(folder):\n"
        "    both = torch.tensor([[5, 1], [6, 1], [7, 0]]).t()\n"
        "    torch.save((both[:1], both[1:]), folder + '/views.pt')\n"
        "    torch.save({'mask': both[1:].clone(), 'ids': both[:1].clone()}, folder + '/dict.pth')\n"
        "    torch.save(torch.tensor([1.5, -2], dtype=torch.bfloat16), folder + '/../half.pt')\n"
    )
    worker.ask(Job(str(script), "save", {"folder": str(folder)}))
    calls = read(folder)
    assert len(calls) == 10 and len({call.request.sha256 for call in calls.values()}) == 1
    assert calls["views.pt"].inputs == [from_array(IDS), from_array(MASK)]

    (tmp_path / "halves").mkdir()
    (tmp_path / "half.pt").rename(tmp_path / "halves" / "half.pt")
    (half,) = read(tmp_path / "halves", TWO[:1])["half.pt"].inputs
    assert (half.dtype, half.values) == ("bfloat16", [1.5, -2])


def test_numbers_are_in_order_and_litter_is_no_request(folder):
    for name in ("10", "2", "1-b", "1", os.fsdecode(b"caf\xe9")):
        np.save(folder / f"{name}.npy", IDS)
    for name in (".DS_Store", "._2.npy", "Thumbs.db", "README.md"):
        (folder / name).write_bytes(b"\0")
    subfolder(folder / ".ipynb_checkpoints", ids=IDS)
    assert list(read(folder, TWO[:1])) == ["1.npy", "1-b.npy", "2.npy", "10.npy", "caf\\xe9.npy"]
    assert RequestFolder.read(folder).passed_over == [folder / "README.md"]


@pytest.mark.parametrize(
    ("parameters", "saved", "inputs"),
    [
        (TWO[:1], IDS.tolist(), [from_array(IDS)]),
        (TWO[:1], {"anything": IDS.tolist()}, [from_array(IDS)]),
        ([("batch", "Dict[str, Tensor]")], {"a": IDS.tolist()}, [Dict([("a", from_array(IDS))])]),
        ([("text", "str"), ("rate", "float")], {"text": '"x.npy"', "rate": 2}, ['"x.npy"', 2.0]),
    ],
)
def test_json_is_read_by_the_signature(folder, parameters, saved, inputs):
    (folder / "1.json").write_text(json.dumps(saved))
    assert read(folder, parameters)["1.json"].inputs == inputs


def test_a_number_may_be_an_array(folder):
    subfolder(folder / "1", audio=IDS, rate=np.array(16000))
    assert read(folder, [("audio", "Tensor"), ("rate", "int")])["1"].inputs == [from_array(IDS), 16000]


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("7.npz", "PK cut", "7.npz is damaged"),
        ("7.npy", "", "7.npy is damaged"),
        ("7.pt", "version https://git-lfs", "7.pt is damaged, or is not a zip"),
        ("7.json", '{"ids":\n[1,', "7.json:2: not JSON"),
        ("7.json", '{"ids": [1]}', "7.json has no array for the parameter 'mask'"),
        ("7.json", '{"a": [1], "b": [1]}', "7.json has an array 'a', and no parameter"),
        ("7.json", "[[1], [1], [1]]", "7.json holds 3 inputs"),
        ("7.json", '{"ids": [[1], []], "mask": [1]}', "7.json: a nested list that is not rectangular"),
        ("7.json", json.dumps({"inputs": [served("ids", IDS) | {"shape": [9]}]}), "7.json is not a whole inference"),
        ("7/deeper/ids.json", "[1]", "deeper is a folder within a request's folder"),
    ],
)
def test_a_malformed_request_is_named(folder, name, content, cause):
    np.savez(folder / "1.npz", IDS, MASK)
    (folder / name).parent.mkdir(parents=True, exist_ok=True)
    (folder / name).write_text(content)
    with pytest.raises(BcSuiteError, match=cause):
        read(folder)


def test_files_are_never_bound_by_the_alphabet(folder):
    for name in ("1", "2", "3"):
        subfolder(folder / name, attention=MASK, tokens=IDS)
    with pytest.raises(
        BcSuiteError, match=r"(?s)no parameter has that name.*2 more requests can't be used either: 2, 3"
    ):
        read(folder)


def test_a_folder_without_requests(folder):
    with pytest.raises(BcSuiteError, match=r"holds no request$"):
        read(folder)
    (folder / "cat.jpg").touch()
    with pytest.raises(BcSuiteError, match=r"holds no request, only cat\.jpg"):
        read(folder)
    with pytest.raises(BcSuiteError, match=r"cannot read the folder of requests .*No such file"):
        read(folder / "absent")
