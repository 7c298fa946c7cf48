"""istft of a spectrum held as pairs of reals."""

from bc_suite.changes.change import Change, since
from bc_suite.changes.site import Hit, Site


def spot(site: Site) -> Hit | None:
    return Hit(site.edit(lambda call: call.but(0, f"H.as_complex({call[0]})")), certain=site.writers[1] < (1, 7))


CHANGE = Change(
    id="istft-real-input",
    effect="run",
    operators=since("2.0", "istft"),
    explanation="istft takes only a complex spectrum, not pairs of real numbers.",
    spot=spot,
    cases=("break-istft-real-input",),
    helpers="""
    def as_complex(x: Tensor) -> Tensor:
      return x if x.is_complex() else torch.complex(x.select(-1, 0), x.select(-1, 1))
    """,
)
