"""The gradient of clamp for a value on one of its bounds."""

from bc_suite.changes.change import CallChange, Sample, since
from bc_suite.changes.site import Hit, Odds, Site
from bc_suite.script import types
from bc_suite.script.traits import Traits

# torch computes these with clamp.
_HINGED = ("hinge_embedding_loss", "margin_ranking_loss")


def spot(site: Site) -> Hit | None:
    if (
        not site.cares_for_gradients
        or site.result != types.TENSOR
        or not site.traits(0) & (Traits.FLOAT | Traits.ANY_DTYPE)
    ):
        return None
    if site.name in _HINGED:
        return Hit(None, Odds.REMOTE)
    # A bound that is a tensor has a gradient of its own, and an in-place form leaves no input to compare with.
    if site.writes or types.TENSOR in (site.type(1).required, site.type(2).required):
        return Hit(None, Odds.REMOTE)
    return Hit(lambda call: f"H.through_bounds({call[0]}, {call})", Odds.REMOTE)


CHANGE = CallChange(
    id="clamp-gradient",
    effect="gradient",
    operators=since("2.14", "clamp clamp_min clamp_max clip", in_place=True) | since("2.14", " ".join(_HINGED)),
    explanation="the gradient of clamp for a value on a bound is 0, or a half if the bound is a tensor; it used to be"
    " 1.",
    spot=spot,
    example=Sample("torch.clamp(x, 0., 1.)", "H.through_bounds(x, torch.clamp(x, 0., 1.))", "2.13"),
    cases=("break-clamp-gradient",),
    helpers="""
    def through_bounds(x: Tensor, clamped: Tensor) -> Tensor:
      return torch.where(x == clamped, x, clamped) if x.requires_grad else clamped
    """,
)
