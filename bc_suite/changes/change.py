"""What a known change in torch consists of."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Literal

from bc_suite.changes.site import Hit, Site


@dataclass(frozen=True, kw_only=True)
class Change:
    """`operators` maps each call that `spot` is shown to the first release with the new behaviour.

    effect: the call fails to `load`; fails when `run`; gives another result, `silent`ly; or gives the same values in
    another memory `order`. Only the last two depend on which release wrote the file, since no later one can write
    what fails. `helpers` is TorchScript that repairs may call as `H.name`. `cases` are the corpus's proof.
    """

    id: str
    effect: Literal["load", "run", "silent", "order"]
    operators: Mapping[str, str]
    explanation: str
    spot: Callable[[Site], Hit | None]
    cases: tuple[str, ...]
    helpers: str = ""
    # For a change in how torch reads a file, which is the same whoever wrote it.
    any_writer: bool = False


def since(release: str, names: str, *, in_place: bool = False) -> dict[str, str]:
    """`operators` for names that changed together; with `in_place`, their `name_` forms too."""
    return {name + suffix: release for name in names.split() for suffix in ("", "_")[: 1 + in_place]}
