"""What dict.update does with a key that is already there."""

from bc_suite.changes.change import CallChange, Sample, since
from bc_suite.changes.site import Hit, Odds, Site
from bc_suite.changes.spelling import Spelling


def _keeping_old_values(call: Spelling) -> Spelling:
    return call.but(1, f"{{_key: torch.get({call[0]}, _key, {call[1]}[_key]) for _key in torch.keys({call[1]})}}")


def spot(site: Site) -> Hit | None:
    return Hit(_keeping_old_values, Odds.POSSIBLE)


CHANGE = CallChange(
    id="dict-update",
    effect="silent",
    operators=since("1.7", "update"),
    explanation="dict.update replaces the value of a key that is already there; it used to keep it.",
    spot=spot,
    example=Sample(
        'old = {"a": x}\nnew = {"a": y}\ntorch.update(old, new)\nold',
        'old = {"a": x}\nnew = {"a": y}\n'
        "torch.update(old, {_key: torch.get(old, _key, new[_key]) for _key in torch.keys(new)})\nold",
        "1.6",
    ),
    cases=("op-update",),
)
