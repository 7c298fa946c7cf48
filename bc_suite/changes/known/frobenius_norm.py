"""frobenius_norm of a whole tensor, which torch.norm used to be saved as."""

from bc_suite.changes.change import Change, since
from bc_suite.changes.site import Hit, Site


def spot(site: Site) -> Hit | None:
    if site.argument(1, "dim"):
        return None
    return Hit(site.edit(lambda call: f"torch.norm({call[0]}, 2)"), certain=True)


CHANGE = Change(
    id="frobenius-norm",
    effect="load",
    operators=since("2.0", "frobenius_norm"),
    explanation="frobenius_norm, which torch.norm(x) was saved as, needs its dimensions.",
    spot=spot,
    cases=("break-frobenius-norm",),
)
