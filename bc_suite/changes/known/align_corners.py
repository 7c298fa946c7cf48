"""The argument that grid sampling gained."""

from bc_suite.changes.change import CallChange, Sample, since
from bc_suite.changes.site import Hit, Odds, Site


def spot(site: Site) -> Hit | None:
    if site.argument(2 if site.name == "affine_grid_generator" else 4, "align_corners"):
        return None
    return Hit(lambda call: call.but("align_corners", True), Odds.CERTAIN)


CHANGE = CallChange(
    id="align-corners",
    effect="load",
    operators=since("1.3", "grid_sampler grid_sampler_2d grid_sampler_3d affine_grid_generator"),
    explanation="grid_sampler and affine_grid_generator need align_corners, which used to be always true.",
    spot=spot,
    example=Sample("torch.grid_sampler(x, y, 0, 0)", "torch.grid_sampler(x, y, 0, 0, align_corners=True)", "1.0"),
    cases=("break-align-corners",),
)
