"""index_add with slices that are smaller than those that they are added to."""

from bc_suite.changes.change import CallChange, Sample, since
from bc_suite.changes.site import Hit, Odds, Site


def spot(site: Site) -> Hit | None:
    # Before 1.4 the slices had to be as large, too.
    if site.writers[1] < (1, 4):
        return None
    return Hit(lambda call: call.but(3, f"H.whole_slices({call[0]}, {call[1]}, {call[3]})"), Odds.REMOTE)


CHANGE = CallChange(
    id="index-add-broadcast",
    effect="run",
    operators=since("2.1", "index_add", in_place=True),
    explanation="index_add no longer broadcasts each slice of its source.",
    spot=spot,
    example=Sample("torch.index_add(x, 0, y, x)", "torch.index_add(x, 0, y, H.whole_slices(x, 0, x))", "2.0"),
    cases=("break-index-add-broadcast",),
    helpers="""
    def whole_slices(x: Tensor, dim: int, source: Tensor) -> Tensor:
      axis = dim + x.dim() if dim < 0 else dim
      if x.dim() <= 1 or axis >= source.dim():
        return source
      slices = source.movedim(axis, 0)
      for _missing in range(x.dim() - source.dim()):
        slices = slices.unsqueeze(1)
      size = x.size()
      size[axis] = source.size(axis)
      return slices.movedim(0, axis).expand(size)
    """,
)
