"""Interpolating a dimension down to one element."""

from bc_suite.changes.change import CallChange, Sample, since
from bc_suite.changes.site import UNTYPED, Hit, Site, odds
from bc_suite.changes.spelling import Spelling
from bc_suite.script import types
from bc_suite.script.constants import VARIABLE

# Until 1.5, scripted calls of interpolate and upsample were saved as these.
_ANY_MODE = ("__interpolate", "__upsample")


def _is_one(size: object) -> bool:
    return 1 in size if isinstance(size, tuple) else size == 1


def _listed(site: Site, call: Spelling, position: int, keyword: str) -> str:
    """An optional list, from an argument that may be one number for all dimensions."""
    given = call.get(position, keyword, "None")
    helper = {types.INT: "H.each_size", types.FLOAT: "H.each_factor"}.get(site.type(position, keyword).required)
    return f"{helper}({given})" if helper else given


def _in_any_mode(site: Site) -> Hit | None:
    def from_the_start(call: Spelling) -> Spelling:
        sizes, scales = _listed(site, call, 1, "size"), _listed(site, call, 2, "scale_factor")
        mode, aligned = call.get(3, "mode", '"nearest"'), call.get(4, "align_corners", "None")
        return call.but(0, f"H.start_only({call[0]}, {sizes}, {scales}, {mode}, {aligned})")

    if site.constants(3, "mode") <= {None, "nearest", "area"} or site.constants(4, "align_corners") == {True}:
        return None
    if not site.type(1, "size").known or not site.type(2, "scale_factor").known:
        return UNTYPED
    return Hit(from_the_start, odds(likely=any(map(_is_one, site.constants(1, "size")))))


def _in_one_mode(site: Site) -> Hit | None:
    def from_the_start(call: Spelling) -> Spelling:
        sizes = _listed(site, call, 1, "output_size")
        scales = call[3] if site.type(3).required.name == "List" else "None"
        mode, aligned = site.name.removeprefix("upsample_")[:-2], call.get(2, "align_corners", "")
        return call.but(0, f'H.start_only({call[0]}, {sizes}, {scales}, "{mode}", {aligned})')

    if site.constants(2, "align_corners") == {True}:
        return None
    return Hit(from_the_start, odds(likely=any(map(_is_one, site.constants(1, "output_size")))))


def _only_enlarges(site: Site) -> bool:
    factors = site.constants(2, "scale_factor") if site.name in _ANY_MODE else site.constants(3, "scale_factors")
    listed: list[object] = []
    for given in factors:
        listed += given if isinstance(given, tuple) else [given]
    return all(factor is None or (isinstance(factor, int | float) and factor >= 2) for factor in listed)


def spot(site: Site) -> Hit | None:
    sizes = site.constants(1, "size" if site.name in _ANY_MODE else "output_size")
    shrinks_by_factor = None in sizes and not _only_enlarges(site)
    if not (shrinks_by_factor or VARIABLE in sizes or any(map(_is_one, sizes))):
        return None
    return _in_any_mode(site) if site.name in _ANY_MODE else _in_one_mode(site)


CHANGE = CallChange(
    id="bilinear-to-one",
    effect="silent",
    operators=since("1.10", "upsample_linear1d upsample_bilinear2d upsample_bicubic2d upsample_trilinear3d")
    | since("1.10", " ".join(_ANY_MODE)),
    explanation="without align_corners, resizing a dimension to one element samples its middle; it used to sample its"
    " start.",
    spot=spot,
    example=Sample(
        "torch.upsample_bilinear2d(x, [1, 1], False)",
        'torch.upsample_bilinear2d(H.start_only(x, [1, 1], None, "bilinear", False), [1, 1], False)',
        "1.8",
    ),
    cases=("break-bilinear-to-one",),
    # The second element had a weight of zero, through which a NaN still showed.
    helpers="""
    def each_size(size: Optional[int]) -> Optional[List[int]]:
      return None if size is None else [size, size, size]
    def each_factor(factor: Optional[float]) -> Optional[List[float]]:
      return None if factor is None else [factor, factor, factor]
    def start_only(x: Tensor, sizes: Optional[List[int]], scales: Optional[List[float]], mode: str,
                   align_corners: Optional[bool]) -> Tensor:
      if mode == "nearest" or mode == "area" or (align_corners is not None and align_corners):
        return x
      for dim in range(2, x.dim()):
        wanted = 0
        if sizes is not None:
          wanted = sizes[min(dim - 2, len(sizes) - 1)]
        elif scales is not None:
          wanted = int(x.size(dim) * scales[min(dim - 2, len(scales) - 1)])
        if wanted == 1 and x.size(dim) > 1:
          start = x.narrow(dim, 0, 1)
          if x.is_floating_point():
            second_weight = -0.09375 if mode == "bicubic" else 0.
            start = start * (1. - second_weight) + x.narrow(dim, 1, 1) * second_weight
          x = start.expand_as(x)
      return x
    """,
)
