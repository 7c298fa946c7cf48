"""Quantized recurrent layers from before 1.6, which held their packed weights in opaque tensors."""

from bc_suite.changes.change import CallChange, Sample, since
from bc_suite.changes.site import Hit, Odds, Site
from bc_suite.changes.spelling import route

_WEIGHTS = {"quantized::linear_prepack": "H.weights_as_tensor", "quantized::linear_unpack": "H.weights_from_tensor"}


def spot(site: Site) -> Hit | None:
    if site.analysis.format_version > 2:
        return None
    if site.name.startswith("quantized::"):
        # torch itself mends these calls in its linear layers.
        if ".quantized.dynamic.modules.rnn." not in site.function.name:
            return None
        return Hit(route(_WEIGHTS[site.name]) if site.name in _WEIGHTS else None, Odds.CERTAIN)
    if site.constants(None, "use_dynamic") != {True}:
        return Hit(None, Odds.CERTAIN)  # torch.jit.quantized packed its weights in another way.
    weights = 2 if site.type(1).name == "List" else 3
    return Hit(lambda call: call.but(weights, f"H.lstm_cells({call[weights]})"), Odds.CERTAIN)


CHANGE = CallChange(
    id="packed-lstm",
    effect="load",
    operators=since("1.12", f"quantized_lstm quantized_gru quantized::linear_prepack_fp16 {' '.join(_WEIGHTS)}"),
    explanation="a quantized LSTM's packed weights are objects, where they used to be tensors.",
    spot=spot,
    example=Sample(
        "torch.quantized_lstm(x, [x, x], [y, y], True, 1, 0., False, False, False, use_dynamic=True)",
        "torch.quantized_lstm(x, [x, x], H.lstm_cells([y, y]), True, 1, 0., False, False, False, use_dynamic=True)",
        "1.4",
    ),
    cases=("break-packed-lstm",),
    # The attributes stay tensors: each row has its integers, scale, zero point and bias. They are packed at each call.
    helpers="""
    def weights_as_tensor(weight: Tensor, bias: Optional[Tensor]) -> Tensor:
      ones = torch.ones([weight.size(0), 1], dtype=6)
      last = ones * 0 if bias is None else bias.detach().unsqueeze(1)
      return torch.cat([weight.int_repr().to(6), ones * weight.q_scale(), ones * weight.q_zero_point(), last], 1)
    def weights_from_tensor(rows: Tensor) -> Tuple[Tensor, Tensor]:
      weight = torch._make_per_tensor_quantized_tensor(rows[:, :-3].to(1), float(rows[0][-3]), int(rows[0][-2]))
      return (weight, rows[:, -1].contiguous())
    def lstm_cells(weights: List[Tensor]) -> List[__torch__.torch.classes.rnn.CellParamsBase]:
      cells = annotate(List[__torch__.torch.classes.rnn.CellParamsBase], [])
      for index in range(0, torch.len(weights), 2):
        w_ih, b_ih = H.weights_from_tensor(weights[index])
        w_hh, b_hh = H.weights_from_tensor(weights[index + 1])
        ih, hh = ops.quantized.linear_prepack(w_ih, b_ih), ops.quantized.linear_prepack(w_hh, b_hh)
        cells.append(ops.quantized.make_quantized_cell_params_dynamic(ih, hh, b_ih, b_hh, False))
      return cells
    """,
)
