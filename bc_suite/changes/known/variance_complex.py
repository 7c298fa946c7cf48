"""The dtype of the variance of complex numbers."""

from bc_suite.changes.change import CallChange, Sample, since
from bc_suite.changes.site import Hit, Site, odds
from bc_suite.script.traits import Traits


def spot(site: Site) -> Hit | None:
    if site.writes or site.writers[1] < (1, 6) or not site.traits(0) & (Traits.COMPLEX | Traits.ANY_DTYPE):
        return None
    chance = odds(likely=Traits.COMPLEX in site.traits(0))
    if site.name.endswith("_mean"):
        return Hit(lambda call: f"H.like_the_mean({call})", chance)
    return Hit(lambda call: f"{call}.to({call[0]}.dtype)", chance)


CHANGE = CallChange(
    id="variance-complex",
    effect="silent",
    operators=since("1.9", "var std var_mean std_mean"),
    explanation="the variance or deviation of complex numbers is real; it used to keep their dtype.",
    spot=spot,
    example=Sample(
        "z = torch.complex(x, y)\ntorch.var(z, True)", "z = torch.complex(x, y)\ntorch.var(z, True).to(z.dtype)", "1.8"
    ),
    cases=("break-variance-complex",),
    helpers="""
    def like_the_mean(pair: Tuple[Tensor, Tensor]) -> Tuple[Tensor, Tensor]:
      return (pair[0].to(pair[1].dtype), pair[1])
    """,
)
