"""Where the signal that istft gives ends, if it is not centred."""

from bc_suite.changes.change import CallChange, Sample, since
from bc_suite.changes.site import Hit, Site, odds
from bc_suite.changes.spelling import Spelling
from bc_suite.script import types
from bc_suite.script.constants import VARIABLE


def spot(site: Site) -> Hit | None:
    # Half a frame was cut off, as for a centred signal; from 1.10, one sample.
    cuts_one = site.writers[0] >= (1, 10)

    def with_length(call: Spelling) -> Spelling:
        n_fft, hop = call.get(1, "n_fft", ""), call.get(2, "hop_length", "None")
        center, length = call.get(5, "center", "True"), call.get(8, "length", "None")
        cut = 1 if cuts_one else f"{n_fft} // 2"
        return call.giving(8, "length", f"H.istft_length({call[0]}, {n_fft}, {hop}, {center}, {length}, {cut})")

    centred = site.constants(5, "center")
    if centred <= {None, True} or site.constants(8, "length").isdisjoint({None, VARIABLE}):
        return None
    if site.type(8, "length") == types.INT:
        return None
    chance = odds(certain=centred == {False} and site.constants(8, "length") == {None})
    return Hit(with_length, chance, since=None if cuts_one else "1.10")


CHANGE = CallChange(
    id="istft-length",
    effect="silent",
    operators=since("1.13", "istft"),
    explanation="with center=False and no length, istft gives every sample; it used to leave out the last one, or "
    "before that the last half frame.",
    spot=spot,
    example=Sample(
        "torch.istft(x, 16, 4, None, None, False)",
        "torch.istft(x, 16, 4, None, None, False, length=H.istft_length(x, 16, 4, False, None, 1))",
        "1.12",
    ),
    cases=("break-istft-length",),
    helpers="""
    def istft_length(x: Tensor, n_fft: int, hop_length: Optional[int], center: bool, length: Optional[int],
                     cut: int) -> Optional[int]:
      if center or length is not None:
        return length
      frames = x.size(-1) if x.is_complex() else x.size(-2)
      return n_fft + H.given_or(hop_length, n_fft // 4) * (frames - 1) - cut
    """,
)
