"""What one call can't show: whole layers, and the language that old releases printed around their calls."""

from collections.abc import Iterator
from textwrap import dedent, indent

_LINE, _IMAGE, _VOLUME = "x.reshape([1, 2, 8])", "x.reshape([1, 1, 4, 4])", "x.reshape([1, 1, 2, 2, 4])"
_STEPS = "x.reshape([2, 2, 4])"
_PACKED = f"nn.utils.rnn.pack_padded_sequence({_STEPS}, i[0][:2] * 0 + 2)"

# How a layer is called, and the layers of torch.nn that are called so.
_LAYERS = {
    "self.layer(x)": """Linear(4, 2); Linear(4, 2, False); BatchNorm1d(4); BatchNorm1d(4, affine=False); LayerNorm(4)
        LayerNorm(4, elementwise_affine=False); PReLU(); RReLU(); ReLU6(); Hardtanh(); Threshold(1, 2); Softmax()
        LogSoftmax(); Softmin(); GLU(); GELU(); ELU(); CELU(); Softplus(); Softshrink(); Hardshrink(); Tanhshrink()
        Dropout(); AlphaDropout(); Flatten(); Identity(); RNNCell(4, 2); GRUCell(4, 2); LSTMCell(4, 2)
        LSTMCell(4, 2, False); Sequential(nn.Linear(4, 4), nn.ReLU(True))""",
    f"self.layer({_LINE})": """Conv1d(2, 2, 3); Conv1d(2, 2, 3, padding=2, padding_mode='circular')
        ConvTranspose1d(2, 2, 3, 2); MaxPool1d(2); AvgPool1d(3, 2, 1); AdaptiveAvgPool1d(3); AdaptiveMaxPool1d(3)
        InstanceNorm1d(2); GroupNorm(1, 2); LocalResponseNorm(2); LPPool1d(2, 2); ConstantPad1d(1, 2.0)
        ReflectionPad1d(1); Upsample(scale_factor=2); Upsample(5, mode='linear')""",
    f"self.layer({_IMAGE})": """Conv2d(1, 2, 3, bias=False); Conv2d(1, 2, 3, padding=1, padding_mode='reflect')
        ConvTranspose2d(1, 2, 3, 2, 1, 1); MaxPool2d(2, return_indices=True); MaxPool2d(3, 2, 1, ceil_mode=True)
        AvgPool2d(2); AdaptiveAvgPool2d(1); AdaptiveAvgPool2d((None, 2)); AdaptiveMaxPool2d(2); BatchNorm2d(1)
        BatchNorm2d(1, track_running_stats=False); InstanceNorm2d(1, affine=True, track_running_stats=True)
        Dropout2d(); Softmax2d(); ZeroPad2d(1); ReplicationPad2d(1); Unfold(2); Upsample(scale_factor=1.5)
        Upsample((3, 5), mode='bicubic'); UpsamplingBilinear2d(scale_factor=2); UpsamplingNearest2d(6)""",
    f"self.layer({_VOLUME})": """Conv3d(1, 1, 2); ConvTranspose3d(1, 1, 2); MaxPool3d(2); AvgPool3d(2); BatchNorm3d(1)
        AdaptiveAvgPool3d(1); Upsample(scale_factor=2, mode='trilinear')""",
    f"self.layer({_STEPS})": """RNN(4, 2); GRU(4, 2, 2); LSTM(4, 2, bias=False); LSTM(4, 2, 2, bidirectional=True)
        TransformerEncoderLayer(4, 2, 4); TransformerEncoder(nn.TransformerEncoderLayer(4, 2, 4), 2)""",
    f"self.layer({_STEPS}, {_STEPS})": "TransformerDecoderLayer(4, 2, 4); Transformer(4, 2, 1, 1, 4)",
    f"self.layer({_STEPS}, {_STEPS}, {_STEPS}, i[:2, :2] > 2)": "MultiheadAttention(4, 2)",
    f"nn.utils.rnn.pad_packed_sequence(self.layer({_PACKED})[0])": "LSTM(4, 2); GRU(4, 2)",
    "self.layer(i)": "Embedding(4, 2); Embedding(4, 2, 0); EmbeddingBag(4, 2); EmbeddingBag(4, 2, mode='max')",
    "self.layer(x, y)": """Bilinear(4, 4, 2); CosineSimilarity(); PairwiseDistance(); L1Loss(); MSELoss()
        SmoothL1Loss(); BCEWithLogitsLoss(); PoissonNLLLoss(); SoftMarginLoss(); MultiLabelSoftMarginLoss()""",
    "self.layer(x, i[0])": "CrossEntropyLoss(); NLLLoss(); MultiMarginLoss()",
}

# Bodies of `forward`, parted by blank lines.
_BODIES = """
keep = True
if keep:
    extra = None
else:
    extra = y
if extra is not None:
    x = x + extra
return x

extra = torch.jit.annotate(Optional[Tensor], None)
if bool(x.sum() > 0):
    extra = y
return x if extra is None else x + torch.jit._unwrap_optional(extra)

low = torch.jit.annotate(Optional[float], None)
if bool(i[0][0] > 0):
    low = 0.5
return torch.clamp(x, low, 2.5), torch.clamp(y, None, low)

dtype = torch.jit.annotate(Optional[int], None)
if bool(x.sum() > 0):
    dtype = i.dtype
return torch.arange(3, dtype=dtype), torch.full([2], 3, dtype=dtype), torch.tensor([1.5], dtype=dtype)

return torch.where(x > 0)[0], (x > 0) & (y > 0), torch.max([x.size(0), 2][0] * x, y).to(torch.float64).t().clone()

total = x
for n in range(x.size(0)):
    if n == 1:
        continue
    if n == 3:
        break
    total = total + x[n]
return total

n = 0
while n < 3:
    if bool(x[n].sum() > 2):
        return x[n]
    n += 1
return y[0]

rows = [x[n] for n in range(3, 0, -1)]
for n, row in enumerate(rows):
    x = x + row * n
for left, right in zip(rows, rows[1:]):
    x = x + left * right
return x

rows = []
for n in range(3):
    rows.append(x[n])
rows += [y[0]]
return torch.stack(rows[1:] + rows[:1]), len(rows), rows[-1]

sizes = [3, 1, 2]
sizes.insert(1, 7)
sizes.reverse()
sizes.extend([sizes.pop()])
sizes.sort()
sizes[0] = sizes.index(7)
return sizes * 2, max(sizes), 3 in sizes

table = {"a": x}
table["b"] = y
for key in table.keys():
    x = x + table[key]
return x, len(table), "c" in table, table.get("c", y), table.values()

text = "{} by {}".format(x.size(0), 2.5)
return text, text[1:3], text.upper().split(" "), len(text), str(2.0), text == "a"

assert x.dim() == 2, "a matrix"
if x.size(0) > 9:
    raise ValueError("too large")
print(x.size(), 1.5)
return x

first, (second, third) = x, (y, x.size(0))
pair = (first, second, third)
return pair[1:], pair[0], pair[-1]

n = x.size(0)
return n / 3, n // 3, -n // 3, -n % 3, n ** 2, float(n) // 3, int(-2.5), n > 2 and not n > 5, min(n, 2.5), n << 1

endless = float("inf")
return x.clamp(-endless, endless), x * 1e-8, x + 1e20, -0.0, 1e-300, 9223372036854775807

z = x.clone()
z[0] = 1
z[:, 1] += y[0]
z[1:, 2:] = y[1:, 2:]
z[i[0]] = y[0]
z[z > 2] = 0
z *= 2
return z

return x.dtype == y.dtype, x.device == y.device, x.shape[1:], x.is_cuda, x.requires_grad, x.data, x.numel()

return x.to(y.device), x.to(dtype=i.dtype), x.to(i), x.to("cpu"), x.cpu(), x.long(), x.type_as(i), x.byte()

return torch.zeros(x.shape, dtype=i.dtype, device=x.device), torch.tensor([x.size(0), 1]), torch.as_tensor(x)

with torch.no_grad():
    z = x + y
return z

return torch.jit._wait(torch.jit._fork(torch.neg, x))

values: List[float] = x[0].tolist()
return values, float(x[0][0]), int(i[0][1]), bool(i[0][0]), x[0][0].item()

if isinstance(x, Tensor) and not torch.jit.is_scripting():
    x = x + 1
return x.chunk(2)[0], x.split([1, 3], 1), x.unbind(0), x.max(1), x.topk(2).values

return torch.cat([x, y], -1), torch.einsum("ij,jk->ik", [x, y]), x @ y, torch.norm(x, p=1, dim=1), x.norm()
"""


def programs() -> Iterator[tuple[str, str]]:
    """A name for each, and its code as a case takes it."""
    for call, layers in _LAYERS.items():
        for layer in map(str.strip, layers.replace("\n", ";").split(";")):
            methods = f"""
                def __init__(self):
                    super().__init__()
                    self.layer = nn.{layer}
                @method
                def forward(self, x, y, m, i):
                    return {call}"""
            yield f"nn.{layer}", "class Model(Module):" + indent(dedent(methods), "    ")
    for body in _BODIES.strip().split("\n\n"):
        yield " ".join(body.split())[:60], body
