"""One output size standing for all dimensions."""

from bc_suite.changes.change import CallChange, Sample, since
from bc_suite.changes.site import Hit, Site, odds
from bc_suite.script import types


def spot(site: Site) -> Hit | None:
    dims = int(site.name[-2])
    lengths = {len(sizes) if isinstance(sizes, tuple) else None for sizes in site.constants(1)}
    if lengths <= {dims} or site.type(1) != types.list_of(types.INT):
        return None
    return Hit(lambda call: call.but(1, f"H.for_each_dim({call[1]}, {dims})"), odds(likely=1 in lengths))


CHANGE = CallChange(
    id="adaptive-pool-size",
    effect="run",
    operators=since("1.2", "adaptive_max_pool2d adaptive_max_pool3d"),
    explanation="adaptive max pooling needs a size for each dimension.",
    spot=spot,
    example=Sample("torch.adaptive_max_pool2d(x, [3])", "torch.adaptive_max_pool2d(x, H.for_each_dim([3], 2))", "1.0"),
    cases=("break-adaptive-pool-size",),
    helpers="""
    def for_each_dim(sizes: List[int], dims: int) -> List[int]:
      return sizes * dims if len(sizes) == 1 else sizes
    """,
)
