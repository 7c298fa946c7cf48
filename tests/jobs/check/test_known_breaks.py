"""A known break excuses one call's frozen result, and nothing else."""

import json
import shlex

import numpy as np
import pytest

from bc_suite import releases
from bc_suite.findings import BcSuiteError
from bc_suite.golden.corpus import bundled
from bc_suite.golden.known import nearest
from bc_suite.known_breaks import PLACEHOLDER, KnownBreaks
from tests.helpers import check, ids, plant
from tests.locate.recording import program

EYE = "crafted/eye-fields.pt"
FLOOR_DIVIDE = "1.6.0/op-floor_divide.pt"


def declare(folder, entry, format=2):
    path = folder / "known-breaks.toml"
    path.write_text(f'format = {format}\n[[break]]\nreason = "A test."\n{entry}\n')
    return path


def only(torch, path, *planted, **options):
    """The verdict and the errors of one archive."""
    (result,) = check(torch, path, imports=planted, **options)[0].results
    return result.verdict, [finding for finding in result.findings if finding.severity == "error"]


def edit_results(folder, archive, change):
    path = folder / "known-breaks.results.json"
    document = json.loads(path.read_text())
    document["archives"][archive] = json.loads(change(json.dumps(document["archives"][archive])))
    path.write_text(json.dumps(document))


@pytest.mark.parametrize(
    ("body", "in_calls"),
    [
        # Only in negative quotients, which the break excuses; and only in a call that it leaves alone.
        ("out - (out < 0).to(out.dtype)", "floor_divide_default"),
        ("out if out.is_floating_point() else out + 1", "1 of 12 calls"),
    ],
)
def test_another_result_fails_and_names_the_call(body, in_calls, torch, tmp_path):
    planted = plant(tmp_path, "floor_divide", f"out = torch.div(*args, rounding_mode='floor'); return {body}")
    verdict, (finding,) = only(torch, bundled() / FLOOR_DIVIDE, planted)
    assert (verdict, finding.id) == ("fail", "output-values")
    assert "not the known result of floor-divide" in finding.message
    assert in_calls in finding.detail and finding.repro


def test_another_error_fails(torch, tmp_path):
    planted = plant(tmp_path, "masked_fill_.Scalar", "raise RuntimeError('an assert failed')")
    verdict, (finding,) = only(torch, bundled() / "1.9.1/break-uint8-mask.pt", planted)
    assert (verdict, finding.id) == ("fail", "error-changed")
    assert "boolean masks" in finding.expected and "forward(float32[2,3], uint8[2,3])" in finding.detail


@pytest.mark.parametrize(
    ("case", "writer", "words", "id"),
    [
        ("break-eig", "1.0.1", "Unknown builtin op", "error-changed"),
        ("mobile-zeros", "1.5.1", "Lite Interpreter version", "bytecode-error"),
        ("break-unreadable-names", "1.2.0", "expected ident", "round-trip-error"),
    ],
)
def test_each_loader_is_held_to_its_error(case, writer, words, id, torch, small_corpus, corpus):
    folder, name = small_corpus(f"<{case}>"), corpus.index.cases[case].fixture_of(writer)
    assert only(torch, folder / name, round_trip=True)[0] == "known-break"
    edit_results(folder, name, lambda text: text.replace(words, "other words"))
    verdict, (finding,) = only(torch, folder / name, round_trip=True)
    assert (verdict, finding.id) == ("fail", id) and words in finding.message


def test_a_refused_container_is_held_to_the_words_of_its_entry(torch, small_corpus):
    folder = small_corpus("<eye>")
    declare(folder, 'container = "model.json"\nfinding = "legacy-container"\nrefusal = "other words"')
    verdict, findings = only(torch, folder / "1.0.1/eye.pt")
    assert (verdict, ids(findings)) == ("fail", {"error-changed"})


def test_a_container_may_be_refused_for_what_its_golden_expects(torch):
    assert only(torch, bundled() / "crafted/zeros-future-format-legacy.pt") == ("known-break", [])


def test_an_entry_excuses_what_it_names_once_that_is_frozen(torch, small_corpus, tmp_path):
    folder = small_corpus("<eye-fields>")
    declare(folder, 'cases = ["eye-fields"]\nreaders = ">=2.0"\nfinding = "output-dtype"')
    widened, halved, also_wrong = (
        plant(tmp_path, "eye", "return real().double()", "a"),
        plant(tmp_path, "eye", "return real().half()", "b"),
        plant(tmp_path, "eye", "return real().double() + 1", "c"),
    )
    golden = (folder / "crafted/eye-fields.golden.json").read_bytes()
    assert ids(only(torch, folder, widened)[1]) == {"known-result-missing"}
    assert ids(only(torch, folder, also_wrong, freeze_results=True)[1]) == {"output-values"}
    assert only(torch, folder, widened, freeze_results=True) == only(torch, folder, widened) == ("known-break", [])
    assert ids(only(torch, folder, halved)[1]) == {"output-dtype"}
    assert ids(only(torch, folder, also_wrong)[1]) == {"output-values"}
    assert ids(only(torch, folder)[1]) == {"stale-known-break"}
    assert (folder / "crafted/eye-fields.golden.json").read_bytes() == golden


def test_a_result_that_varies_is_not_frozen_and_can_be_left_unspecified(torch, small_corpus, tmp_path):
    folder, entry = small_corpus("<eye-fields>"), 'cases = ["eye-fields"]\nfinding = "output-values"'
    varying = plant(tmp_path, "eye", "return real() * (2 + os.getpid() % 1000)")
    declare(folder, entry)
    stored = (folder / "known-breaks.results.json").read_bytes()
    verdict, (finding,) = only(torch, folder, varying, freeze_results=True)
    assert verdict == "fail" and "nothing was frozen" in finding.message
    assert (folder / "known-breaks.results.json").read_bytes() == stored
    declare(folder, f'{entry}\nunspecified = ["forward"]')
    assert only(torch, folder, varying) == ("known-break", [])
    assert only(torch, folder, plant(tmp_path, "eye", "return real().double() * 2", "widened"))[0] == "fail"


def test_a_backward_pass_that_raises_is_held_to_its_error(torch, small_corpus, tmp_path):
    folder = small_corpus("<op-tanh>")
    declare(folder, 'cases = ["op-tanh"]\nfinding = "gradient-values"')
    path = next(folder.glob("*/op-tanh.pt"))
    raising = plant(tmp_path, "tanh_backward", "raise RuntimeError('no derivative')", "a")
    assert only(torch, path, raising, freeze_results=True)[0] == only(torch, path, raising)[0] == "known-break"
    for name, body in ("b", "raise RuntimeError('an assert failed')"), ("c", "return real() + 1"):
        assert ids(only(torch, path, plant(tmp_path, "tanh_backward", body, name))[1]) == {"gradient-values"}


@pytest.mark.parametrize(
    ("reader", "allowed"), [("2.5", ["2.5"]), ("2.7", ["2.5", "2.13"]), ("2.17.0a0", ["2.13"]), ("1.13", ["2.0"])]
)
def test_a_release_with_no_result_of_its_own_must_give_a_neighbours(reader, allowed):
    frozen = {(2, 0): {}, (2, 5): {}, (2, 13): {}}
    assert nearest(frozen, releases.minor(reader)) == list(map(releases.minor, allowed))


def follow_the_advice(cli, run, file, reason="Meant."):
    """Pastes what a failing check printed, and runs its command."""
    lines = run.out.splitlines()
    start = next(number for number, line in enumerate(lines) if line.startswith("# If these breaks"))
    end = next(number for number, line in enumerate(lines) if line.startswith("#   bc-suite"))
    assert file.name in lines[start]
    with file.open("a") as stream:
        stream.write("\n".join(lines[start:end]).replace(PLACEHOLDER, reason))
    return cli(*shlex.split(lines[end])[2:])


def test_a_failing_check_prints_what_would_accept_it(cli, small_corpus, tmp_path):
    folder, planted = small_corpus("<eye-fields> or <ones-fields>"), plant(tmp_path, "eye", "return real() * 2")
    file = folder / "known-breaks.toml"
    run, before = cli("check", folder, "--import", planted), file.read_text()
    refused = follow_the_advice(cli, run, file, PLACEHOLDER)
    assert (run.code, refused.code) == (1, 2) and "is no reason" in refused.err
    file.write_text(before)
    assert follow_the_advice(cli, run, file).code == cli("check", folder, "--import", planted).code == 0

    changed = cli("check", folder, "--import", plant(tmp_path, "eye", "return real() * 3", "b"), "--format", "json")
    assert changed.code == 1 and changed.json["acceptance"]["entries"] == ""
    assert cli(*shlex.split(changed.json["acceptance"]["command"])[1:]).code == 0


@pytest.fixture
def model(torch, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return program(torch, tmp_path, "return torch.tanh(x)", np.linspace(0.1, 2, 2000, dtype="float32"))


def test_a_users_file_is_held_in_the_same_way(cli, model, tmp_path):
    meant, other = plant(tmp_path, "tanh", "return real() + 1", "a"), plant(tmp_path, "tanh", "return real() + 2", "b")
    file = tmp_path / "known-breaks.toml"
    assert follow_the_advice(cli, cli("check", model.name, "--import", meant), file).code == 0
    assert cli("check", model, "--known-breaks", file, "--import", meant).code == 0
    assert cli("check", model, "--known-breaks", file, "--import", other).code == 1


def test_format_1_excuses_any_result_until_one_is_frozen(torch, model, tmp_path):
    meant, other = plant(tmp_path, "tanh", "return real() + 1", "a"), plant(tmp_path, "tanh", "return real() + 2", "b")
    file = declare(tmp_path, f'cases = ["{model.name}"]\nfinding = "output-values"', format=1)

    def verdict(planted, **options):
        return only(torch, model, planted, known_breaks=KnownBreaks.load(file), **options)[0]

    assert verdict(meant) == verdict(other) == verdict(meant, freeze_results=True) == verdict(meant) == "known-break"
    assert verdict(other) == "fail"


def test_a_fork_freezes_beside_its_own_file(torch, tmp_path):
    planted, path = (
        plant(tmp_path, "floor_divide", "return torch.div(*args, rounding_mode='floor') - 1"),
        bundled() / FLOOR_DIVIDE,
    )
    file, before = tmp_path / "fork.toml", (bundled() / "known-breaks.results.json").read_bytes()
    file.write_text("format = 2\n")
    assert only(torch, path, planted, known_breaks=KnownBreaks.load(file), freeze_results=True)[0] == "known-break"
    assert only(torch, path, planted, known_breaks=KnownBreaks.load(file))[0] == "known-break"
    assert only(torch, path, known_breaks=KnownBreaks.load(file))[0] == "fail"
    assert (bundled() / "known-breaks.results.json").read_bytes() == before


@pytest.mark.parametrize(
    ("case", "said"),
    [("op-flor_divide", "Did you mean op-floor_divide?"), ("no-such-case", "has no case"), ("models/eye.pt", None)],
)
def test_a_misspelt_case_is_refused(case, said, cli, tmp_path):
    file = declare(tmp_path, f'cases = ["{case}"]\nfinding = "output-values"', format=1)
    run = cli("check", EYE, "--known-breaks", file)
    assert (run.code, said in run.err) == (2, True) if said else run.code == 0


def test_a_misspelt_file_is_named(cli, model, tmp_path):
    file = declare(tmp_path, f'cases = ["s{model.name}"]\nfinding = "output-values"')
    run = cli("check", model, "--known-breaks", file, "--import", plant(tmp_path, "tanh", "return real() + 1"))
    assert run.code == 1 and f"Is it {model.name}?" in " ".join(run.out.split())


@pytest.mark.parametrize(
    ("text", "cause"), [('{"format": 2}', "newer"), ("<<<<<<<", "malformed"), ('{"format": 1}', "archives")]
)
def test_malformed_results(text, cause, tmp_path):
    (tmp_path / "known-breaks.results.json").write_text(text)
    with pytest.raises(BcSuiteError, match=cause):
        KnownBreaks.load(declare(tmp_path, 'cases = ["a"]\nfinding = "crash"'))


def test_every_frozen_result_has_its_fixture_and_its_entry(corpus):
    declared = KnownBreaks.of(corpus)
    cases = {name: case for case, entry in corpus.index.cases.items() for name in entry.fixtures}
    for name, by_reader in declared.results.archives.items():
        writers = corpus.index.cases[cases[name]].fixtures[name]
        for reader in by_reader:
            assert declared.covering([cases[name], name], None, writers, releases.show(reader)), (name, reader)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("format = 3", "newer"),
        ("[[break]]", "format = 2"),
        ("format = 1\n[[break]\n", "line 2"),
        ('format = 1\n[[break]]\ncases = ["a"]\nfinding = "crash"', "reason"),
        ('format = 1\n[[break]]\nfinding = "crash"\nreason = "r"', "neither"),
        ('format = 1\n[[break]]\ncases = ["a"]\nfinding = "crash"\nreason = "r"\nreaders = "new"', "range"),
        ('format = 1\n[[operator]]\nname = "aten::*"\nfinding = "call-rejected"\nreason = "r"', "name"),
        (f'format = 1\n[[break]]\ncases = ["a"]\nfinding = "crash"\nreason = "{PLACEHOLDER}"', "no reason"),
        ('format = 2\n[[break]]\ncases = ["a"]\nfinding = "crash"\nreason = "TODO: later"', "no reason"),
        ('format = 2\n[[operator]]\nname = "aten::eye"\nfinding = "call-rejected"\nreason = "..."', "no reason"),
    ],
)
def test_a_malformed_known_breaks_file(text, cause, tmp_path):
    (tmp_path / "breaks.toml").write_text(text)
    with pytest.raises(BcSuiteError, match=cause):
        KnownBreaks.load(tmp_path / "breaks.toml")
