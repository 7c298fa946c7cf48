"""The gradient of embedding_bag, scaled by how often an index occurs."""

from bc_suite.changes.change import CallChange, Sample, since
from bc_suite.changes.site import Hit, Odds, Site


def spot(site: Site) -> Hit | None:
    by_frequency = not site.constants(3, "scale_grad_by_freq") <= {None, False}
    return Hit(None, Odds.REMOTE) if site.cares_for_gradients and by_frequency else None


CHANGE = CallChange(
    id="embedding-bag-frequency",
    effect="gradient",
    operators=since("2.14", "embedding_bag"),
    explanation="with scale_grad_by_freq, each row's gradient is divided by the count of its own index, where it could "
    "be another's.",
    spot=spot,
    example=Sample("torch.embedding_bag(x, y, y, True)", None, "2.13"),
    cases=(),
)
