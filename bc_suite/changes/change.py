"""What a known change in torch consists of."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from typing import Literal

from bc_suite.archive.read import Archive
from bc_suite.changes.draft import Draft
from bc_suite.changes.site import Hit, Site

Effect = Literal["load", "run", "silent", "order", "gradient"]


@dataclass(frozen=True)
class Sample:
    """Code or data before and after its repair. It is the change's quick test, and is shown in docs/breaks.md.

    For a change in a call, `before` is the body of a method with the tensors `x` and `y`, as `written_by` saves it.
    For a change in the archive, both are text from its first case: from the code, or from a line `path = value`.
    `after` is None if there is no repair.
    """

    before: str
    after: str | None
    written_by: str | None = None
    in_function: bool = False


@dataclass(frozen=True, kw_only=True, eq=False)
class Change:
    """One way in which torch stopped giving an archive its meaning.

    The `effect` is that the archive fails to `load`; fails when `run`; `silent`ly gives another result; gives the same
    values in another memory `order`; or has another `gradient`. `helpers` is TorchScript that the repair may call as
    `H.name`. `cases` are the corpus's proof.
    """

    id: str
    effect: Effect
    explanation: str
    example: Sample
    cases: tuple[str, ...]
    helpers: str = ""


@dataclass(frozen=True, kw_only=True, eq=False)
class CallChange(Change):
    """A change in what a call means. `operators` maps each call that `spot` is shown to the release that changed it.

    Whether a change that raises nothing applies depends on which release wrote the file. `any_writer` is for one in
    how torch reads a file, where it doesn't.
    """

    operators: Mapping[str, str]
    spot: Callable[[Site], Hit | None]
    any_writer: bool = False


@dataclass(frozen=True)
class Edit:
    """One repair of an archive, made at all its `places` or at none. `apply` is None if there is no repair.

    `since` is for places that broke at a later release than the change's first.
    """

    places: list[str]
    apply: Callable[[Draft], None] | None
    certain: bool = True
    since: str | None = None


@dataclass(frozen=True, kw_only=True, eq=False)
class ArchiveChange(Change):
    """A change in how torch reads an archive's data or declarations. Its edits may change code and data together.

    `spot` is shown the archive as its owner has it. Edits are applied after every call has been repaired.
    """

    since: str
    spot: Callable[[Archive], Iterable[Edit]]


def since(release: str, names: str, *, in_place: bool = False) -> dict[str, str]:
    """`operators` for names that changed together; with `in_place`, their `name_` forms too."""
    suffixes = ("", "_") if in_place else ("",)
    return {name + suffix: release for name in names.split() for suffix in suffixes}
