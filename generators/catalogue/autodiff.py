"""Programs that the executor differentiates by formulas of its own, in place of autograd's, once it has profiled them.

The second round runs those formulas, and the third runs them optimised.
"""

from bc_suite.golden.values import Value
from generators.cases import ramp, tensor
from generators.programs import RECENT_WRITERS, Programs

_INPUTS: dict[str, Value] = {
    "x": tensor([[0.75, -1.25, 2.25], [-0.375, 3.5, -6.5]], requires_grad=True),
    "y": tensor([[1.5, -3, 0.5], [2, 0.625, -0.75]], requires_grad=True),
    "row": tensor([0.25, -0.625, 0.875], requires_grad=True),
    "column": tensor([[1.5], [0.75]], requires_grad=True),
    "scalar": tensor(1.5, requires_grad=True),
    "wide": tensor([0.5, 2, -1], "float64", requires_grad=True),
    "zeros": tensor([0, -1, 2], requires_grad=True),
    "square": ramp(3, 3, requires_grad=True),
    "image": ramp(1, 2, 2, 4, requires_grad=True),
    "fixed": ramp(2, 3),
    "index": tensor([2, 0], "int64"),
}
_FORMULAS = """
    def broadcast_arithmetic(x, row, column, scalar):
        return torch.sub(torch.add(x, row, alpha=2) * column, scalar, alpha=3) / row
    def scalar_arithmetic(x):
        return torch.rsub(-(x + 2) * 3, 1, alpha=2) / 4 - 5
    def ternary(x, row, column):
        return torch.addcmul(x, row, column, value=3) + torch.lerp(x, row, 0.25) * torch.lerp(row, x, column)
    def powers(row, column):
        return column**3 + column**row + 2**row + row**0 + column.sqrt() * column.rsqrt().reciprocal()
    def exponentials(row, column):
        return row.exp() + row.expm1() * 2 + row.log1p() + column.log() + column.log2() * 3 + column.log10()
    def trigonometry(row, column):
        circular = row.sin() + row.cos() * 2 + row.tan() + row.asin() * 3 + row.acos() + row.atan()
        return circular + row.sinh() + row.cosh() + torch.atan2(row, column)
    def smooth_activations(x):
        first = x.sigmoid() + x.tanh() + x.erf() * 2 + x.erfc() + F.softplus(x, 2.0, 5.0)
        return first + F.gelu(x) + F.gelu(x, approximate="tanh") + F.silu(x) + F.elu(x, 0.5)
    def piecewise_activations(x):
        first = x.relu() + F.relu6(-x) + F.leaky_relu(x, 0.2) + F.hardtanh(x, -1.0, 3.0) + F.threshold(x, 1.0, 5.0)
        return first + F.hardswish(x) + F.hardsigmoid(x) + F.hardshrink(x, 1.0) + x.abs()
    def kinks(zeros):
        return zeros.relu() * 2 + zeros.abs() * 3 + zeros**2
    def selections(x, y, row):
        bounded = x.clamp(-1, 3) + x.clamp(min=0.0) * 2 + x.clamp(max=1.0) * 4
        return bounded + torch.where(x > y, x, row) + torch.max(x, y) * torch.min(x, row) + y.masked_fill(x > 0, 2)
    def steps(x):
        return x.floor() * x + x.ceil() + x.trunc() + x.frac() + x.fmod(2) * 2 + x.remainder(2) * 3
    def reductions(x):
        a = x * 2
        return a.sum(), a.sum(-1, keepdim=True) * 2, a.mean() * 2, a.mean(0) * 2, a.var(1) * 2, a.std() * 2
    def softmaxes(x, index):
        a = x * 0.5
        return a.softmax(0) * 2, a.log_softmax(-1) * 2, a.logsumexp(1) * 2, F.nll_loss(a, index) * 2
    def products(x, square, row, image):
        a = x * 2
        added = torch.addmm(row, a, square, beta=2, alpha=3) + a.mm(square) + F.linear(a, square, row)
        return added + F.linear(a, square), a.matmul(row) * 2, image.transpose(2, 3).matmul(a) * 2
    def views(x, index):
        a = x * 2
        moved = a.t().reshape(2, 3) * a.unsqueeze(0).permute(2, 0, 1).squeeze(1).transpose(0, 1).contiguous()
        return moved * 2, a[1, ::2] * 2, a.view(6, 1).expand(6, 2) * 2, a.index_select(1, index) * 2
    def pieces(x, y):
        a, b = (x * y).chunk(2, 1)
        return torch.cat([a * b, y], 1) * 2, torch.stack([x, x * y], 1) * 2
    def layers(image, x, row):
        a = image * 2
        pooled = F.max_pool2d(a, 2) * F.avg_pool2d(a, 2) + F.adaptive_avg_pool2d(a, [1, 2])
        return pooled, F.layer_norm(x * 2, [3], row, row, 0.1) * 2, torch.dropout(x * 3, 0.5, False) * 2
    def mixed_dtypes(x, wide, index):
        return (x * wide + x) * 2, x.type_as(wide) * 3 + 1, (x.t() * index + 1) * 2
    """
_STRUCTURE = """
    def intermediate_is_also_output(x, y):
        a = (x * y).tanh()
        b = a * x + a
        return a, b, b.cumsum(0) * a
    def one_output_twice(x, y):
        a = x * y + x
        return a, a, x
    def some_outputs_need_no_gradient(x, fixed):
        a = fixed * 2 + 1
        return a, a * x + x, (x * 2 > a), (x * 2).detach() * a
    def one_output_unused(x, y):
        a = x * 2 + y
        b, c = a.sigmoid() * x, a.tanh() * y
        return b.cumsum(0), c.detach()
    def detached_path(x, y):
        a = x * y
        return a * a.detach() + x
    def write_between_subgraphs(x, y):
        a = x * y + 1
        a.mul_(2)
        a[0] = y[1]
        return a.tanh() * x + a
    def without_grad_inside(x, y):
        a = x * y + x
        with torch.no_grad():
            b = x * y + y
        return a * b + a, b
    def recurrent(row, square):
        state = row
        for _ in range(3):
            state = (square.mv(state) * 0.25 + row).tanh()
        return state
    def dropout_and_its_gradient_agree(x):
        a = (x.detach().abs().repeat(8, 1) + 1).requires_grad_()
        dropped = torch.dropout(a * 2, 0.75, True) * 3
        gradient = torch.autograd.grad([dropped.sum()], [a])[0]
        assert gradient is not None
        return torch.allclose(gradient * a, dropped), gradient.max(), gradient.min()
    def second_derivative(row):
        a = (row * row * row + row.sin()).sum()
        gradient = torch.autograd.grad([a], [row], create_graph=True)[0]
        assert gradient is not None
        return gradient * 2
    """

CASES = [
    Programs("optimiser-derivatives", _FORMULAS, _INPUTS, gradients=True, writers=RECENT_WRITERS),
    Programs("optimiser-autodiff", _STRUCTURE, _INPUTS, gradients=True, writers=RECENT_WRITERS),
]
