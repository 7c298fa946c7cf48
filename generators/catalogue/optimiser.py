"""Programs that tempt the executor's passes. The first round profiles each, and the later ones run it optimised.

Each pass has programs that it may rewrite, and near misses that it must leave alone.
"""

from math import inf, nan

from bc_suite.golden import values
from bc_suite.golden.values import Value
from generators.cases import ints, ramp, tensor
from generators.programs import RECENT_WRITERS, Programs

_INPUTS: dict[str, Value] = {
    "x": ramp(2, 3),
    "y": tensor([[0.5, -3, 2], [1.5, 4, -0.25]]),
    "row": tensor([1, -2, 0.5]),
    "square": ramp(3, 3),
    "odd": tensor([nan, inf, -inf, 0.0, -0.0, -1.5, 1e30, 1e-30]),
    "whole": tensor([-7, -1, 0, 3, 2**40 + 1], "int64"),
    "mask": tensor([True, False, True], "bool"),
    "order": tensor([1, 0], "int64"),
    "n": 3,
    "no_number": values.Float("nan"),
    "sizes": ints(4, -1, 7),
}
_SERIES: dict[str, list[Value]] = {"flag": [True, False], "trips": [11, 0, 1, 8, 17, -2], "k": [3, -7, 0]}

_PEEPHOLE = """
    def neutral_scalar_then_write(x):
        a, b, c, d = x + 0, x - 0, x * 1, x / 1
        a.add_(1)
        b.add_(2)
        c.add_(4)
        d.add_(8)
        return a, b, c, d, x
    def neutral_scalar_returned(x):
        return x + 0, x - 0, x * 1, x / 1, x.neg().neg(), x.clone(), torch.cat([x]), x.t().t(), x.contiguous()
    def neutral_float_then_write(x):
        a, b, c, d = x + 0.0, x * 1.0, x**1, 1 * x
        a.add_(1)
        b.add_(2)
        c.add_(4)
        d.add_(8)
        return a, b, c, d, x
    def neutral_scalar_then_write_to_source(x):
        source = x.neg()
        a, b = source + 0, source * 1
        source.mul_(3)
        return a.neg(), b.abs(), source
    def neutral_scalar_promotes(whole, mask):
        return (whole * 1.0).neg(), (whole + 0.0).neg(), (whole / 1.0).neg(), (mask + 0.0).neg(), mask * 1, whole / 1
    def nearly_neutral_scalars(x):
        return (x + 0.5) * 2, (x * 1.5) + 2, (x + 1) * 0, (0 - x) + 2, torch.add(x, 1, alpha=2), 1 / (x + 9)
    def rounding_division_by_one(x):
        return torch.div(x, 1, rounding_mode="floor").neg(), torch.div(x, 1, rounding_mode="trunc").neg()
    def algebra_fails_for_nan(odd):
        return odd * 0, odd * 0.0, odd - odd, odd / odd, odd == odd, odd != odd, odd >= odd, ~(odd < 0), odd + -odd
    def inverses_do_not_cancel(odd):
        return odd.log().exp(), odd.sqrt().pow(2), (odd * odd).sqrt(), (odd + 1e20) - 1e20, (odd * 1e20) / 1e20
    def large_values_overflow_midway(odd):
        return odd.exp().log(), odd.exp() / odd.exp(), odd.abs().pow(0.5), odd.reciprocal().reciprocal()
    def zeros_keep_their_sign(odd):
        return 1 / (odd * -1), 1 / odd.abs(), 1 / (odd - odd.abs())
    def neutral_tensors_broadcast_and_promote(row):
        return row + torch.zeros([2, 3]), row * torch.ones([2, 1]), row * torch.ones([3], dtype=torch.float64)
    def scalars_do_not_commute(x, whole):
        return (x + 1) * 2 - 3, x.clamp(0, 1).clamp(-2, -1), x.neg().relu().neg(), whole * 3 % 4, -whole % 4
    def selection_is_no_arithmetic(odd):
        kept = odd.isfinite()
        return torch.where(kept, odd, torch.ones_like(odd)), odd.masked_fill(~kept, 0), odd * kept, odd.nan_to_num()
    def casts_do_not_cancel(y, whole):
        return y.long().float(), (y / 3).half().float(), whole.int().long(), y.to(torch.bool).to(y.dtype)
    def activations_keep_nan(odd):
        return odd.relu() + 1, odd.clamp(-1, 1) * 2, torch.max(odd, odd.flip(0)) + 1, torch.min(odd * 2, odd.flip(0))
    def twice_undone_then_write(x):
        source = x + 1
        copy, view = source.neg().neg(), source.t().t()
        copy.add_(10)
        view.mul_(2)
        return source, copy
    def copies_stay_copies(x):
        a, b, c, d = x.clone(), x.to(x.dtype, copy=True), torch.cat([x]), x.repeat(1, 1)
        a.add_(1)
        b.add_(2)
        c.add_(4)
        d.add_(8)
        return a, b, c, d, x
    def no_ops_stay_aliases(x):
        source = x + 1
        source.contiguous().add_(1)
        source.flatten().add_(2)
        source.detach().add_(4)
        source.to(torch.float32).add_(8)
        return source
    def chained_views(x, row, square):
        expanded = row.expand([2, 3]).expand([2, -1, 3]) + 1
        turned = square.unsqueeze(0).transpose(0, 1).transpose(1, 2) + 1
        return expanded, turned, x.t().reshape(2, 3) + 1, x[:, 1:][:, 1:] + 1, x.t().contiguous().view(-1)
    def views_do_not_cancel(x):
        squeezed = x.unsqueeze(0).squeeze(1) + 1, x[:1].unsqueeze(0).squeeze() + 1
        return squeezed, x.flip(0).flip(1), x[:, :1].expand(2, 3).sum(), x.view(3, 2).t().flatten()
    def scalars_through_tensors(x, n):
        size = torch.ops.prim.NumToTensor(x.size(1))
        return int(size), int(torch.tensor(n / 2)), float(torch.tensor(n)), bool(torch.tensor(n - 3))
    def integer_identities(k):
        return k + 0, 0 - k, k * 1, k // 1, k / 2, k - k, k // 2 * 2, k * 2 // 2, k % 1, (k + 2) - 5, 5 - (k - 2)
    def float_algebra_fails_for_nan(no_number):
        a, b = no_number, -no_number
        return a == b, a != b, a <= a, a >= a, not a < 1.0, not a >= 1.0, a * 0.0, a - a
    def boolean_idioms(flag, k):
        kept, inverted = True if flag else False, False if flag else True
        return kept, inverted, flag == True, flag != True, flag == False, not (k == 3), not (k < 0), k != k
    def value_known_in_one_branch(k):
        if k == 3:
            a = k + 1
        else:
            a = k - 1
        if k != 0 or a > 0:
            a += 10 * k
        return a, k
    def optional_refinement(x, flag):
        maybe: Optional[Tensor] = None
        if flag:
            maybe = x
        was_none = maybe is None
        if maybe is None:
            maybe = -x
        return maybe + 1, was_none
    def shape_changed_in_place(x):
        a = x.clone()
        before = list(a.size()), a.dim()
        a.t_()
        a.unsqueeze_(0)
        return before, list(a.size()), a.dim(), a.size(-1), len(a.size())
    def uneven_chunks(x, odd):
        a, b, c = odd.chunk(3)
        d, e = (x + 1).chunk(2, -1)
        return a, b, c, d.sum(), e.sum(), len(x.chunk(5, 0))
    def addmm_with_factors(x, square, row):
        plain, scaled = torch.addmm(row, x, square), torch.addmm(row, x, square, beta=2, alpha=-3)
        ignored = torch.addmm(row * float("nan"), x, square, beta=0)
        return plain, scaled, ignored, torch.add(x.mm(square), row, alpha=2), torch.add(row, x.mm(square), alpha=2)
    """

_CONSTANTS = """
    def constant_tensor_written(x):
        total = torch.zeros([2, 3])
        total += x
        total += x
        return total * 1.5
    def constant_tensor_written_through_view(row):
        table = torch.ones([2, 3])
        table[1].add_(row)
        return table.sum(0)
    def constant_tensor_as_out(x):
        out, other = torch.zeros([2, 3]), torch.zeros([2, 3])
        torch.add(x, out + 1, out=out)
        return out + 2 * other
    def constant_containers_written(n):
        first, second, table = [1, 2], [1, 2], {"a": 1}
        first.append(n)
        table["a"] += n
        return first, second, table
    def constant_object_written(n):
        first, second = Tally(), Tally()
        first.add(n)
        return first.items, second.items, first.count, second.count
    def equal_constants_of_other_types(mask):
        return mask * 2, mask * 2.0, mask + 1, mask + 1.0, 1, 1.0, True, [1], [1.0], [True]
    def equal_tensors_of_other_types(mask):
        a, b = torch.tensor([1, 2, 3]), torch.tensor([1.0, 2.0, 3.0])
        return mask * a, mask * b, mask * b.double(), mask * a.view(3, 1), mask * torch.tensor(2), mask * a[1:2]
    def close_constants(n):
        return int((n * 1.0000000001 - n * 1.0) * 1e11), n + 4294967297, n + 1, "a" + str(n), "A" + str(n)
    def folded_arithmetic():
        return -7 // 2, -7 % 2, 7 % -2, 7 / 2, 2**-1, -7.5 // 2, int(-2.7), 1 << 40, 9007199254740993 + 2
    def folded_tensors(row):
        return row + torch.arange(3).flip(0) / 2, row * torch.full([3], 7).remainder(-4), row + torch.eye(3).t()[1]
    def constant_branches(x, n):
        a = x
        if 2 > 3:
            a = x * 100
        elif len([n, n]) == 2:
            a = x + 1
        for _ in range(0):
            a = a * 0
        return a
    def failing_constant_not_reached(row, n):
        if n > 5:
            row = row + torch.ones([2]).view(3)
        return row * 2
    def failing_constant_reached_raises(row):
        return row + torch.ones([2]).view(3)
    def grad_mode_is_no_constant(x):
        leaf = x.detach().requires_grad_()
        before = leaf * 2
        with torch.no_grad():
            inside = leaf * 2
        after = leaf * 2
        return before, inside, after
    def attribute_is_no_constant(n):
        self.count = 0
        before = self.count
        self.count += n
        self.buffer.fill_(1.0)
        old = self.buffer * 2
        self.buffer.add_(n)
        return before, self.count, old, self.buffer * 2
    """
_TALLY = """
    @script
    class Tally:
        def __init__(self):
            self.items = [0]
            self.count = 0

        def add(self, item: int):
            self.items.append(item)
            self.count += 1
    """
_STATE = """
    self.count = 0
    self.register_buffer("buffer", torch.zeros(2))
    """

_WRITES = """
    def same_expression_around_write(x):
        a = x.clone()
        before = a * 2
        a.add_(1)
        return before - 3 * (a * 2)
    def same_expression_around_write_to_view(x):
        a = x.clone()
        before = a.sum()
        a.t()[1].zero_()
        return before - 3 * a.sum()
    def same_expression_around_write_in_branch(x, flag):
        a = x.clone()
        before = a.exp()
        if flag:
            a.neg_()
        return before - a.exp()
    def same_expression_around_write_to_input(x):
        before = x + 1
        x.mul_(2)
        return before * (x + 1)
    def same_expression_one_written(x, y):
        a, b = x + y, x + y
        a.relu_()
        return a - b
    def similar_expressions(x, y):
        sums = x.sum(0)[:2] + x.sum(1) * 3 + x.sum(1, keepdim=True)
        joined = torch.cat([x, y]) - torch.cat([y, x])
        return (x - y) * (y - x), torch.add(x, y, alpha=2) * torch.add(x, y), sums, joined
    def same_expression_in_both_branches(x, flag):
        if flag:
            a = x.tanh() + 1
        else:
            a = x.tanh() - 1
        return a * x.tanh()
    def unused_result_of_write(x, y):
        a, b, c = x.clone(), x.clone(), x.clone()
        a.view(-1)[::2].fill_(7)
        torch.mul(x, y, out=b)
        c[y > 1] = -9.0
        return a, b, c
    def write_only_to_input(x, n):
        for step in range(n):
            x[0].add_(step)
        return n
    def write_through_containers(x):
        a, b, c = x.clone(), x.clone(), x.clone()
        listed, keyed, paired = [a], {"b": b}, (c, 1)
        listed[-1].add_(1)
        keyed["b"].add_(2)
        paired[0].add_(3)
        return a * 2, b * 2, c * 2
    def write_through_either_alias(x, flag):
        a, b = x + 1, x + 2
        chosen = a if flag else b
        chosen.zero_()
        return a + 1, b + 1
    def write_through_pieces(square):
        a = square.clone()
        a.unbind(0)[0].add_(1)
        a.split(2, 1)[1].mul_(2)
        left, right = a.chunk(2, 0)
        right.sub_(4)
        a.diagonal().neg_()
        a.reshape(-1).narrow(0, 1, 2).add_(8)
        return a + 1
    def write_in_function_and_fork(x):
        a = x.clone()
        before = a + 1
        bump(a)
        torch.jit._fork(bump, a).wait()
        return before, a + 1
    def write_keeps_dtype_and_shape(x, row):
        a = x + 1
        a.add_(row.double())
        a.mul_(row)
        b = (x * 2).gt_(0)
        return a, b, torch.zeros([2, 3], dtype=torch.int64).copy_(x), (x * 3).fill_(2), (x * 4).zero_()
    def read_between_writes(x):
        a = x * 2
        view = a[0]
        first = view.sigmoid()
        a.relu_()
        second = view.sigmoid()
        a += 1
        return first * second + view
    def statistics_updated_by_unused_call(x):
        mean, variance = x[0].clone(), x[1].abs()
        torch.batch_norm(x, None, None, mean, variance, True, 0.5, 1e-5, False)
        return mean, variance
    def unused_check_raises(x, n):
        if n > 2:
            raise ValueError("too many")
        return x + 1
    def unused_assert_in_loop_raises(x, n):
        for step in range(n):
            assert step < 2
        return x + 1
    """
_BUMP = """
    def bump(x):
        x.add_(1)
        return 0
    """

# Each changes `a`. A pass that overlooks one drops it as dead, or takes what is read after it for what was read before.
_EACH_WRITE = (
    "add_(y)", "sub_(y)", "mul_(y)", "div_(y)", "pow_(2)", "neg_()", "abs_()", "exp_()", "sigmoid_()", "tanh_()",
    "relu_()", "clamp_(0, 1)", "floor_()", "zero_()", "fill_(3)", "copy_(y)", "addcmul_(x, y)", "lerp_(y, 0.25)",
    "masked_fill_(y > 1, 3)", "masked_scatter_(y > 1, y)", "index_add_(0, order, y)", "index_copy_(0, order, y)",
    "index_fill_(1, order, 3)", "index_put_([order], y)", "scatter_(1, order[None], y)",
    "scatter_add_(1, order[None], y)", "addmm_(y, square)", "cumsum_(1)", "tril_()", "fill_diagonal_(3)",
)  # fmt: skip
_AROUND_WRITE = """
    def around_{name}write(x, y, square, order):
        a = x + 0.5
        before = a.sin()
        a.{write}
        return before, a.sin()
    """

_LOOPS = """
    def counted(row, trips):
        for step in range(trips):
            row = row * 0.5 + step
        return row
    def counted_by_constant(row):
        for step in range(5):
            row = row * 0.5 + step
        total = 0
        for step in range(67):
            total = (total * 3 + step) % 1009
        return row, total
    def stepped(trips):
        seen = [0]
        for index in range(trips, -3, -4):
            seen.append(index)
        return seen
    def carried_values_swap(trips):
        a, b, c = 0, 1, 5
        for _ in range(trips):
            a, b, c = b, a + b, a
        return a, b, c
    def nested(trips):
        total = 0
        for outer in range(3):
            for inner in range(trips - outer):
                total += outer * 100 + inner
        return total
    def early_exits(trips):
        total = 0
        for step in range(trips):
            if step % 3 == 1:
                continue
            if step > 12:
                break
            total += step
        while trips > 2:
            trips -= 3
        return total, trips
    def invariant_written_in_loop(row, n):
        a, total = row.clone(), row * 0
        for _ in range(n):
            total = total + a * 2
            a.add_(1)
        return total
    def fresh_tensor_at_each_trip(row):
        parts: List[Tensor] = []
        for step in range(3):
            part = torch.zeros([3])
            part[step] = row[step]
            parts.append(part)
        return torch.stack(parts)
    def shape_and_dtype_change_in_loop(mask, n):
        a, sizes = mask, [0]
        for _ in range(n):
            sizes.append(a.size(0))
            a = torch.cat([a, a[:1]]) * 1.5
        return a, sizes
    def list_built_by_writes(n):
        items = [n, 1]
        items.append(2)
        items.insert(-1, 3)
        items.insert(99, 4)
        items.insert(-99, 5)
        items[-2] = 6
        return items
    def list_read_between_writes(n):
        items = [n, 1]
        before = len(items), items[-1]
        alias = items
        alias.append(7)
        middle = len(items), items[-1]
        items.pop(0)
        return before, middle, len(items), items[0]
    def list_written_in_branch(n, flag):
        items = [n]
        if flag:
            items.append(2)
        return len(items), items[-1], items + [3]
    def list_of_tensors_written_before_cat(x, y):
        parts = [x, y]
        before = torch.cat(parts)
        parts[0] = -x
        parts.append(x)
        return before, torch.cat(parts), torch.cat([torch.cat([x, y], 1), x], 1), torch.cat([before, x])
    def literal_list_idioms(n):
        items = [n, n + 1, n + 2, n + 3]
        a, b = items[1:3]
        return items[-1], items[-4], items[::-1], items[-9:2], items[3:1], items[::3], a, b, len(items + items)
    def list_copies_stay_copies(sizes):
        whole, added = sizes[:], sizes + torch.jit.annotate(List[int], [])
        whole.append(1)
        added.append(2)
        return sizes, whole, added
    def length_known_in_one_branch(sizes, k):
        items = sizes[:k]
        if len(items) == 3:
            items.append(0)
            return len(items)
        return -len(items)
    def literal_dict_idioms(n):
        table, repeated, unknown = {"a": n, "b": 2}, {1: n, 2: 5, 1: 7}, {n: 1, 3: 2}
        return table["b"], len(table), repeated[1], len(repeated), unknown[3], len(unknown)
    def dict_read_between_writes(n):
        table = {"a": n}
        before = table["a"], len(table)
        table["a"] = 9
        table["b"] = 1
        return before, table["a"], len(table)
    def tuples_through_branches(x, flag):
        pair = (x, (1, 2.5))
        if flag:
            pair = (-x, (2, 0.5))
        return pair[0] * pair[-1][1], pair[1:], pair[1][0]
    def literal_list_out_of_range_raises(n):
        return [n, 1][2]
    def literal_dict_lacks_key_raises(n):
        return {"a": n}["b"]
    """

_PRODUCTS = """
    def sum_of_products(x, y, square):
        a, b = square.t(), square + 1
        return x.mm(square) + y.mm(a) + (x + y).mm(b) + (x * y).mm(a * b)
    def sum_of_products_with_factor(x, y, square):
        a, b = square.t(), square + 1
        return x.mm(square) + y.mm(a) - (x + y).mm(b) + 2 * (x * y).mm(a * b) + y.mm(b)
    def sum_of_products_of_other_shapes(x, y, square):
        return x.mm(square) + y[:1].mm(square) + x[:, :2].mm(square[:2]) + y[:, :1].mm(square[:1])
    def sum_of_transposed_products(x, y, square):
        a = square + 1
        return (x.mm(square).t() + y.mm(a).t() + (x + y).mm(a * a).t() + (x * y).mm(square).t()).contiguous()
    def sum_of_products_around_write(x, y, square):
        a = square.clone()
        first = x.mm(a) + y.mm(a)
        a.add_(1)
        return first + (x.mm(a) + y.mm(a))
    def products_with_one_left_side(x, square):
        a, b, c, d = square + 1, square + 2, square * 3, square.t()
        e, f, g, h = a * b, b * c, c * d, d * a
        return torch.stack([x.mm(a), x.mm(b), x.mm(c), x.mm(d), x.mm(e), x.mm(f), x.mm(g), x.mm(h)])
    def products_with_one_right_side(x, y, square):
        a, b, c, d, e, f = x + 1, y + 2, x * y, x - y, x * 3, y * y
        s = square
        return x.mm(s), y.mm(s), a.mm(s), b.mm(s), c.mm(s), d.mm(s), e.mm(s), f.mm(s), x.mm(s).mm(s)
    """

# Each draws from `x`, which is 64 halves, or from constants alone.
_DRAWS = {
    "rand": "torch.rand([64])",
    "randn": "torch.randn([64])",
    "randint": "torch.randint(9, [64])",
    "randint_low": "torch.randint(2, 9, [64])",
    "randperm": "torch.randperm(64)",
    "rand_like": "torch.rand_like(x)",
    "randn_like": "torch.randn_like(x)",
    "randint_like": "torch.randint_like(x, 9)",
    "bernoulli": "torch.bernoulli(x)",
    "bernoulli_p": "torch.bernoulli(x, 0.5)",
    "multinomial": "torch.multinomial(x, 64, True)",
    "normal": "torch.normal(x, x)",
    "normal_mean": "torch.normal(x, 1.0)",
    "poisson": "torch.poisson(x)",
    "dropout": "torch.dropout(x, 0.5, True)",
    "native_dropout": "torch.native_dropout(x, 0.5, True)[0]",
    "rrelu": "torch.rrelu(-x, 0.1, 0.9, True)",
    "uniform_in_place": "x.clone().uniform_()",
    "normal_in_place": "x.clone().normal_()",
}
_DRAWN_TWICE = """
    def {name}_twice():
        x = torch.full([64], 0.5)
        return torch.equal({draw}, {draw})
    """
_SEEDED = """
    def draws_differ_between_calls(flag):
        return torch.rand([3]) + 1
    def draws_differ_between_trips(n):
        return torch.stack([torch.rand([2]) for _ in range(n)])
    def draws_keep_their_order(row):
        first, second = torch.rand_like(row), torch.rand_like(row)
        return second * 2 + row, first * 3 + row
    def one_draw_used_twice(x, row):
        draw = torch.rand_like(row)
        return (x + draw) - (x * 2 + draw)
    def seeded_within(row):
        torch.manual_seed(5)
        first = torch.rand_like(row)
        torch.manual_seed(5)
        return first, torch.rand_like(row)
    """

_GUARDS = """
    def arithmetic(changing):
        return ((changing * 2 + 1).relu() * changing - changing.sum()).contiguous()
    def properties(changing):
        a = changing + 1
        is_wide = a.dtype == torch.float64
        return list(a.size()), a.dim(), a.size(-1), a.numel(), is_wide, a.is_floating_point(), a.requires_grad
    def branch_on_properties(changing):
        if changing.dim() == 2 and changing.size(0) == 2 and changing.dtype == torch.float32:
            return changing * 2 + int(changing.is_contiguous())
        return changing * 3 - 1
    def conversions(changing, x):
        a = changing.contiguous()
        return (a.type_as(x) + 1) * 2, x.type_as(a.detach()) + 1, a.float() * 3, a.view(-1) * 2
    def broadcasts(changing, row):
        return ((changing * row + changing) * row).flatten(), ((changing + 1).expand([2, 2, 3]) * 2).flatten()
    """
# The first is what the executor specialises for.
_CHANGING: list[Value] = [
    ramp(2, 3, requires_grad=True),
    ramp(2, 3),
    ramp(2, 1, requires_grad=True),
    ramp(3, requires_grad=True),
    ramp(2, 3, dtype="float64", requires_grad=True),
    ramp(2, 3, dtype="int64"),
    ramp(2, 3, strides=[1, 2], requires_grad=True),
]
_IN_PLACE = "".join(_AROUND_WRITE.format(name=write.partition("(")[0], write=write) for write in _EACH_WRITE)
_RANDOM = _SEEDED + "".join(_DRAWN_TWICE.format(name=name, draw=draw) for name, draw in _DRAWS.items())

CASES = [
    Programs("optimiser-peephole", _PEEPHOLE, _INPUTS, series=_SERIES, aliases=True),
    Programs("optimiser-constants", _CONSTANTS, _INPUTS, series=_SERIES, helpers=_TALLY, members=_STATE),
    Programs("optimiser-writes", _WRITES, _INPUTS, series=_SERIES, helpers=_BUMP),
    Programs("optimiser-each-write", _IN_PLACE, _INPUTS, rounds=2, writers=RECENT_WRITERS),
    Programs("optimiser-loops", _LOOPS, _INPUTS, series=_SERIES),
    Programs("optimiser-products", _PRODUCTS, _INPUTS),
    Programs("optimiser-random", _RANDOM, _INPUTS, series=_SERIES),
    Programs(
        "optimiser-guards",
        _GUARDS,
        _INPUTS,
        series={"changing": _CHANGING},
        gradients=True,
        modes=("grad", "no_grad"),
        writers=RECENT_WRITERS,
    ),
]
