"""A file that is named for the lite interpreter, and has nothing for it."""

from tests.helpers import crafted, ids


def test_it_is_said_to_have_no_bytecode_and_the_step_adds_some(cli, tmp_path):
    import torch

    old = crafted(tmp_path / "old.ptl", "return torch.neg(x)", [("x", "Tensor")])
    assert "bytecode-missing" in cli("inspect", old).out
    (result,) = cli("check", old, "--load-only", "--format", "json").results.values()
    (finding,) = result["findings"]
    assert ids([finding], "warning") == {"bytecode-missing"}

    new = tmp_path / "new.ptl"
    exec(
        finding["next_step"].partition(": ")[2].replace('"NEW.ptl"', "NEW"),
        {"torch": torch, "OLD": old, "NEW": str(new)},
    )
    (result,) = cli("check", new, "--load-only", "--format", "json").results.values()
    assert result["findings"] == []
