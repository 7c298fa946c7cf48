"""Convolutions, pools and the like, which used to give a contiguous result for an image with its channels last."""

from bc_suite import releases
from bc_suite.changes import strides
from bc_suite.changes.change import CallChange, Sample, since
from bc_suite.changes.site import Hit, Odds, Site
from bc_suite.script import types
from bc_suite.script.traits import Traits
from bc_suite.script.uses import Reach

_ANY_CONVOLUTION = ("_convolution", "convolution")


def _convolution_changed(site: Site) -> str | None:
    """One operator stands for every kind in a trace, and the kinds changed in turn."""
    match list(site.constants(3, "stride")), list(site.constants(6, "transposed")):
        case [(_, _)], [transposed]:
            return "2.0" if transposed else "1.12"
        case [(_, _, _)], _:
            return "2.1"
        case [(_,)], _:
            return None
    return "1.12"


def _odds(site: Site) -> Odds | None:
    reach = site.analysis.uses.strides(site.node)
    order = strides.order_of_operands(site)
    if Reach.VIEW in reach and Traits.CHANNELS_LAST in order:
        return Odds.POSSIBLE
    if Reach.VIEW in reach and Traits.ANY_ORDER in order:
        return Odds.REMOTE  # The caller may pass such an image.
    return Odds.REMOTE if reach and strides.is_seen_by_golden(site) else None


def spot(site: Site) -> Hit | None:
    changed = _convolution_changed(site) if site.name in _ANY_CONVOLUTION else CHANGE.operators[site.name]
    if changed is None or site.writers[0] >= releases.minor(changed) or site.writes or not site.result.known:
        return None
    # Quantized operators always kept the order.
    if not strides.order_of_operands(site) or site.traits(0) & Traits.DTYPE == Traits.QUANTIZED:
        return None
    if site.result == types.TENSOR:
        helper = "contiguous_unless_quantized"
    elif site.result.name == "Tuple":
        helper = "contiguous_pair"
    else:
        return None
    chance = _odds(site)
    return None if chance is None else Hit(lambda call: f"H.{helper}({call})", chance, since=changed)


CHANGE = CallChange(
    id="memory-order-image",
    effect="order",
    operators=since("1.4", "batch_norm")
    | since("1.5", "upsample_nearest2d __interpolate __upsample __upsample_nearest __upsample_bilinear")
    | since("1.6", "cat roll upsample_bilinear2d upsample_nearest3d upsample_trilinear3d")
    | since("1.8", "adaptive_avg_pool1d adaptive_avg_pool2d constant_pad_nd")
    | since("1.9", "max_pool2d max_pool2d_with_indices")
    | since("1.10", "avg_pool1d avg_pool2d adaptive_max_pool2d group_norm")
    | since("1.12", "conv2d pixel_shuffle")
    | since("2.0", "conv_transpose2d upsample_bicubic2d")
    | since("2.1", "conv3d conv_transpose3d max_pool3d reflection_pad2d replication_pad2d")
    | since("2.1", " ".join(_ANY_CONVOLUTION)),
    explanation="for an image with its channels last in memory, as permute makes of an NHWC one, results keep that "
    "order where they were contiguous, so a later view may raise.",
    spot=spot,
    example=Sample(
        "image = torch.permute(x, [0, 3, 1, 2])\ntorch.view(torch.conv2d(image, y), [-1])",
        "image = torch.permute(x, [0, 3, 1, 2])\n"
        "torch.view(H.contiguous_unless_quantized(torch.conv2d(image, y)), [-1])",
        "1.10",
    ),
    cases=("break-memory-order-image",),
    helpers="""
    def contiguous_unless_quantized(x: Tensor) -> Tensor:
      return x if x.is_quantized else H.contiguous(x)
    """,
)
