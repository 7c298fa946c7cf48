"""Operators that used to give a contiguous result whatever their input's strides."""

from bc_suite import releases
from bc_suite.changes import strides
from bc_suite.changes.change import CallChange, Sample, since
from bc_suite.changes.site import Hit, Odds, Site
from bc_suite.script import operators, types
from bc_suite.script.traits import Traits
from bc_suite.script.uses import Reach

_UNTIL_1_7 = """abs acos asin atan ceil cos cosh digamma erf erfc erfinv exp expm1 floor frac lgamma log log10 log1p
    log2 neg reciprocal round rsqrt sigmoid sign sin sinh sqrt tan tanh trunc isnan isinf isfinite isclose pow atan2
    eq ne lt le gt ge clamp clamp_min clamp_max addcmul addcdiv polygamma lerp logical_not logical_and logical_or
    logical_xor logaddexp angle deg2rad rad2deg acosh asinh atanh conj prim::abs"""
_ALSO_UNTIL_1_7 = "fmod max min hardtanh __and__ __or__ __xor__ bitwise_and bitwise_or bitwise_xor bitwise_not"
_POINTWISE = {*_UNTIL_1_7.split(), *_ALSO_UNTIL_1_7.split(), "gelu", "hardshrink"} - {"isinf"}
# The release from which each kept a channels_last order, where that was before it kept every order.
_KEEPS_IMAGES = (
    since("1.4", _UNTIL_1_7) | since("1.5", _ALSO_UNTIL_1_7) | since("1.9", "flip flipud") | since("1.12", "prelu")
)
_MAY_RETURN_INPUT = ("to", "type_as", "_cast_")


def _helper(site: Site) -> str:
    if site.name == "sort":
        return "contiguous_pair"
    keeps_images = site.name in _KEEPS_IMAGES and site.writers[1] >= releases.minor(_KEEPS_IMAGES[site.name])
    if keeps_images or (site.name in ("glu", "where") and site.writers == ((1, 5), (1, 5))):
        return "contiguous_or_image"
    return "contiguous"


def _kept_the_strides(site: Site) -> bool:
    """Whether this overload already behaved as it does today."""
    by_number = site.type(1) != types.TENSOR
    if by_number and (site.name in ("max", "min") or (site.name == "pow" and site.writers[1] >= (1, 4))):
        return True
    if site.name == "pow" and site.type(0) != types.TENSOR:
        return True
    if site.name == "kl_div":
        return not site.constants(None, "log_target") <= {None, False}
    # Release 1.5 alone kept the strides in element-wise operators, and 1.6 dropped them again.
    takes_number = by_number and site.name in (*operators.COMPARISONS, "__and__", "__or__", "__xor__")
    return site.writers == ((1, 5), (1, 5)) and site.name in _POINTWISE and not takes_number


def _arithmetic(site: Site) -> Hit | None:
    """Of two operands in different orders, the first now decides; a contiguous one used to."""
    if site.type(0) != types.TENSOR or site.type(1) != types.TENSOR or Traits.DATA not in site.traits(1):
        return None
    # The repair may move the call into a function, where torch would not keep integer division's old meaning.
    if site.name == "div" and site.may_be_whole(0) and site.may_be_whole(1):
        return None
    may_be_mixed = Traits.PERMUTED in site.traits(0) or strides.is_seen_by_golden(site)
    if site.writes or not may_be_mixed or strides.odds_of_mattering(site) is None:
        return None
    return Hit(lambda call: f"H.contiguous_if_operand_is({call[1]}, {call})", Odds.REMOTE)


def _nonzero(site: Site) -> Hit | None:
    """Its result is transposed whatever the input's order. That of a vector has one column, and so one order."""
    reach = site.analysis.uses.strides(site.node)
    if site.writes or not (Reach.VIEW in reach or (reach and site.concerns.metadata)):
        return None
    return Hit(lambda call: f"H.contiguous({call})", Odds.REMOTE)


def spot(site: Site) -> Hit | None:
    if site.name == "nonzero":
        return _nonzero(site)
    if site.name in operators.PROMOTE:
        return _arithmetic(site)
    if site.writes or (site.result != types.TENSOR and (site.name != "sort" or site.type(0) != types.TENSOR)):
        return None
    if not site.constants(None, "memory_format") <= {None, 1} or _kept_the_strides(site):
        return None
    if (chance := strides.odds_of_mattering(site)) is None:
        return None
    if site.name.startswith(_MAY_RETURN_INPUT):
        return Hit(lambda call: f"H.contiguous_if_new({call[0]}, {call})", chance)
    return Hit(lambda call: f"H.{_helper(site)}({call})", chance)


CHANGE = CallChange(
    id="memory-order",
    effect="order",
    operators=since("1.4", "addmm index_fill index_put index_add index_copy scatter scatter_add")
    | since("1.4", "add sub mul div mse_loss l1_loss smooth_l1_loss")
    | since("1.5", "clone zeros_like ones_like full_like empty_like rand_like randn_like randint_like to type_as")
    | since("1.5", "_cast_Float _cast_Double _cast_Half _cast_Long _cast_Int _cast_Short _cast_Char _cast_Byte")
    | since("1.5", "remainder elu selu celu leaky_relu softshrink softplus binary_cross_entropy __lshift__ __rshift__")
    | since("1.7", f"{_UNTIL_1_7} {_ALSO_UNTIL_1_7} dequantize")
    | since("1.8", "addr")
    | since("1.10", "nonzero hardshrink glu gelu flip fliplr flipud signbit")
    | since("1.12", "sort argsort msort where kl_div")
    | since("2.0", "prelu"),
    explanation="results keep the strides of a transposed input, where they were contiguous, so a later view may "
    "raise.",
    spot=spot,
    example=Sample(
        "torch.view(torch.exp(torch.t(x)), [-1])", "torch.view(H.contiguous(torch.exp(torch.t(x))), [-1])", "1.3"
    ),
    cases=(
        "break-memory-order-addmm",
        "break-memory-order-clone",
        "break-memory-order-pointwise",
        "break-memory-order-addr",
        "break-memory-order-flip",
        "break-memory-order-sort",
        "break-memory-order-prelu",
    ),
    helpers="""
    def contiguous(x: Tensor) -> Tensor:
      return x.contiguous() if x.layout == 0 else x
    def contiguous_or_image(x: Tensor) -> Tensor:
      return x if H.is_channels_last(x) else H.contiguous(x)
    def contiguous_if_operand_is(x: Tensor, result: Tensor) -> Tensor:
      return H.contiguous(result) if x.layout == 0 and x.size() == result.size() and x.is_contiguous() else result
    def contiguous_pair(pair: Tuple[Tensor, Tensor]) -> Tuple[Tensor, Tensor]:
      return (pair[0].contiguous(), pair[1].contiguous())
    def contiguous_if_new(x: Tensor, result: Tensor) -> Tensor:
      return result if result is x else H.contiguous(result)
    """,
)
