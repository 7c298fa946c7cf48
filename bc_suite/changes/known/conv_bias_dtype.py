"""A convolution whose bias has another dtype than its weight."""

from bc_suite.changes.change import CallChange, Sample, since
from bc_suite.changes.site import Hit, Site, odds
from bc_suite.changes.spelling import Spelling


def _converting(call: Spelling) -> Spelling:
    return call.giving(2, "bias", f"H.bias_for({call[1]}, {call.get(2, 'bias', 'None')})")


def spot(site: Site) -> Hit | None:
    weights, biases = site.saved_like(1), site.saved_like(2, "bias")
    # Before 1.4 the dtypes had to agree too.
    if biases == [] or site.writers[1] < (1, 4):
        return None
    # Over two dimensions it was refused first, and these two operators may be over two.
    changed = "1.13" if site.name not in ("conv1d", "conv3d") else None
    if weights is None or biases is None:
        return Hit(_converting, odds(likely=False), since=changed)
    dtypes = {tensor.storage.dtype for tensor in weights + biases}
    return Hit(_converting, since=changed) if len(dtypes) > 1 else None


CHANGE = CallChange(
    id="conv-bias-dtype",
    effect="run",
    operators=since("1.13", "conv2d") | since("2.2", "conv1d conv3d convolution _convolution"),
    explanation="a convolution's bias must have the dtype of its weight, where some kernels used to convert it.",
    spot=spot,
    example=Sample("torch.conv2d(x, x, y)", "torch.conv2d(x, x, H.bias_for(x, y))", "1.12"),
    cases=("break-conv-bias-dtype", "break-conv-bias-dtype-volume"),
    helpers="""
    def bias_for(weight: Tensor, bias: Optional[Tensor]) -> Optional[Tensor]:
      return None if bias is None else bias.to(weight.dtype)
    """,
)
