"""The mean loss over targets of which none counts."""

from bc_suite.changes.change import CallChange, Sample, since
from bc_suite.changes.site import Hit, Odds, Site
from bc_suite.changes.spelling import Spelling, either

_MEAN, _SUM = 1, 2


def spot(site: Site) -> Hit | None:
    def summing(call: Spelling) -> str:
        weight, reduction = call.get(2, "weight", "None"), call.get(3, "reduction", str(_MEAN))
        weighs_nothing = f"H.weighs_nothing({call[1]}, {weight}, {reduction}, {call.get(4, 'ignore_index', '-100')})"
        return str(call.giving(3, "reduction", either(weighs_nothing, _SUM, reduction)))

    def smoothing(call: Spelling) -> Spelling:
        return call.to("H.smoothed_cross_entropy")

    if site.constants(5, "label_smoothing") - {None, 0}:
        return Hit(smoothing, Odds.REMOTE)
    if site.constants(3, "reduction") <= {0, _SUM}:
        return None
    return Hit(summing, Odds.REMOTE)


CHANGE = CallChange(
    id="nll-loss-all-ignored",
    effect="silent",
    operators=since("1.11", "nll_loss nll_loss2d nll_loss_nd nll_loss_forward nll_loss2d_forward cross_entropy_loss"),
    explanation="the mean of nll_loss and cross_entropy is NaN if every target is ignored or weighs nothing, where it "
    "was 0; and label smoothing no longer counts the ignored targets.",
    spot=spot,
    example=Sample(
        "torch.nll_loss(x, y, None, 1, 0)",
        "torch.nll_loss(x, y, None, (2 if H.weighs_nothing(y, None, 1, 0) else 1), 0)",
        "1.10",
    ),
    cases=("break-nll-loss-all-ignored",),
    helpers="""
    def weighs_nothing(target: Tensor, weight: Optional[Tensor], reduction: int, ignore_index: int) -> bool:
      if reduction != 1 or target.is_floating_point() or target.numel() == 0:
        return False
      counted = target.masked_select(target != ignore_index)
      return counted.numel() == 0 if weight is None else bool(weight.index_select(0, counted.long()).sum() == 0)
    def smoothed_cross_entropy(x: Tensor, target: Tensor, weight: Optional[Tensor]=None, reduction: int=1, \
ignore_index: int=-100, label_smoothing: float=0.) -> Tensor:
      plain = 2 if H.weighs_nothing(target, weight, reduction, ignore_index) else reduction
      if label_smoothing == 0. or target.is_floating_point() or not bool((target == ignore_index).any()):
        return torch.cross_entropy_loss(x, target, weight, plain, ignore_index, label_smoothing)
      logs = torch.log_softmax(x, 1).movedim(1, -1)
      spread = -(logs if weight is None else logs * weight).sum(-1)
      if ignore_index >= 0:
        spread = spread.masked_fill(target == ignore_index, 0.)
      smooth = H.reduced(spread, reduction)
      if weight is not None and reduction == 1:
        smooth = spread.sum() / weight.gather(0, target.flatten()).sum()
      sharp = torch.cross_entropy_loss(x, target, weight, plain, ignore_index)
      return sharp * (1. - label_smoothing) + smooth * (label_smoothing / x.size(1))
    """,
)
