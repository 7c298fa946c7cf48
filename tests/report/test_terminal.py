"""Whatever came from an archive stays text."""

import io
import queue
import sys
import unicodedata
from xml.etree import ElementTree
from xml.sax.saxutils import escape

import pytest
from hypothesis import given
from hypothesis import strategies as st

from bc_suite.findings import Step, during
from bc_suite.report import activity, terminal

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


def test_one_long_step_goes_on_saying_what_it_is(monkeypatch):
    assert activity.LONGEST_SILENCE < 30
    monkeypatch.setattr(activity, "LONGEST_SILENCE", 0.01)
    lines = queue.Queue()

    def comes(start):
        return any(lines.get(timeout=60).startswith(start) for _ in range(1000))

    with activity.as_lines(activity.Activity("bc-suite record net.pt"), lines.put, every_step=False) as progress:
        assert comes("bc-suite record net.pt (0:0")
        progress(Step("Recording net.pt", 1, 4))
        with during(progress, "working out inputs"):
            assert comes("[2/4] Recording net.pt: working out inputs (")
        assert comes("[2/4] Recording net.pt (")


def test_a_terminal_gets_a_bar_with_the_model_and_its_step(monkeypatch):
    class Screen(io.StringIO):
        def isatty(self):
            return True

    screen = Screen()
    monkeypatch.setattr(sys, "stderr", screen)
    monkeypatch.setenv("TERM", "xterm")
    monkeypatch.setenv("COLUMNS", "100")
    with terminal.progress() as progress:
        progress(Step("Recording [red]net.pt", 1, 4))
        progress(Step("working out inputs", stage="begins"))
    assert "1/4" in screen.getvalue() and "Recording [red]net.pt: working out inputs" in screen.getvalue()
