"""clamp with bounds that are tensors of a wider dtype."""

from bc_suite.changes.change import CallChange, Sample, since
from bc_suite.changes.site import Hit, Odds, Site
from bc_suite.script import types


def spot(site: Site) -> Hit | None:
    bounds = (site.type(1, "min").required, site.type(2, "max").required)
    # The forms that store their result still keep the dtype of what they store it in.
    if site.writes or types.TENSOR not in bounds or site.writers[1] < (1, 9):
        return None
    return Hit(lambda call: f"{call}.to({call[0]}.dtype)", Odds.REMOTE)


CHANGE = CallChange(
    id="clamp-bound-dtype",
    effect="silent",
    operators=since("1.12", "clamp clip clamp_min clamp_max"),
    explanation="clamp widens its result to the dtype of a bound that is a tensor, where it kept its input's.",
    spot=spot,
    example=Sample("torch.clamp(x, y)", "torch.clamp(x, y).to(x.dtype)", "1.11"),
    cases=("break-clamp-bound-dtype",),
)
