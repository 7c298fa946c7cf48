"""Nearest-neighbour resizing by a factor just above 1 or 2."""

from bc_suite.changes.change import CallChange, Sample, since
from bc_suite.changes.site import Hit, Site, odds
from bc_suite.changes.spelling import Spelling
from bc_suite.script.constants import VARIABLE


def _scales(site: Site, call: Spelling) -> str:
    """The scale of each dimension, which one overload takes as a list and the other one by one."""
    if site.type(2, "scale_factors").required.name == "List":
        return f"H.each_scale({call.get(2, 'scale_factors', 'None')})"
    return f"annotate(List[Optional[float]], [{', '.join(call.arguments[2:])}])"


def _is_fractional(scale: object) -> bool:
    return any(isinstance(factor, float) and 1 < factor < 3 and factor != 2 for factor in _flat(scale))


def _flat(scale: object) -> tuple[object, ...]:
    return scale if isinstance(scale, tuple) else (scale,)


def spot(site: Site) -> Hit | None:
    # Until 1.9 the ratio counted. Then the scale did, but for a channels_last input; from 2.0 it goes by size too.
    by_scale = site.writers[0] >= (1, 9)

    def as_written(call: Spelling) -> str:
        return f"H.nearest({call[0]}, {call}, {_scales(site, call)}, {by_scale})"

    scales = [scale for position in range(2, len(site.node.args)) for scale in site.constants(position)]
    fractional = any(map(_is_fractional, scales))
    if site.writes or not (fractional or VARIABLE in scales):
        return None
    return Hit(as_written, odds(likely=fractional), since=None if by_scale else "1.9")


CHANGE = CallChange(
    id="nearest-scale",
    effect="silent",
    operators=since("1.9", "upsample_nearest1d") | since("2.0", "upsample_nearest2d upsample_nearest3d"),
    explanation="where a fractional scale makes the result once or twice as large as the input, nearest-neighbour "
    "resizing picks other elements: by that ratio, or by the scale.",
    spot=spot,
    example=Sample(
        "torch.upsample_nearest2d(x, None, [2.1, 2.1])",
        "H.nearest(x, torch.upsample_nearest2d(x, None, [2.1, 2.1]), H.each_scale([2.1, 2.1]), True)",
        "1.12",
    ),
    cases=("break-nearest-scale",),
    helpers="""
    def each_scale(scales: Optional[List[float]]) -> List[Optional[float]]:
      listed = annotate(List[Optional[float]], [])
      if scales is not None:
        for scale in scales:
          listed.append(scale)
      return listed
    def nearest(x: Tensor, result: Tensor, scales: List[Optional[float]], by_scale: bool) -> Tensor:
      is_image = H.is_channels_last(x)
      steps = annotate(List[float], [])
      doubtful = False
      for index in range(x.dim() - 2):
        given, wanted = x.size(index + 2), result.size(index + 2)
        step = given / wanted
        scale = scales[index] if index < len(scales) else None
        if scale is not None and scale > 0. and 1. / scale != step:
          is_multiple = wanted == given or wanted == 2 * given
          doubtful = doubtful or is_multiple
          if not is_multiple or (by_scale and not is_image):
            step = 1. / scale
        steps.append(step)
      if not doubtful or x.is_quantized:
        return result
      for index, step in enumerate(steps):
        places = torch.arange(result.size(index + 2), dtype=6, device=x.device) * torch.tensor(step, dtype=6)
        x = x.index_select(index + 2, places.long().clamp_max(x.size(index + 2) - 1))
      return torch.empty_like(result).copy_(x)
    """,
)
