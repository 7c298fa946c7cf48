"""frobenius_norm of a whole tensor, which torch.norm used to be saved as."""

from bc_suite.changes.change import CallChange, Sample, since
from bc_suite.changes.site import Hit, Odds, Site


def spot(site: Site) -> Hit | None:
    if site.argument(1, "dim"):
        return None
    return Hit(lambda call: f"torch.norm({call[0]}, 2)", Odds.CERTAIN)


CHANGE = CallChange(
    id="frobenius-norm",
    effect="load",
    operators=since("2.0", "frobenius_norm"),
    explanation="frobenius_norm, which torch.norm(x) was saved as, needs its dimensions.",
    spot=spot,
    example=Sample("torch.frobenius_norm(x)", "torch.norm(x, 2)", "1.6"),
    cases=("break-frobenius-norm",),
)
