"""Attention for a query that may attend to nothing."""

from bc_suite.changes.change import CallChange, Sample, since
from bc_suite.changes.site import Hit, Odds, Site


def spot(site: Site) -> Hit | None:
    if site.constants(3, "attn_mask") == {None}:
        return None
    return Hit(lambda call: f"H.nan_if_masked({call}, {call.get(3, 'attn_mask', 'None')})", Odds.REMOTE)


CHANGE = CallChange(
    id="attention-masked-row",
    effect="silent",
    operators=since("2.5", "scaled_dot_product_attention"),
    explanation="scaled_dot_product_attention gives zeros for a row that is masked whole, where it gave NaN.",
    spot=spot,
    example=Sample(
        "torch.scaled_dot_product_attention(x, x, x, y)",
        "H.nan_if_masked(torch.scaled_dot_product_attention(x, x, x, y), y)",
        "2.4",
    ),
    cases=("break-attention-masked-row",),
    # A clone keeps the result's strides, on which the `view` that usually follows depends.
    helpers="""
    def nan_if_masked(result: Tensor, mask: Optional[Tensor]) -> Tensor:
      if mask is None or mask.numel() == 0:
        return result
      masked_rows = (mask.logical_not() if mask.dtype == 11 else mask.isneginf()).all(-1, True)
      return result.clone().masked_fill_(masked_rows, nan) if bool(masked_rows.any()) else result
    """,
)
