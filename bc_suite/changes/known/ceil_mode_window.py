"""Pooling with ceil_mode and no padding, whose last window could lie wholly outside the input."""

import re
from itertools import product

from bc_suite.changes.change import CallChange, Sample, since
from bc_suite.changes.site import Hit, Odds, Site
from bc_suite.changes.spelling import Spelling
from bc_suite.script.traits import Traits

_ONES = "[1]"


def _odds(site: Site) -> Odds | None:
    """Only a stride longer than the window can step past the end. An empty stride is as long as the window."""
    chance = None
    for kernel, stride in product(site.constants(1, "kernel_size"), site.constants(2, "stride")):
        if not stride:
            continue
        if not isinstance(kernel, tuple) or not isinstance(stride, tuple):
            chance = Odds.REMOTE
        elif max(stride) > min(kernel) and kernel != stride:
            return Odds.POSSIBLE
    return chance


def spot(site: Site) -> Hit | None:
    is_average = site.name.startswith("avg")
    ceil_position = 4 if is_average else 5
    dims = re.findall(r"(\d)d", site.name)[0]

    def windows(call: Spelling) -> str:
        """The arguments of `H.empty_windows`, which say where the windows lay."""
        kernel, stride, padding = call[1], call[2], call[3]
        dilation = _ONES if is_average else call[4]
        return f"{call[0]}, {dims}, {kernel}, {stride}, {padding}, {dilation}, {call[ceil_position]}"

    def averaging(call: Spelling) -> str:
        # Until 1.7 the empty sum was divided by the window's size.
        divides = f"({call.get(6, 'divisor_override', 'None')} is None)" if site.writers[0] < (1, 7) else "False"
        return site.stored(call, f"H.with_empty_averages({call.without('out')}, {windows(call)}, {divides})")

    def taking_maxima(call: Spelling) -> str:
        helper = "with_empty_indices" if site.name.endswith("indices") else "with_empty_maxima"
        pooled = f"H.{helper}({call.without('out', 'indices')}, {windows(call)}, {site.writers[0] < (1, 2)})"
        return f"H.into2({pooled}, {call['out']}, {call['indices']})" if site.writes else pooled

    # Until 1.9 every argument was saved, by position.
    if site.argument(ceil_position) is None or site.constants(ceil_position) == {False}:
        return None
    chance = _odds(site)
    if chance is None:
        return None
    if is_average and Traits.QUANTIZED in site.traits(0):
        return Hit(None, chance, "the quantized average of an empty window depended on the layout and the channels")
    return Hit(averaging if is_average else taking_maxima, chance)


_WINDOWS = "x: Tensor, dims: int, kernel: List[int], stride: List[int], padding: List[int], dilation: List[int]"
_PASSED = "x, dims, kernel, stride, padding, dilation, ceil_mode"

CHANGE = CallChange(
    id="ceil-mode-window",
    effect="silent",
    operators=since("1.8", "avg_pool1d avg_pool2d avg_pool3d max_pool1d max_pool2d max_pool3d")
    | since("1.8", "max_pool1d_with_indices max_pool2d_with_indices max_pool3d_with_indices")
    | since("1.8", "quantized_max_pool2d quantized::max_pool2d"),
    explanation="pooling with ceil_mode and no padding drops a last window that starts past the end of the input, so "
    "its result is one shorter.",
    spot=spot,
    example=Sample(
        "torch.max_pool1d(x, [1], [2], [0], [1], True)",
        "H.with_empty_maxima(torch.max_pool1d(x, [1], [2], [0], [1], True), x, 1, [1], [2], [0], [1], True, False)",
        "1.7",
    ),
    cases=("break-ceil-mode-window",),
    helpers=f"""
    def along(sizes: List[int], axis: int) -> int:
      return sizes[0] if len(sizes) == 1 else sizes[axis]
    def empty_windows(pooled: Tensor, {_WINDOWS}, ceil_mode: bool) -> List[int]:
      pads = annotate(List[int], [])
      for back in range(dims):
        axis = -1 - back
        is_dropped = False
        if ceil_mode and len(stride) > 0 and H.along(padding, axis) == 0:
          span = H.along(dilation, axis) * (H.along(kernel, axis) - 1) + 1
          is_dropped = (pooled.size(axis) - 1) * H.along(stride, axis) + span < x.size(axis)
        pads.append(0)
        pads.append(1 if is_dropped else 0)
      return pads
    def with_empty_averages(pooled: Tensor, {_WINDOWS}, ceil_mode: bool, divides: bool) -> Tensor:
      pads = H.empty_windows(pooled, {_PASSED})
      if 1 not in pads:
        return pooled
      result = torch.constant_pad_nd(pooled, pads, 0)
      for back in range(dims):
        axis = -1 - back
        if divides and pads[2 * back + 1] == 1 and pooled.size(axis) * H.along(stride, axis) == x.size(axis):
          result.select(axis, -1).fill_(nan)
      return result
    def with_empty_maxima(pooled: Tensor, {_WINDOWS}, ceil_mode: bool, finite: bool) -> Tensor:
      pads = H.empty_windows(pooled, {_PASSED})
      lowest = -inf
      if finite or x.is_quantized:
        lowest = -1.7976931348623157e+308 if x.dtype == 7 else -3.4028234663852886e+38
      return torch.constant_pad_nd(pooled, pads, lowest) if 1 in pads else pooled
    def with_empty_indices(pooled: Tuple[Tensor, Tensor], {_WINDOWS}, ceil_mode: bool, finite: bool) \
-> Tuple[Tensor, Tensor]:
      maxima, found = pooled
      pads = H.empty_windows(maxima, {_PASSED})
      if 1 not in pads:
        return pooled
      indices = torch.constant_pad_nd(found, pads, -1)
      if not finite:
        first = indices.new_zeros([])
        for axis in range(-dims, 0):
          starts = torch.arange(indices.size(axis), dtype=4, device=x.device) * H.along(stride, axis)
          starts = starts - H.along(padding, axis)
          starts = torch.where(starts < 0, starts.remainder(H.along(dilation, axis)), starts)
          first = first.unsqueeze(-1) * x.size(axis) + starts
        indices = torch.where(indices < 0, first, indices)
      return (H.with_empty_maxima(maxima, {_PASSED}, finite), indices)
    """,
)
