"""Tensors with named dimensions."""

from bc_suite.changes.change import CallChange, Sample, since
from bc_suite.changes.site import Hit, Odds, Site

_NAMED_ONLY = ("rename", "rename_", "refine_names", "align_to", "align_as", "align_tensors")


def spot(site: Site) -> Hit | None:
    if site.name in _NAMED_ONLY or site.constants(None, "names") != {None}:
        return Hit(None, Odds.CERTAIN)
    return Hit(lambda call: call.without("names"), Odds.CERTAIN) if site.argument(None, "names") else None


CHANGE = CallChange(
    id="named-tensors",
    effect="load",
    operators=since("2.13", " ".join(_NAMED_ONLY)) | since("2.13", "zeros ones empty full rand randn"),
    explanation="named tensors are gone, with nothing in their place.",
    spot=spot,
    example=Sample("torch.zeros([2], names=None)", "torch.zeros([2])", "1.12"),
    cases=("break-named-tensors",),
)
