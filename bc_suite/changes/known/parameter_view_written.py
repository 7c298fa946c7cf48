"""Changing a part of a parameter in place while gradients are recorded."""

from bc_suite.changes.change import CallChange, Sample, since
from bc_suite.changes.site import Hit, Odds, Site
from bc_suite.script import types

# What 1.7 could do to a float tensor in place, other than change its shape.
_WRITES = """
    abs absolute acos acosh add addbmm addcdiv addcmul addmm addmv addr asin asinh atan atan2 atanh baddbmm bernoulli
    cauchy ceil celu clamp clamp_max clamp_min clip copy cos cosh digamma div divide dropout elu erf erfc erfinv exp
    exp2 expm1 exponential fill fill_diagonal floor floor_divide fmod frac geometric hardsigmoid hardswish hardtanh
    hypot index_add index_copy index_fill index_put leaky_relu lerp lgamma log log10 log1p log2 log_normal logit
    masked_fill masked_scatter mul multiply neg negative normal pow put random reciprocal relu remainder renorm round
    rsqrt scatter scatter_add selu sigmoid sign silu sin sinh sqrt square sub subtract tan tanh threshold tril triu
    true_divide trunc uniform zero
"""
_SHARED = "the call also writes to tensors that are no parameters, whose gradients the repair would cut off"


def spot(site: Site) -> Hit | None:
    target = site.argument(0)
    if target is None or site.type(0) != types.TENSOR:
        return None
    # Writing to a whole parameter always needed no_grad.
    views = site.analysis.origins.views_parameters(target)
    if not any(views):
        return None
    if not all(views):
        return Hit(None, Odds.REMOTE, _SHARED)
    return Hit(lambda call: f"H.once_written({call[0]}, {call.but(0, f'{call[0]}.detach()')})")


CHANGE = CallChange(
    id="parameter-view-written",
    effect="run",
    operators={f"{name}_": "1.8" for name in _WRITES.split()} | since("1.8", "_index_put_impl_"),
    explanation="a view of a parameter can't be changed in place while gradients are recorded, as in "
    "`self.weight[0] = 0`.",
    spot=spot,
    example=Sample(
        "row = torch.select(self.weight, 0, 0)\ntorch.zero_(row)",
        "row = torch.select(self.weight, 0, 0)\nH.once_written(row, torch.zero_(row.detach()))",
        "1.7",
    ),
    cases=("break-parameter-view-written",),
    helpers="""
    def once_written(view: Tensor, detached: Tensor) -> Tensor:
      return view
    """,
)
