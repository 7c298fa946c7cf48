"""A mask given to the fused attention and encoder operators."""

from bc_suite.changes.change import CallChange, Sample, since
from bc_suite.changes.site import Hit, Site

_MASK_POSITIONS = {"_native_multi_head_attention": 9, "_transformer_encoder_layer_fwd": 18}
_TYPE_POSITIONS = {"_native_multi_head_attention": 12, "_transformer_encoder_layer_fwd": 19}
_PADDING_MASK = 1


def spot(site: Site) -> Hit | None:
    if site.argument(_TYPE_POSITIONS[site.name], "mask_type"):
        return None
    if site.constants(_MASK_POSITIONS[site.name], "mask") <= {None}:
        return None
    return Hit(lambda call: call.but("mask_type", _PADDING_MASK))


CHANGE = CallChange(
    id="attention-mask-type",
    effect="run",
    operators=since("1.13", " ".join(_MASK_POSITIONS)),
    explanation="the fused attention and encoder operators, which scripted models reach under no_grad, must be told "
    "that their mask is a padding mask.",
    spot=spot,
    example=Sample(
        "torch._native_multi_head_attention(x, x, x, 8, 2, x, x, x, x, y)",
        "torch._native_multi_head_attention(x, x, x, 8, 2, x, x, x, x, y, mask_type=1)",
        "1.12",
    ),
    cases=("break-attention-mask-type",),
)
