"""stft of a real signal."""

from bc_suite.changes.change import CallChange, Sample, since
from bc_suite.changes.site import Hit, Site, odds
from bc_suite.changes.spelling import route
from bc_suite.script import types
from bc_suite.script.traits import Traits


def spot(site: Site) -> Hit | None:
    # One overload has center and pad_mode before `normalized`.
    padded = site.type(6, "pad_mode") == types.STR
    position = 9 if padded else 7
    told = site.constants(position, "return_complex")
    if site.type(position, "return_complex") == types.BOOL or told <= {True, False}:
        return None
    is_real = Traits.COMPLEX not in site.traits(0) | site.traits(4, "window")
    return Hit(route("H.stft_padded" if padded else "H.stft"), odds(certain=None in told and is_real))


CHANGE = CallChange(
    id="stft-return-complex",
    effect="run",
    operators=since("2.0", "stft"),
    explanation="stft must be told whether to return complex values.",
    spot=spot,
    example=Sample("torch.stft(x, 4, 1)", "H.stft(x, 4, 1)", "1.12"),
    cases=("break-stft-return-complex",),
    helpers="""
    def stft(x: Tensor, n_fft: int, hop_length: Optional[int]=None, win_length: Optional[int]=None,
             window: Optional[Tensor]=None, normalized: bool=False, onesided: Optional[bool]=None,
             return_complex: Optional[bool]=None) -> Tensor:
      return H.stft_padded(x, n_fft, hop_length, win_length, window, False, "reflect", normalized,
                           onesided, return_complex)
    def stft_padded(x: Tensor, n_fft: int, hop_length: Optional[int], win_length: Optional[int],
                    window: Optional[Tensor], center: bool, pad_mode: str, normalized: bool=False,
                    onesided: Optional[bool]=None, return_complex: Optional[bool]=None) -> Tensor:
      result = torch.stft(x, n_fft, hop_length, win_length, window, center, pad_mode, normalized, onesided, True)
      as_complex = x.is_complex() or (window is not None and window.is_complex())
      if return_complex is not None:
        as_complex = return_complex
      return result if as_complex else torch.view_as_real(result)
    """,
)
