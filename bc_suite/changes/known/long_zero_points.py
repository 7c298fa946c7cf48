"""The dtype of the zero points in fake quantization by channel."""

from bc_suite.changes.change import CallChange, Sample, since
from bc_suite.changes.site import Hit, Site


def spot(site: Site) -> Hit | None:
    saved = site.saved_like(2)
    if saved is not None and all(tensor.storage.dtype.name != "int64" for tensor in saved):
        return None
    return Hit(lambda call: call.but(2, f"H.zero_points({call[2]})")) if site.may_be_whole(2) else None


CHANGE = CallChange(
    id="long-zero-points",
    effect="run",
    operators=since("1.10", "fake_quantize_per_channel_affine fake_quantize_per_channel_affine_cachemask"),
    explanation="fake quantization by channel refuses the int64 zero points that it used to demand, as every model "
    "trained with fbgemm's default settings has.",
    spot=spot,
    example=Sample(
        "torch.fake_quantize_per_channel_affine(x, x, y, 0, 0, 255)",
        "torch.fake_quantize_per_channel_affine(x, x, H.zero_points(y), 0, 0, 255)",
        "1.9",
    ),
    cases=("break-long-zero-points",),
    # resolve_neg came with 1.10. So the releases that refuse int32 can't load this, and `upgrade` leaves it out there.
    helpers="""
    def zero_points(x: Tensor) -> Tensor:
      return x.resolve_neg().to(3) if x.dtype == 4 else x
    """,
)
