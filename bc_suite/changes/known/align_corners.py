"""The argument that grid sampling gained."""

from bc_suite.changes.change import Change, since
from bc_suite.changes.site import Hit, Site


def spot(site: Site) -> Hit | None:
    if site.argument(2 if site.name == "affine_grid_generator" else 4, "align_corners"):
        return None
    return Hit(site.keyword("align_corners", "True"), certain=True)


CHANGE = Change(
    id="align-corners",
    effect="load",
    operators=since("1.3", "grid_sampler grid_sampler_2d grid_sampler_3d affine_grid_generator"),
    explanation="grid_sampler and affine_grid_generator need align_corners, which used to be always true.",
    spot=spot,
    cases=("break-align-corners",),
)
