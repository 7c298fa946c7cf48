"""Sampling the nearest voxel from halfway between two."""

from bc_suite.changes.change import CallChange, Sample, since
from bc_suite.changes.site import Hit, Odds, Site
from bc_suite.changes.spelling import Spelling
from bc_suite.script.constants import VARIABLE

_NEAREST = 1


def _moving_the_grid(call: Spelling) -> Spelling:
    align_corners = call.get(4, "align_corners", "True")
    return call.but(1, f"H.off_the_halves({call[0]}, {call[1]}, {call[2]}, {call[3]}, {align_corners})")


def spot(site: Site) -> Hit | None:
    modes = site.constants(2)
    if modes.isdisjoint({_NEAREST, VARIABLE}):
        return None
    return Hit(_moving_the_grid, Odds.OPEN if modes == {_NEAREST} else Odds.REMOTE)


CHANGE = CallChange(
    id="nearest-voxel",
    effect="silent",
    operators=since("2.1", "grid_sampler grid_sampler_3d"),
    explanation="in a volume, the nearest mode of grid_sample rounds a half to the even voxel, where it rounded away "
    "from zero.",
    spot=spot,
    example=Sample(
        "torch.grid_sampler(x, y, 1, 0, True)",
        "torch.grid_sampler(x, H.off_the_halves(x, y, 1, 0, True), 1, 0, True)",
        "2.0",
    ),
    cases=("break-nearest-voxel",),
    # Each point's place is worked out with the kernel's own steps, so that the same ones land on a half.
    helpers="""
    def reflected(place: Tensor, low: float, span: Tensor) -> Tensor:
      distance = (place - low).abs()
      rest = distance.fmod(span)
      return torch.where((distance / span).floor().fmod(2) == 0, rest + low, span - rest + low)
    def off_the_halves(x: Tensor, grid: Tensor, mode: int, padding: int, align_corners: bool) -> Tensor:
      if mode != 1 or grid.dim() != 5:
        return grid
      size = torch.tensor([x.size(4), x.size(3), x.size(2)], dtype=grid.dtype, device=grid.device)
      place = (grid + 1) * 0.5 * (size - 1) if align_corners else ((grid + 1) * size - 1) * 0.5
      if padding == 2:
        place = H.reflected(place, 0., size - 1) if align_corners else H.reflected(place, -0.5, size)
      if padding != 0:
        place = torch.min(place.clamp_min(0), size - 1)
      voxel = place + place.sign() * 0.5
      centre = voxel * 2 / (size - 1) - 1 if align_corners else (voxel * 2 + 1) / size - 1
      return torch.where(place.abs().frac() == 0.5, centre.detach(), grid)
    """,
)
