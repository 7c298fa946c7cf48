"""The operators whose results are random or uninitialised, held to what every sound stream and allocator gives."""

from generators.cases import tensor
from generators.programs import RECENT_WRITERS, Programs

_INPUTS = {"row": tensor([1.5, -2, 0.25])}
_HELPERS = """
    def floats():
        return [torch.float32, torch.float64, torch.float16, torch.bfloat16]

    def is_near(share: Tensor, expected: float):
        # Of 40,000 draws, which makes this eight standard errors or more.
        return bool((share.double().mean() - expected).abs() < 0.02)
    """

# A float32 draw has 24 bits, so a fault at one end of them needs some 2**25 draws to show.
_DRAWS = """
    def uniform_stays_below_its_end(row):
        narrow = [row.new_empty(40000).uniform_(1.0, 1 + 2.0**-18).max() < 1 + 2.0**-18]
        return narrow + [torch.rand(40000, dtype=dtype).max() < 1 for dtype in floats()]
    def the_rarest_draws(row):
        room, never = row.new_empty(1 << 20), row.new_zeros(1 << 20)
        return {
            "exponential is positive": all([bool(room.exponential_().min() > 0) for _ in range(48)]),
            "bernoulli of 0 is 0": all([not bool(never.bernoulli().any()) for _ in range(32)]),
        }
    def certainties(row):
        return [{
            "bernoulli": row.to(dtype).repeat(50).bernoulli_(0.0).any(),
            "of 1": row.to(dtype).repeat(50).bernoulli_(1.0).all(),
            "normal with no spread": row.to(dtype).repeat(9).normal_(2.0, 0.0).sum(),
            "empty range": row.to(dtype).clone().uniform_(2.0, 2.0), "poisson of 0": (row * 0).to(dtype).poisson(),
            "positive": row.to(dtype).repeat(20000).exponential_().min() >= 0,
            "geometric": row.to(dtype).repeat(20000).geometric_(0.999).min(),
            "finite": row.to(dtype).repeat(20000).normal_().isfinite().all(),
        } for dtype in floats()]
    def wide_ranges_are_even(row):
        return [is_near(torch.randint(3 << bits, [40000]) < 1 << bits, 1 / 3) for bits in [1, 22, 30, 31, 40]]
    def ranges_keep_their_bounds(row):
        drawn = [torch.randint(-3, 3, [4000], dtype=dtype) for dtype in floats() + [torch.int8, torch.int64]]
        far = torch.randint(9007199254740993, 9007199254740996, [400])
        whole = [torch.empty(40000, dtype=dtype).random_() for dtype in [torch.bool, torch.uint8, torch.int8]]
        return [torch.stack([x.min(), x.max()]) for x in drawn + whole + [far]]
    def permutations_have_each_number(row):
        counts = [row.size(0) - 3, 1, 100, 40000]
        long = [torch.randperm(n).sort()[0].equal(torch.arange(n)) for n in counts]
        return long, [torch.randperm(100, dtype=dtype).long().sort()[0].equal(torch.arange(100)) for dtype in floats()]
    def multinomial_keeps_to_its_weights(row):
        uneven = torch.tensor([1.0, 1e-12, 0.0, 1e-20, 3.0]).repeat(200, 1)
        return [{
            "each once": (x.multinomial(4).sort()[0] == torch.tensor([0, 1, 3, 4])).all(),
            "never a weight of 0": (x.multinomial(300, True) == 2).any(),
            "in proportion": is_near(x.multinomial(200, True) == 4, 0.75),
            "transposed": is_near(x.t().contiguous().t().multinomial(200, True) == 4, 0.75),
        } for x in [uneven, uneven.double()]]
    def nothing_is_drawn(row):
        none = row[:0].clone()
        return [
            none.normal_(), none.uniform_(), none.exponential_(), none.bernoulli(), none.poisson(), none.random_(3),
            none.cauchy_(), none.geometric_(0.5), none.log_normal_(), torch.rand_like(none), torch.randn([2, 0]),
            torch.normal(none, none), F.dropout(none, 0.5, True), torch.randint(3, [0]),
        ]
    def means_and_spreads_broadcast(row):
        return torch.normal(row, row.new_zeros([2, 1])), torch.normal(row[:, None], row.new_zeros([2]))
    def reversed_range_raises(row):
        return torch.randint(row.size(0), 1, [2])
    def empty_range_raises(row):
        return torch.randint(row.size(0), 3, [2])
    def range_past_its_dtype_raises(row):
        return torch.randint(row.size(0) * 100, [2], dtype=torch.uint8)
    def negative_permutation_raises(row):
        return torch.randperm(-row.size(0))
    def permutation_past_its_dtype_raises(row):
        return torch.randperm(row.size(0) * 1000, dtype=torch.float16)
    def negative_weight_raises(row):
        return row.multinomial(1)
    def weights_of_zero_raises(row):
        return (row * 0).multinomial(2, True)
    def weight_that_is_no_number_raises(row):
        return row.log().abs().multinomial(1)
    def negative_rate_raises(row):
        return row.poisson()
    def negative_spreads_raises(row):
        return torch.normal(row, row)
    def probabilities_out_of_range_raises(row):
        return row.bernoulli()
    """

_SIZES = """
    def strides_are_as_given(row):
        n = row.size(0)
        made = [
            torch.empty_strided([n, 2], [1, 7]), torch.empty_strided([n, 0], [5, 9]), torch.empty_strided([n], [0]),
            row.new_empty_strided([2, n], [0, 2]), torch.empty_permuted([2, n, 4], [2, 0, 1]), torch.empty([n, 0, 2]),
            torch.empty_like(torch.empty([2, n, 4]).transpose(0, 2)), torch.empty_like(row.expand(2, n)),
            torch.empty_like(torch.empty([4, n]).t()[::2]), torch.rand_like(torch.empty([2, n]).t()),
        ]
        return [(x.shape, x.stride()) for x in made]
    def no_strides_raises(row):
        return torch.empty_strided(row.shape, row.shape[:0])
    def more_strides_than_sizes_raises(row):
        return row.new_empty_strided(row.shape, [1, 1])
    def negative_stride_raises(row):
        return torch.empty_strided([row.size(0), 2], [2, -1])
    def negative_size_raises(row):
        return torch.empty([-row.size(0), -2])
    def negative_strided_size_raises(row):
        return row.new_empty_strided([-2], [1])
    def size_that_overflows_raises(row):
        return row.new_empty([1 << 62, 4])
    def stride_that_overflows_raises(row):
        return torch.empty_strided([row.size(0), 2], [1 << 62, 1])
    def no_elements_with_strides_that_overflow_raises(row):
        return torch.empty([row.size(0) - 3, 1 << 62, 1 << 62, 4])
    def repeated_dimension_raises(row):
        return torch.empty_permuted([row.size(0), 2], [0, 0])
    def channels_last_of_a_vector_raises(row):
        return torch.empty_like(row, memory_format=torch.channels_last)
    """

CASES = [
    Programs("promises-draws", _DRAWS, _INPUTS, helpers=_HELPERS, rounds=1, writers=RECENT_WRITERS),
    Programs("promises-sizes", _SIZES, _INPUTS, rounds=1, writers=RECENT_WRITERS),
]
