"""conv1d with the input and weight of a convolution over more dimensions."""

from bc_suite.changes.change import CallChange, Sample, since
from bc_suite.changes.site import Hit, Site, odds
from bc_suite.changes.spelling import Spelling, either


def spot(site: Site) -> Hit | None:
    def by_rank(call: Spelling) -> str:
        planar = call.renamed(call.callee.replace("1d", "2d"))
        spatial = call.renamed(call.callee.replace("1d", "3d"))
        return either(f"{call[1]}.dim() == 4", planar, either(f"{call[1]}.dim() == 5", spatial, call))

    weights = site.saved_like(1)
    if weights is not None and all(len(weight.shape) <= 3 for weight in weights):
        return None
    return Hit(by_rank, odds(likely=weights is not None))


CHANGE = CallChange(
    id="conv1d-rank",
    effect="run",
    operators=since("1.11", "conv1d conv_transpose1d"),
    explanation="conv1d refuses an image or a volume, which it used to convolve if its weight had as many dimensions.",
    spot=spot,
    example=Sample(
        "torch.conv1d(x, y)",
        "(torch.conv2d(x, y) if y.dim() == 4 else (torch.conv3d(x, y) if y.dim() == 5 else torch.conv1d(x, y)))",
        "1.10",
    ),
    cases=("break-conv1d-rank",),
)
