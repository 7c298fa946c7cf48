"""One output size standing for all dimensions."""

from bc_suite.changes.change import Change, since
from bc_suite.changes.site import Hit, Site


def spot(site: Site) -> Hit | None:
    given, wanted = site.values(1, "output_size"), int(site.name[-2])
    if all(isinstance(sizes, list) and len(sizes) == wanted for sizes in given):
        return None
    return Hit(site.edit(lambda call: call.but(1, f"H.for_each_dim({call[1]}, {wanted})")))


CHANGE = Change(
    id="adaptive-pool-size",
    effect="run",
    operators=since("1.2", "adaptive_max_pool2d adaptive_max_pool3d"),
    explanation="adaptive max pooling needs a size for each dimension.",
    spot=spot,
    cases=("break-adaptive-pool-size",),
    helpers="""
    def for_each_dim(sizes: List[int], dims: int) -> List[int]:
      return sizes * dims if len(sizes) == 1 else sizes
    """,
)
