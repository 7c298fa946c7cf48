"""istft of a spectrum held as pairs of reals."""

from bc_suite.changes.change import CallChange, Sample, since
from bc_suite.changes.site import Hit, Site, odds
from bc_suite.script.traits import Traits


def spot(site: Site) -> Hit | None:
    chance = odds(certain=site.writers[1] < (1, 7), likely=Traits.COMPLEX not in site.traits(0))
    return Hit(lambda call: call.but(0, f"H.as_complex({call[0]})"), chance)


CHANGE = CallChange(
    id="istft-real-input",
    effect="run",
    operators=since("2.0", "istft"),
    explanation="istft takes only a complex spectrum, not pairs of real numbers.",
    spot=spot,
    example=Sample("torch.istft(x, 4)", "torch.istft(H.as_complex(x), 4)", "1.12"),
    cases=("break-istft-real-input",),
    helpers="""
    def as_complex(x: Tensor) -> Tensor:
      return x if x.is_complex() else torch.complex(x.select(-1, 0), x.select(-1, 1))
    """,
)
