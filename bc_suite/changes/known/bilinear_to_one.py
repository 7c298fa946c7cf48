"""Interpolating a dimension down to one element."""

from bc_suite.changes.change import CallChange, Sample, since
from bc_suite.changes.site import Hit, Site, odds
from bc_suite.changes.spelling import Spelling


def spot(site: Site) -> Hit | None:
    def from_the_start(call: Spelling) -> Spelling:
        cubic = site.name == "upsample_bicubic2d"
        scales = call[3] if site.type(3).required.name == "List" else "None"
        sizes, aligned = call.get(1, "output_size", ""), call.get(2, "align_corners", "")
        return call.but(0, f"H.start_only({call[0]}, {sizes}, {scales}, {aligned}, {cubic})")

    if site.writes or site.constants(2, "align_corners") == {True}:
        return None
    sizes = site.constants(1, "output_size")
    if all(isinstance(each, tuple) and 1 not in each for each in sizes):
        return None
    to_one = [each for each in sizes if isinstance(each, tuple) and 1 in each]
    return Hit(from_the_start, odds(likely=bool(to_one)))


CHANGE = CallChange(
    id="bilinear-to-one",
    effect="silent",
    operators=since("1.10", "upsample_linear1d upsample_bilinear2d upsample_bicubic2d upsample_trilinear3d"),
    explanation="without align_corners, resizing a dimension to one element samples its middle; it used to sample its"
    " start.",
    spot=spot,
    example=Sample(
        "torch.upsample_bilinear2d(x, [1, 1], False)",
        "torch.upsample_bilinear2d(H.start_only(x, [1, 1], None, False, False), [1, 1], False)",
        "1.8",
    ),
    cases=(),
    helpers="""
    def start_only(x: Tensor, sizes: Optional[List[int]], scales: Optional[List[float]], align_corners: bool,
                   cubic: bool) -> Tensor:
      for dim in range(2, x.dim()):
        wanted = 0
        if sizes is not None:
          wanted = sizes[dim - 2]
        elif scales is not None:
          wanted = int(x.size(dim) * scales[dim - 2])
        if wanted == 1 and x.size(dim) > 1 and not align_corners:
          start = x.narrow(dim, 0, 1)
          if cubic:
            start = start * 1.09375 - x.narrow(dim, 1, 1) * 0.09375
          x = start.expand_as(x)
      return x
    """,
)
