"""A golden on disk: what is stored comes back, and what was damaged is refused."""

import json
import shutil

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from bc_suite.findings import BcSuiteError
from bc_suite.golden import store
from bc_suite.golden.values import INLINE_ELEMENTS, Tensor, from_array
from tests.helpers import ROOT

MODELS = ROOT / "tests/contract/stored/56835d3/models"


@pytest.fixture
def archive(tmp_path):
    """Its golden has a side file."""
    for path in MODELS.glob("drifted.*"):
        shutil.copy(path, tmp_path)
    return tmp_path / "drifted.pt"


dtypes = st.sampled_from(["bool", "uint8", "int64", "float16", "float32", "float64", "complex64"])


@given(arrays(dtypes, st.sampled_from([(), (0,), (2, 3), (INLINE_ELEMENTS,), (INLINE_ELEMENTS + 1,)])))
def test_every_element_comes_back_exactly(archive, array):
    golden = store.load(MODELS / "drifted.pt")
    golden.calls[0].inputs = [from_array(array)]
    store.save(archive, golden)
    (tensor,) = store.load(archive).calls[0].inputs
    np.testing.assert_array_equal(tensor.array().reshape(tensor.shape), array, strict=True)
    assert len(list(archive.parent.glob("*.bin"))) == 1


def test_more_values_than_are_spelled_out_go_to_the_side_file(archive):
    numbers = list(range(INLINE_ELEMENTS + 1))
    golden = store.load(archive)
    golden.calls[0].inputs = [Tensor("int64", [len(numbers)], values=numbers)]
    store.save(archive, golden)
    assert store.load(archive).calls[0].inputs[0].array().tolist() == numbers


def test_an_input_without_values_is_refused(archive):
    path = store.golden_path(archive)
    golden = json.loads(path.read_text())
    golden["examples"][0]["calls"][0]["inputs"] = [{"type": "tensor", "dtype": "int64", "shape": [3]}]
    path.write_text(json.dumps(golden))
    with pytest.raises(BcSuiteError, match=r"an input of forward, int64\[3\], has no values"):
        store.load(archive)


@pytest.mark.parametrize("cause", ["is missing", "has been altered"])
def test_a_damaged_side_file_is_refused(cause, archive):
    (side_file,) = archive.parent.glob("*.bin")
    if cause == "is missing":
        side_file.unlink()
    else:
        side_file.write_bytes(side_file.read_bytes()[::-1])
    with pytest.raises(BcSuiteError, match=cause):
        store.load(archive)


@pytest.mark.parametrize(("edit", "cause"), [({"format": 99}, "newer than"), ({"examples": []}, "records nothing")])
def test_a_golden_that_could_not_be_held_to_is_refused(edit, cause, archive):
    path = store.golden_path(archive)
    path.write_text(json.dumps(json.loads(path.read_text()) | edit))
    with pytest.raises(BcSuiteError, match=cause) as raised:
        store.load(archive)
    assert raised.value.id == "bad-golden"


def test_a_golden_of_seeds_and_digests_is_packed_and_refused_if_damaged(corpus, tmp_path):
    golden = store.load(corpus.folder / "2.13.0/op-abs-paths.pt")
    archive = tmp_path / "model.pt"
    store.save(archive, golden)
    path = store.golden_path(archive)
    assert store.load(archive) == golden and "drawn" not in path.read_text()
    envelope = json.loads(path.read_text())
    for packed in (envelope["packed"][:400], envelope["packed"][400:]):
        path.write_text(json.dumps(envelope | {"packed": packed}))
        with pytest.raises(BcSuiteError, match="unpack"):
            store.load(archive)
