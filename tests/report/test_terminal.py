"""Whatever came from an archive stays text."""

import unicodedata
from xml.etree import ElementTree
from xml.sax.saxutils import escape

import pytest
from hypothesis import given
from hypothesis import strategies as st

from bc_suite.findings import Step
from bc_suite.report import terminal

awkward = st.sampled_from(["\x1b[2J", "\r", "\n", "\x85", "\u2028", "\u202e", "\udc80", "\uffff", "::", "##[", " "])
texts = st.lists(awkward | st.characters(), max_size=8).map("".join)


@given(texts)
def test_any_text_becomes_one_line_that_nothing_obeys(text):
    line = terminal.plain(text)
    assert len(line.splitlines()) <= 1
    assert not [character for character in line if unicodedata.category(character) == "Cc" and character != "\t"]
    assert "\u202e" not in line and "##[" not in line and not line.lstrip().startswith("::")
    assert ElementTree.fromstring(f"<a>[{escape(line)}]</a>").text == f"[{line}]"


def test_ordinary_text_is_left_alone():
    assert terminal.plain([("aten::add ", "bold"), ("θ = '模型' \\n", "")]) == "aten::add θ = '模型' \\n"


@pytest.mark.parametrize(("slow", "logged"), [(False, "Installing\n"), (True, "Installing\n[3/5] Checking\n")])
def test_progress_off_a_terminal_goes_to_stderr(slow, logged, capsys):
    with terminal.progress(slow=slow) as progress:
        progress(Step("Installing"))
        progress(Step("Checking", 2, 5))
    assert capsys.readouterr() == ("", logged)
