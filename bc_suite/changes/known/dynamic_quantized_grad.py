"""The result of a dynamically quantized layer, when its input requires grad."""

from bc_suite.changes.change import CallChange, Sample, since
from bc_suite.changes.site import Hit, Odds, Site

_FORMS = ("dynamic", "dynamic_fp16", "relu_dynamic", "relu_dynamic_fp16")


def spot(site: Site) -> Hit | None:
    return Hit(lambda call: f"{call}.detach()", Odds.REMOTE) if site.concerns.metadata else None


CHANGE = CallChange(
    id="dynamic-quantized-grad",
    effect="gradient",
    operators=since("2.2", " ".join(f"quantized::linear_{form}" for form in _FORMS)),
    explanation="the result of a dynamically quantized layer requires grad if its input does, though no gradient "
    "passes through it.",
    spot=spot,
    example=Sample(
        "ops.quantized.linear_dynamic(x, y, True)", "ops.quantized.linear_dynamic(x, y, True).detach()", "1.12"
    ),
    cases=("break-dynamic-quantized-grad",),
)
