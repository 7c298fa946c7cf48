"""Operators that only changed their name."""

from bc_suite.changes.change import CallChange, Sample, since
from bc_suite.changes.site import Hit, Odds, Site
from bc_suite.changes.spelling import route

_RENAMED = {
    "_argmax": "torch.argmax",
    "_argmin": "torch.argmin",
    "max_values": "torch.amax",
    "min_values": "torch.amin",
    "thnn_im2col": "torch.im2col",
    "thnn_col2im": "torch.col2im",
    "_unique_dim": "H.unique_dim",
    "quantize_linear": "H.quantize_linear",
}


def spot(site: Site) -> Hit | None:
    return Hit(route(_RENAMED[site.name]), Odds.CERTAIN)


CHANGE = CallChange(
    id="renamed-operator",
    effect="load",
    operators=since("1.1", "_argmax _argmin _unique_dim")
    | since("1.2", "thnn_im2col thnn_col2im")
    | since("1.3", "quantize_linear")
    | since("1.7", "max_values min_values"),
    explanation="the operator goes by another name.",
    spot=spot,
    example=Sample("torch.max_values(x, [0], False)", "torch.amax(x, [0], False)", "1.6"),
    cases=("break-renamed-operator-argmax", "break-renamed-operator-unfold", "break-renamed-operator-max-values"),
    helpers="""
    def unique_dim(x: Tensor, dim: int, sorted: bool=False, return_inverse: bool=False) -> Tuple[Tensor, Tensor]:
      values, inverse, counts = torch.unique_dim(x, dim, sorted, True)
      return (values, inverse)
    def quantize_linear(x: Tensor, scale: float, zero_point: int, dtype: int=13) -> Tensor:
      return torch.quantize_per_tensor(x, scale, zero_point, dtype)
    """,
)
