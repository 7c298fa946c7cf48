"""The `[[operator]]` entries of a known-breaks file."""

import pytest

from bc_suite.findings import BcSuiteError
from tests.helpers import ids
from tests.jobs.gate.reports import of, snapshot

OLD = "f() -> int\nf.x(int x) -> int\ng(int a, int b) -> int\nkept() -> int"
NEW = "g(int b, int a) -> int\nkept() -> int"
BOTH = '["aten::f", "aten::f.x"]'


@pytest.fixture
def waived(edit, tmp_path):
    def run(name, more="", finding="operator-removed", new=NEW, **options):
        entry = f'[[operator]]\nname = {name}\nfinding = "{finding}"\nreason = "Meant."\n{more}'
        (tmp_path / "breaks.toml").write_text(f"format = 1\n{entry}")
        return edit(OLD, new, known_breaks=tmp_path / "breaks.toml", **options)

    return run


def test_an_entry_accepts_exactly_the_operators_that_it_lists(waived):
    assert set(of(waived('"aten::f"'), "operator-removed", "error")) == {"aten::f.x"}
    assert set(of(waived(BOTH), "operator-removed", "note")) == {"aten::f", "aten::f.x"}
    assert set(of(waived('["aten::f", "aten::kept"]'), "stale-known-break", "error")) == {"aten::kept"}


@pytest.mark.parametrize("typo", ["aten::f.xx", "atne::f.x"])
def test_an_entry_for_no_operator_fails(typo, waived):
    assert "aten::f.x" in of(waived(f'"{typo}"'), "stale-known-break", "error")[typo].next_step


def test_a_typo_fails_in_a_namespace_that_neither_side_lists(waived):
    assert set(of(waived('"quantized::addd"'), "stale-known-break", "error")) == {"quantized::addd"}


def test_an_entry_outside_the_comparison_is_left_alone(waived, gate, tmp_path):
    assert not of(waived('"quantized::add"'), "stale-known-break")
    assert gate(schemas=snapshot("2.13.0"), known_breaks=tmp_path / "breaks.toml").findings == []


def test_an_entry_expires(waived):
    assert not of(waived(BOTH, "expires = 9999-01-01"), "operator-removed", "error")
    for day in ("2020-01-01", '"2020-01-01"'):
        report = waived(BOTH, f"expires = {day}")
        assert set(of(report, "operator-removed", "error")) == set(of(report, "expired-known-break"))
        assert len(of(report, "expired-known-break")) == 2


@pytest.mark.parametrize(("name", "more"), [('"aten::f*"', ""), ("[]", ""), (BOTH, 'expires = "soon"')])
def test_a_malformed_entry_is_refused(name, more, waived):
    with pytest.raises(BcSuiteError, match=r"breaks\.toml cannot be used.*(name|expires)"):
        waived(name, more)


@pytest.mark.parametrize("forward", [False, True])
def test_an_entry_for_forward_errors_serves_with_and_without_the_flag(forward, waived):
    report = waived('"aten::h"', finding="baseline-cannot-load", new=f"{OLD}\nh() -> int", forward=forward)
    assert report.exit_code == 0


def test_the_printed_entries_accept_the_errors(edit, cli, tmp_path):
    assert ids(edit(OLD, NEW).findings) == {"operator-removed", "argument-moved", "bytecode-broken"}
    command = ["gate", "--all-ops", "--baseline", tmp_path / "old.txt", "--schemas", tmp_path / "new.txt"]
    printed = cli(*command).out.splitlines()
    start = next(at for at, line in enumerate(printed) if line.startswith("# "))
    (tmp_path / "breaks.toml").write_text("\n".join(["format = 1", *printed[start:-1]]))
    accepted = cli(*command, "--known-breaks", tmp_path / "breaks.toml")
    assert accepted.code == 0 and "[[operator]]" not in accepted.out
