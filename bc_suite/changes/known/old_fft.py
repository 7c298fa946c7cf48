"""torch.fft, ifft, rfft and irfft, which held complex numbers as pairs."""

from bc_suite.changes.change import CallChange, Sample, since
from bc_suite.changes.site import Hit, Odds, Site
from bc_suite.changes.spelling import route


def spot(site: Site) -> Hit | None:
    return Hit(route(f"H.{site.name}"), Odds.CERTAIN)


CHANGE = CallChange(
    id="old-fft",
    effect="load",
    operators=since("1.8", "fft ifft rfft irfft"),
    explanation="fft, ifft, rfft and irfft gave way to the torch.fft module, which uses complex tensors.",
    spot=spot,
    example=Sample("torch.rfft(x, 1, False, True)", "H.rfft(x, 1, False, True)", "1.6"),
    cases=("break-old-fft",),
    helpers="""
    def signal_dims(count: int) -> List[int]:
      return [dim - count for dim in range(count)]
    def from_pairs(x: Tensor) -> Tensor:
      return torch.complex(x.select(-1, 0), x.select(-1, 1))
    def to_pairs(x: Tensor) -> Tensor:
      return torch.view_as_real(x.resolve_conj()).contiguous()
    def fft(x: Tensor, signal_ndim: int, normalized: bool=False) -> Tensor:
      norm = "ortho" if normalized else "backward"
      return H.to_pairs(torch.fft_fftn(H.from_pairs(x), None, H.signal_dims(signal_ndim), norm))
    def ifft(x: Tensor, signal_ndim: int, normalized: bool=False) -> Tensor:
      norm = "ortho" if normalized else "backward"
      return H.to_pairs(torch.fft_ifftn(H.from_pairs(x), None, H.signal_dims(signal_ndim), norm))
    def rfft(x: Tensor, signal_ndim: int, normalized: bool=False, onesided: bool=True) -> Tensor:
      norm = "ortho" if normalized else "backward"
      dims = H.signal_dims(signal_ndim)
      return H.to_pairs(torch.fft_rfftn(x, None, dims, norm) if onesided else torch.fft_fftn(x, None, dims, norm))
    def irfft(x: Tensor, signal_ndim: int, normalized: bool=False, onesided: bool=True,
              signal_sizes: Optional[List[int]]=None) -> Tensor:
      spectrum = H.from_pairs(x)
      sizes = spectrum.size()[spectrum.dim() - signal_ndim:]
      if onesided:
        sizes[-1] = 2 * sizes[-1] - 1
      if signal_sizes is not None and len(signal_sizes) > 0:
        sizes = signal_sizes
      norm = "ortho" if normalized else "backward"
      return torch.fft_irfftn(spectrum, sizes, H.signal_dims(signal_ndim), norm).contiguous()
    """,
)
