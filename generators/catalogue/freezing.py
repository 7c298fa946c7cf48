"""Modules that the torch under test freezes, or optimises for inference, after loading. Neither may change a result.

Each folding has layers that it may fold, and near misses that it must leave alone.
"""

from dataclasses import replace

from bc_suite.golden.record import Action, Tolerance
from bc_suite.golden.values import Value
from generators.cases import Case, ramp
from generators.programs import RECENT_WRITERS, WRITERS, Programs

# Folding reorders sums, and oneDNN chooses its kernels by the CPU.
_TOLERANCE = Tolerance(rtol=1e-4, atol=1e-4)
_INPUTS: dict[str, Value] = {
    "x": ramp(3, 3),
    "sequence": ramp(1, 2, 3),
    "cube": ramp(1, 3, 3),
    "image": ramp(1, 2, 3, 3),
    "volume": ramp(1, 2, 2, 2, 3),
}
# New statistics are 0 and 1, which would hide most mistakes. The least variance is as small as the default eps.
_STATISTICS = """
    def prepare(model):
        for layer in model.modules():
            if getattr(layer, "running_mean", None) is not None:
                layer.running_mean.copy_(torch.tensor([0.5, -1.0, 0.25])[: layer.num_features])
                layer.running_var.copy_(torch.tensor([2.0, 0.25, 0.001])[: layer.num_features])
        return model
    """

_CONVOLUTION_LAYERS = """
    self.conv1, self.norm1 = nn.Conv1d(2, 3, 2), nn.BatchNorm1d(3)
    self.conv, self.norm = nn.Conv2d(2, 2, 2), nn.BatchNorm2d(2, eps=0.5)
    self.conv3, self.norm3 = nn.Conv3d(2, 2, 2), nn.BatchNorm3d(2)
    self.grouped = nn.Conv2d(2, 2, 2, stride=2, padding=1, dilation=2, groups=2, bias=False)
    self.wide, self.wide_norm = nn.Conv2d(2, 2, 2).double(), nn.BatchNorm2d(2).double()
    self.transposed = nn.ConvTranspose2d(2, 2, 1)
    self.bare_norm = nn.BatchNorm2d(2, affine=False)
    self.batch_norm = nn.BatchNorm2d(2, track_running_stats=False)
    self.channels = nn.Parameter(torch.zeros(1, 2, 1, 1))
    self.columns = nn.Parameter(torch.zeros(2))
    self.batches = nn.Parameter(torch.zeros(2, 1, 1, 1))
    """
_CONVOLUTIONS = """
    def forward(image):
        return self.norm(self.conv(image)).relu()
    def norm_in_other_ranks(sequence, volume):
        return self.norm1(self.conv1(sequence)), self.norm3(self.conv3(volume))
    def norm_without_bias_or_weights(image):
        return self.norm(self.grouped(image)), self.bare_norm(self.conv(image))
    def norm_in_float64(image):
        return self.wide_norm(self.wide(image.double()))
    def norm_by_the_batch(image):
        return self.batch_norm(self.conv(image))
    def norm_of_transposed(image):
        return self.norm(self.transposed(image)), self.transposed(-image) * self.channels
    def norm_of_result_used_twice(image):
        a = self.conv(image)
        return self.norm(a) + a
    def norm_after_write(image):
        a = self.conv(image)
        a.relu_()
        return self.norm(a)
    def arithmetic_by_channel(image):
        return (self.conv(image) + self.channels) * self.channels, self.grouped(image) / self.channels - self.channels
    def arithmetic_by_scalar(image):
        return (self.conv(image) * 3 - 2) / 4 + 0.5, torch.add(self.grouped(image), self.channels, alpha=3)
    def arithmetic_from_the_left(image):
        return self.channels - self.conv(image), self.channels / (self.grouped(image) + 9)
    def arithmetic_along_other_axes(image):
        return self.conv(image) * self.columns, self.conv(-image) + self.batches
    def arithmetic_on_result_used_twice(image):
        a = self.conv(image)
        return a * 2, a + self.channels
    """

_LINEAR_LAYERS = """
    self.query, self.key, self.narrow = nn.Linear(3, 3), nn.Linear(3, 3), nn.Linear(3, 2)
    self.unbiased = nn.Linear(3, 3, bias=False)
    self.norm, self.wide_norm = nn.BatchNorm1d(3), nn.BatchNorm1d(3, eps=0.5)
    self.batch_norm = nn.BatchNorm1d(3, track_running_stats=False)
    self.dropout = nn.Dropout(0.5)
    """
# Linears of one input are concatenated only on a GPU.
_LINEARS = """
    def forward(x):
        return self.norm(self.query(x)), self.wide_norm(self.unbiased(x))
    def norm_by_the_batch(x):
        return self.batch_norm(self.query(x))
    def norm_along_another_axis(cube):
        return self.norm(self.narrow(cube))
    def linears_of_one_input(x, cube):
        return self.query(x) * self.key(x), self.narrow(x) + 1, self.unbiased(x), self.key(cube) - self.query(cube)
    def linears_around_write(x):
        a = x + 1
        first = self.query(a)
        a.mul_(2)
        return first - self.key(a)
    def linears_in_a_chain(x):
        return self.key(self.query(x)) + self.key(x), self.query(x[0]), x.matmul(self.key.weight.t()) + self.key.bias
    def dropout_is_off(x):
        return self.dropout(self.query(x)) + F.dropout(x, 0.5, self.training)
    def dropout_that_stays_on(x):
        return F.dropout(self.query(x), 1.0, True), F.dropout(x.repeat(9, 9) * 0 + 1, 0.5, True).max()
    def nested_cats(x):
        a, b = self.query(x), -x
        return torch.cat([a, b], 1).sum(0), torch.cat([a, b, x], 1).sum(0), torch.cat([torch.cat([a, b]), x]).sum(1)
    """

_ONEDNN_LAYERS = """
    self.conv, self.other, self.single = nn.Conv2d(2, 2, 2), nn.Conv2d(2, 2, 2), nn.Conv2d(2, 1, 2)
    self.padded = nn.Conv2d(2, 2, 3, padding=1, padding_mode="reflect")
    self.norm, self.prelu = nn.BatchNorm2d(2), nn.PReLU(2)
    self.layer_norm = nn.LayerNorm([2, 2], eps=0.5)
    """
# After a convolution, `optimize_for_inference` keeps these in oneDNN's layout, and makes what it can in place.
_ONEDNN = """
    def forward(image):
        return (self.conv(image) + self.other(image)).relu()
    def activations_of_one_result(image):
        a = self.conv(image) * 4
        return a.relu(), a.sigmoid(), a.tanh(), F.hardswish(a), F.hardsigmoid(a), F.relu6(a), F.gelu(a), self.prelu(a)
    def bounds(image):
        a = self.conv(image)
        return F.hardtanh(a, -0.25, 0.5) + a, F.hardtanh(a, 0.25, 0.5), a.clamp(-0.5, 0.25)
    def writes(image):
        a, b = self.conv(image), self.other(image)
        before = a * b
        a.relu_()
        b += a
        return before, a, b
    def broadcasts(image):
        a, b = self.conv(image), self.single(image)
        return b + a, a * b, a * F.adaptive_avg_pool2d(a, [1, 1])
    def pools(image):
        a = self.padded(image)
        averages = F.avg_pool2d(a, 2, 2, 1), F.avg_pool2d(a, 2, 2, 1, count_include_pad=False)
        return F.max_pool2d(a, 2, ceil_mode=True), F.max_pool2d(a, 2, 2, 1), averages
    def norms(image):
        a = self.conv(image).relu()
        return self.norm(a), self.layer_norm(a), a.softmax(1), a.flatten(1)
    def residual_of_the_input(image):
        return (self.padded(image) + image).relu()
    """

_OTHER_LAYERS = """
    self.conv, self.linear, self.tied = nn.Conv2d(2, 2, 2), nn.Linear(3, 3), nn.Linear(3, 3)
    self.table = nn.Embedding(3, 3, padding_idx=0)
    self.tied.weight = self.table.weight
    self.instance_norm = nn.InstanceNorm2d(2, eps=0.5, affine=True)
    self.tracking_norm = nn.InstanceNorm2d(2, track_running_stats=True)
    self.group_norm, self.layer_norm = nn.GroupNorm(1, 2, eps=0.5), nn.LayerNorm(3, eps=0.5)
    self.cell = nn.GRUCell(3, 3)
    self.stack = nn.ModuleList([nn.Linear(3, 3), nn.Tanh(), nn.Linear(3, 3, bias=False)])
    self.heads = nn.ModuleDict({"first": nn.Linear(3, 1), "second": nn.Linear(3, 1)})
    self.scales, self.absent = [torch.ones(3), torch.ones(3) * 2], None
    """
_OTHERS = """
    def forward(x):
        return self.tied(self.table(x.argmax(1))), self.layer_norm(self.linear(x))
    def norms_that_do_not_fold(image):
        return self.instance_norm(self.conv(image)), self.group_norm(self.conv(-image))
    def instance_norm_by_statistics(image):
        return self.tracking_norm(self.conv(image))
    def recurrent(x):
        return self.cell(x, self.cell(x))
    def containers_of_layers(x):
        for layer in self.stack:
            x = layer(x)
        return {name: head(x) for name, head in self.heads.items()}
    def containers_of_tensors(x):
        if self.absent is not None:
            x = x * 0
        for scale in self.scales:
            x = x * scale + 1
        return x
    def weight_as_a_start(x):
        total = self.linear.weight.clone()
        total += x
        return total, self.linear.weight + 0
    """

_TRACED = f"""
    class Model(Module):
        def __init__(self):
            super().__init__()
            self.first = nn.Sequential(nn.Conv2d(2, 3, 2, bias=False), nn.BatchNorm2d(3, eps=0.5), nn.ReLU(True))
            self.second = nn.Sequential(nn.ConvTranspose2d(3, 3, 1), nn.BatchNorm2d(3, eps=0.25), nn.Dropout())
            self.head = nn.Sequential(nn.Flatten(), nn.Linear(12, 3), nn.BatchNorm1d(3, eps=0.125))

        def forward(self, image):
            features = self.first(image)
            return features, self.head(self.second(features) * 2 + features)
    {_STATISTICS}"""

# What is written must stay an attribute, what aliases it too, and what is preserved must still be heeded.
_STATE = """
    class Counter(nn.Module):
        def __init__(self):
            super().__init__()
            self.calls = 0
            self.register_buffer("total", torch.zeros(3))

        def forward(self, x):
            self.calls += 1
            self.total += x
            return self.total * self.calls

    class Model(Module):
        def __init__(self):
            super().__init__()
            self.first, self.second = Counter(), Counter()
            self.left, self.right = nn.Linear(3, 3), nn.Linear(3, 3)
            self.register_buffer("table", torch.zeros(2, 3))
            self.register_buffer("row", self.table[1])
            self.register_buffer("ones", torch.ones(3))
            self.history, self.latest = [1], {"x": torch.zeros(3)}
            self.pair = (torch.zeros(3), 2)
            self.gain, self.offset, self.names = 2.0, 1, ["a", "b"]

        def forward(self, x):
            self.table[1].add_(x)
            self.history.append(len(self.history))
            self.pair[0].sub_(x)
            previous = self.latest["x"]
            self.latest["x"] = x + previous
            fresh = self.ones.clone()
            fresh += x
            counted = self.first(x), self.first(x), self.second(-x)
            forked = torch.jit._fork(self.left, x).wait() - self.right(x)
            kept = self.row * 2, self.history[-2:], self.pair[0] * self.pair[1], previous
            return counted, kept, fresh * self.gain + self.offset, forked, self.names, self.training

        @method
        def set_offset(self, offset: int):
            self.offset = offset

        @method
        def calls(self):
            return self.first.calls, self.second.calls
    """
_ROW: list[Value] = [ramp(3)]
_STATE_CALLS: tuple[tuple[str, list[Value]], ...] = (
    ("set_offset", [5]),
    ("__setattr__", ["gain", -3.0]),
    ("forward", _ROW),
    ("__getattr__", ["gain"]),
    ("calls", []),
)


def _preserved(case: Case) -> list[str]:
    methods = dict.fromkeys(call.method for call in case.calls)
    return [name for name in methods if name != "forward" and not name.startswith("__")]


def _also_after(case: Case, *ways: list[Action]) -> Case:
    """Its calls are made as it is loaded, and then after each way."""
    return replace(case, after_loading=([], *ways), modes=("no_grad",), rounds=2, tolerance=_TOLERANCE)


def _layers(name: str, code: str, members: str, writers: tuple[str, ...]) -> Case:
    case = Programs(name, code, _INPUTS, members=members, helpers=_STATISTICS, writers=writers)
    freeze = Action(name="freeze", preserved=_preserved(case))
    return _also_after(case, [freeze], [Action(name="optimize_for_inference", preserved=_preserved(case))])


def _network(case: Case, *attributes: str) -> Case:
    preserved = [*_preserved(case), *attributes]
    freeze = Action(name="freeze", preserved=preserved)
    return _also_after(
        case,
        [freeze],
        [Action(name="freeze", preserved=preserved, optimize_numerics=False)],
        [freeze, Action(name="save")],
        [freeze, Action(name="optimize_for_inference", preserved=_preserved(case))],
    )


CASES = [
    _layers("freezing-convolutions", _CONVOLUTIONS, _CONVOLUTION_LAYERS, WRITERS),
    _layers("freezing-linears", _LINEARS, _LINEAR_LAYERS, RECENT_WRITERS),
    _layers("freezing-onednn", _ONEDNN, _ONEDNN_LAYERS, RECENT_WRITERS),
    _layers("freezing-others", _OTHERS, _OTHER_LAYERS, RECENT_WRITERS),
    _network(Case("freezing-traced", _TRACED, {"image": _INPUTS["image"]}, how="trace", writers=WRITERS)),
    _network(Case("freezing-state", _STATE, {"x": ramp(3)}, then=_STATE_CALLS, writers=WRITERS), "gain"),
]
