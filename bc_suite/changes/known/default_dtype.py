"""The dtype that a constructor gives when none is asked for."""

from bc_suite.changes.change import Change, since
from bc_suite.changes.site import Hit, Site
from bc_suite.script.kinds import FLOAT

_FLOAT32, _FLOAT64, _UINT8 = "6", "7", "0"


def spot(site: Site) -> Hit | None:
    if site.values(None, "dtype") != [None] or site.writes:
        return None
    if site.name == "randint":
        # An explicit None still means float32. Only the default changed.
        return None if site.argument(None, "dtype") else Hit(site.keyword("dtype", _FLOAT32), certain=True)
    if site.name == "randperm":
        return Hit(site.keyword("dtype", _FLOAT32), certain=True)
    kinds = [site.kind(index) for index in range(len(site.node.args))]
    if site.name == "arange":
        return (
            None
            if FLOAT in kinds
            else Hit(site.keyword("dtype", _FLOAT32), certain=all(kind.name == "int" for kind in kinds))
        )
    element = site.kind(0)
    while element.items:
        element = element.item()
    if element.name == "bool" and site.writers[1] < (1, 2):
        return Hit(site.keyword("dtype", _UINT8), certain=True)
    return Hit(site.keyword("dtype", _FLOAT64), certain=True) if element == FLOAT else None


CHANGE = Change(
    id="default-dtype",
    effect="silent",
    operators=since("1.4", "arange")
    | since("1.6", "tensor as_tensor")
    | since("1.9", "randperm")
    | since("1.13", "randint"),
    explanation="with no dtype given, arange of integers, randperm and randint give int64 where they gave "
    "float32, and tensor of floats gives float32 where it gave float64.",
    spot=spot,
    cases=(
        "break-default-dtype-arange",
        "break-default-dtype-tensor",
        "break-default-dtype-bool",
        "break-default-dtype-randperm",
        "break-default-dtype-randint",
    ),
)
