"""The `.ir` file."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from bc_suite.findings import BcSuiteError
from bc_suite.golden import snapshot
from bc_suite.golden.snapshot import GraphSnapshot

GRAPH = """\
forward(self, %0: bool):
  %1: int = prim::If(%0)
    block():
      prim::If(%0)
        block():
          yield
      yield 1
    block():
      yield 2
  return %1
reset(self):
  return None
"""
HEADER = "# bc-suite graph 1: torch 2.13.0, operator version 10; * marks a default\n"


def loaded(folder, text):
    (folder / "net.ir").write_bytes(text.encode())
    return snapshot.load(folder / "net.pt")


@pytest.mark.parametrize(("graph", "remark"), [(GRAPH, ""), (GRAPH, "Lifted.\n\nTwice."), (None, "It can't load.")])
def test_what_is_saved_is_loaded(graph, remark, tmp_path):
    saved = GraphSnapshot("2.17.0a0+git1234", 10, graph, remark)
    snapshot.save(tmp_path / "net.pt", saved)
    assert snapshot.load(tmp_path / "net.pt") == saved


@given(st.data(), st.sampled_from(["\n", "\r\n", " \n\n"]))
def test_an_editors_whitespace_changes_nothing(tmp_path, data, line_end):
    lines = [data.draw(st.text(" \t", max_size=5)) + line.strip() for line in (HEADER + GRAPH).splitlines()]
    assert loaded(tmp_path, line_end.join(lines)).graph == GRAPH


def test_an_emptied_snapshot_is_not_one_without_a_graph(tmp_path):
    assert loaded(tmp_path, HEADER).graph == "(empty)\n"


@pytest.mark.parametrize(
    ("text", "cause"),
    [("", "lacks its first line"), (GRAPH, "lacks its first line"), (HEADER.replace("graph 1", "graph 2"), "newer")],
)
def test_a_snapshot_that_cannot_be_trusted_is_refused(text, cause, tmp_path):
    with pytest.raises(BcSuiteError, match=cause) as raised:
        loaded(tmp_path, text)
    assert raised.value.id == "bad-golden"
