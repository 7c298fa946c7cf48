"""The order in which a dict gives its keys."""

import ast

from bc_suite.changes.change import CallChange, Sample, since
from bc_suite.changes.site import UNTYPED, Hit, Site, odds
from bc_suite.changes.spelling import Spelling
from bc_suite.script import types
from bc_suite.script.constants import literal


def _is_spelled_out_of_order(site: Site) -> bool:
    for origin in site.analysis.flow.origins(site.node.args):
        if isinstance(origin, ast.Dict):
            keys = [key for key in map(literal, origin.keys) if isinstance(key, str)]
            if keys != sorted(keys):
                return True
    return False


def spot(site: Site) -> Hit | None:
    def in_sorted_order(call: Spelling) -> str:
        keys = f"torch.sorted(torch.keys({call[0]}))"
        if site.name == "popitem":
            return f"({keys}[0], torch.pop({call[0]}, {keys}[0]))"
        item = {"values": f"{call[0]}[_key]", "items": f"(_key, {call[0]}[_key])"}.get(site.name)
        return f"[{item} for _key in {keys}]" if item else keys

    held = site.type(0)
    if not held.known:
        return UNTYPED
    # Before 1.2 the order was that of the hashes.
    if held.name != "Dict" or held.items[0] not in (types.STR, types.INT, types.FLOAT) or site.writers[1] < (1, 2):
        return None
    return Hit(in_sorted_order, odds(likely=_is_spelled_out_of_order(site)))


CHANGE = CallChange(
    id="dict-order",
    effect="silent",
    operators=since("1.6", "keys values items popitem"),
    explanation="a dict keeps the order of insertion, where keys, values, items and popitem used to go by the "
    "sorted keys.",
    spot=spot,
    example=Sample(
        'table = {"b": x, "a": y}\ntorch.values(table)',
        'table = {"b": x, "a": y}\n[table[_key] for _key in torch.sorted(torch.keys(table))]',
        "1.4",
    ),
    cases=("op-items", "op-keys", "op-popitem", "op-values"),
)
