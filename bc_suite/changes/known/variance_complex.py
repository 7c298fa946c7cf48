"""The dtype of the variance of complex numbers."""

from bc_suite.changes.change import Change, since
from bc_suite.changes.site import Hit, Site


def spot(site: Site) -> Hit | None:
    # Nearly every variance is of real numbers, so one is suspect only in code that makes complex ones.
    if site.writes or site.writers[1] < (1, 6) or not site.function.program.makes_complex:
        return None
    if site.name.endswith("_mean"):
        return Hit(site.edit(lambda call: f"H.like_the_mean({call})"))
    return Hit(site.wrap(lambda call: f"return {call}.to({call[0]}.dtype)"))


CHANGE = Change(
    id="variance-complex",
    effect="silent",
    operators=since("1.9", "var std var_mean std_mean"),
    explanation="the variance or deviation of complex numbers is real; it used to keep their dtype.",
    spot=spot,
    cases=("break-variance-complex",),
    helpers="""
    def like_the_mean(pair: Tuple[Tensor, Tensor]) -> Tuple[Tensor, Tensor]:
      return (pair[0].to(pair[1].dtype), pair[1])
    """,
)
