"""Tensors with named dimensions."""

from bc_suite.changes.change import Change, since
from bc_suite.changes.site import Hit, Site, Spelling

_NAMED_ONLY = ("rename", "rename_", "refine_names", "align_to", "align_as", "align_tensors")


def spot(site: Site) -> Hit | None:
    if site.name in _NAMED_ONLY:
        return Hit(None, certain=True)
    if site.argument(None, "names") is None:
        return None
    if site.values(None, "names") != [None]:
        return Hit(None, certain=True)
    return Hit(
        site.edit(
            lambda call: Spelling(call.callee, call.arguments, {k: v for k, v in call.keywords.items() if k != "names"})
        ),
        certain=True,
    )


CHANGE = Change(
    id="named-tensors",
    effect="load",
    operators=since("2.13", " ".join(_NAMED_ONLY)) | since("2.13", "zeros ones empty full rand randn"),
    explanation="named tensors are gone, with nothing in their place.",
    spot=spot,
    cases=("break-named-tensors",),
)
