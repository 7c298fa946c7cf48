"""Where the signal that istft gives ends, if it is not centred or is shorter than the length that was asked for."""

from bc_suite.changes.change import CallChange, Sample, since
from bc_suite.changes.site import Hit, Odds, Site, odds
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
        framing = f"{call[0]}, {n_fft}, {hop}, {center}"
        if may_be_padded:
            length = f"H.istft_unpadded({framing}, {length})"
        return call.giving(8, "length", f"H.istft_length({framing}, {length}, {cut})")

    centred, lengths = site.constants(5, "center"), site.constants(8, "length")
    may_be_padded = not cuts_one and lengths != {None}
    may_lack_length = not lengths.isdisjoint({None, VARIABLE}) and site.type(8, "length") != types.INT
    changed = None if cuts_one else "1.10"
    if may_lack_length and not centred <= {None, True}:
        return Hit(with_length, odds(certain=centred == {False} and lengths == {None}), since=changed)
    return Hit(with_length, Odds.REMOTE, since=changed) if may_be_padded else None


CHANGE = CallChange(
    id="istft-length",
    effect="silent",
    operators=since("1.13", "istft"),
    explanation="with center=False and no length, istft gives every sample; it used to leave out the last one, or "
    "before that the last half frame. Since 1.10 it also pads a signal that is shorter than `length`.",
    spot=spot,
    example=Sample(
        "torch.istft(x, 16, 4, None, None, False)",
        "torch.istft(x, 16, 4, None, None, False, length=H.istft_length(x, 16, 4, False, None, 1))",
        "1.12",
    ),
    cases=("break-istft-length",),
    helpers="""
    def istft_samples(x: Tensor, n_fft: int, hop_length: Optional[int]) -> int:
      frames = x.size(-1) if x.is_complex() else x.size(-2)
      return n_fft + H.given_or(hop_length, n_fft // 4) * (frames - 1)
    def istft_unpadded(x: Tensor, n_fft: int, hop_length: Optional[int], center: bool,
                       length: Optional[int]) -> Optional[int]:
      if length is None:
        return None
      return min(length, H.istft_samples(x, n_fft, hop_length) - (n_fft // 2 if center else 0))
    def istft_length(x: Tensor, n_fft: int, hop_length: Optional[int], center: bool, length: Optional[int],
                     cut: int) -> Optional[int]:
      if center or length is not None:
        return length
      return H.istft_samples(x, n_fft, hop_length) - cut
    """,
)
