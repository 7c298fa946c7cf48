"""The dtype that a constructor gives when none is asked for."""

import ast

from bc_suite.changes.change import CallChange, Sample, since
from bc_suite.changes.site import UNTYPED, Hit, Site, odds
from bc_suite.script import types
from bc_suite.script.constants import VARIABLE
from bc_suite.script.source import called_name

_UINT8, _FLOAT32, _FLOAT64 = 0, 6, 7


def _former_dtype(site: Site) -> int | None:
    """What the call gave without a dtype, if that is not what it gives today."""
    if site.name == "randint":
        # An explicit None still means float32. Only the default changed.
        return None if site.argument(None, "dtype") else _FLOAT32
    if site.name == "randperm":
        return _FLOAT32
    if site.name == "arange":
        return None if types.FLOAT in map(site.type, range(len(site.node.args))) else _FLOAT32
    element = site.type(0).innermost
    if element == types.BOOL and site.writers[1] < (1, 2):
        return _UINT8
    return _FLOAT64 if element == types.FLOAT else None


def _takes_a_tensor(site: Site) -> bool:
    """Until 1.5 a tensor that stood for a number gave a float, unless it had only just been made from one."""
    flow = site.analysis.flow
    for argument in site.node.args:
        origins = [node for node in flow.origins([argument]) if isinstance(node, ast.expr)]
        names = {called_name(node) for node in origins if isinstance(node, ast.Call)}
        if types.TENSOR in map(flow.type_of, origins) and "annotate" in names and "prim::NumToTensor" not in names:
            return True
    return False


def spot(site: Site) -> Hit | None:
    changed = None
    if site.name == "arange" and not _takes_a_tensor(site):
        if site.writers[0] >= (1, 4):
            return None
        changed = "1.4"
    asked = site.constants(None, "dtype")
    if site.writes or site.type(None, "dtype") == types.INT or asked.isdisjoint({None, VARIABLE}):
        return None
    if (dtype := _former_dtype(site)) is None:
        return None if site.type(0).known else UNTYPED
    if asked != {None}:
        chance = odds(likely=None in asked)
        return Hit(lambda call: call.but("dtype", f"H.given_or({call['dtype']}, {dtype})"), chance, since=changed)
    # A number from `.item()` may be a float, of which arange still makes floats.
    certain = types.NUMBER not in map(site.type, range(len(site.node.args)))
    return Hit(lambda call: call.but("dtype", dtype), odds(certain=certain), since=changed)


CHANGE = CallChange(
    id="default-dtype",
    effect="silent",
    operators=since("1.5", "arange")
    | since("1.6", "tensor as_tensor")
    | since("1.9", "randperm")
    | since("1.13", "randint"),
    explanation="with no dtype given, arange of integers, randperm and randint give int64 where they gave "
    "float32, and tensor of floats gives float32 where it gave float64.",
    spot=spot,
    example=Sample("torch.arange(4)", "torch.arange(4, dtype=6)", "1.3"),
    cases=(
        "break-default-dtype-arange",
        "break-default-dtype-tensor",
        "break-default-dtype-bool",
        "break-default-dtype-randperm",
        "break-default-dtype-randint",
    ),
)
