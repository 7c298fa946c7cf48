"""The language's builtins at their edges. Operands are inputs, since the compiler would fold literals.

Each result is Python's too. Where TorchScript departs from Python, a later torch may mend that, so nothing is frozen.
"""

from collections.abc import Iterable
from itertools import product

from bc_suite.golden import values
from bc_suite.golden.record import Tolerance
from bc_suite.golden.values import Value
from generators.cases import ints, ramp
from generators.programs import Programs

# A float is a double.
_DOUBLE = Tolerance(rtol=1e-13, atol=0)
_NAN, _INFINITY, _MINUS_INFINITY = values.Float("nan"), values.Float("inf"), values.Float("-inf")


def _pairs(left: Iterable[Value], right: Iterable[Value]) -> values.List:
    return values.List([values.Tuple(list(pair)) for pair in product(left, right)])


_TEXTS = ["", " ", "a", "abcabc", "aaa", "  two  words\t\n", "A,b,,C,", "Title Case", "it's 1st", "UP9", "007", "-12"]
_INPUTS: dict[str, Value] = {
    "whole": ints(0, 1, -1, 7, -8, 255, 2**31, -(2**31) - 1, 2**53 + 1, 2**63 - 1),
    "int_pairs": _pairs([7, -7, 6, 0, 2**53 + 1, -(2**62)], [2, -2, -1, 7, 2**53]),
    "finite": values.List([0.0, -0.0, 0.5, -0.5, 1.5, 2.5, -2.5, -2.7, 0.1, 1e-300, 4503599627370497.0, 3e9]),
    "unbounded": values.List([1.0, -0.0, _NAN, _INFINITY, _MINUS_INFINITY]),
    "float_pairs": _pairs([7.5, -7.5, 6.0, 0.1, 1e17], [2.0, -2.0, 0.25]),
    "odd_pairs": _pairs([1.0, -0.0, _NAN, _INFINITY], [1.0, 0.0, _NAN, _MINUS_INFINITY]),
    "mixed_pairs": _pairs([7, -7, 2, 2**24 + 1], [2.0, -2.5, 16777216.0]),
    "texts": values.List(list(_TEXTS)),
    "searches": _pairs(["", "abcabc", "aaa", "A,b,,C,"], ["a", "aa", "bc", ",", "abcabcd"]),
    "bounds": _pairs([-9, -2, 0, 1, 5, 9], [-9, -1, 0, 3, 9]),
    "within": _pairs([-9, -3, 0, 1, 2], [2, 3, 5, 9]),
    "text": "abcab",
    "items": ints(3, -1, 4, -1, 5),
    "table": values.Dict([("b", 2), ("a", 1), ("", 0)]),
    "zero": 0,
    "x": ramp(2, 3),
}

_NUMBERS = """
    def int_division(int_pairs):
        return [(a // b, a % b, divmod(a, b)) for a, b in int_pairs]
    def int_true_division(int_pairs):
        return [a / b for a, b in int_pairs]
    def int_arithmetic(int_pairs):
        return [(a + b, a - b, a % 1000 * b, min(a, b), max(a, b), math.gcd(a, b)) for a, b in int_pairs]
    def int_comparisons(int_pairs):
        return [(a == b, a != b, a < b, a <= b, a > b, a >= b) for a, b in int_pairs]
    def int_bits(int_pairs):
        return [(a & b, a | b, a ^ b, a >> b % 60, a % 8 << b % 60) for a, b in int_pairs]
    def int_conversions(whole):
        return [(-a, abs(a), bool(a), float(a), str(a), int(str(a)), hex(a), oct(a), bin(a)) for a in whole]
    def int_powers(items, zero):
        return [(float(a**3), float(a**zero), a**-2, math.pow(a, 2), math.factorial(a + 15)) for a in items[:3]]
    def float_rounding(finite):
        return [(int(a), math.floor(a), math.ceil(a), float(round(a)), bool(a), math.modf(a)) for a in finite]
    def float_signs(finite):
        return [[math.copysign(1.0, b) for b in [a, -a, abs(a), math.fabs(a), a * 1.0, a + 0.0]] for a in finite]
    def float_parts(finite):
        return [(math.frexp(a), math.ldexp(a, -3), a + 1e-9 - a) for a in finite]
    def float_division(float_pairs):
        return [(a / b, a // b, a % b, divmod(a, b), math.fmod(a, b), math.remainder(a, b)) for a, b in float_pairs]
    def float_classes(unbounded):
        return [(math.isnan(a), math.isinf(a), math.isfinite(a), bool(a), abs(a), -a) for a in unbounded]
    def float_comparisons(odd_pairs):
        return [(a == b, a != b, a < b, a <= b, a > b, a >= b, a in [b + 0.0]) for a, b in odd_pairs]
    def float_arithmetic(odd_pairs):
        return [(a + b, a - b, a * b, math.atan2(a, b)) for a, b in odd_pairs]
    def int_with_float(mixed_pairs):
        return [(a + b, b - a, a * b, a / b, a // b, a % b, b % a, a == b, a < b, b >= a) for a, b in mixed_pairs]
    def extremes_of_int_and_float(mixed_pairs):
        return [(float(min(a, b)), float(max(b, a))) for a, b in mixed_pairs]
    def math_near_zero(finite):
        return [(math.expm1(-abs(a)), math.log1p(abs(a)), math.asinh(a), math.tanh(a), math.erf(a)) for a in finite]
    def math_at_infinity(unbounded):
        return [(math.exp(a), math.atan(a), math.tanh(a), math.erfc(a), math.sqrt(abs(a)), a**0.0) for a in unbounded]
    def math_of_ints(whole):
        return [(math.sqrt(a), math.log(a), math.log(a, 2), math.log10(a), math.radians(a)) for a in whole[5:7]]
    def floors_of_ints(whole):
        return [(math.floor(a), math.ceil(a)) for a in whole[:8]]
    def parsing(text):
        empty = text[:0]
        return [float(empty + a) for a in ["1e3", "-.5", "inf", "-inf", "nan", "0.1"]], int(empty + "-007")
    def scalars_of_tensors(x):
        return int(x[0, 1] * 7), float(x.double()[0, 1] / 3), bool(x[0, 1]), int(x.long()[0, 0] - 9007199254740993)
    def complex_numbers(float_pairs):
        pairs = [(complex(a, b), complex(b, 1.0)) for a, b in float_pairs]
        return [(a * b, a / b, a - b, abs(a), a == b) for a, b in pairs]
    def floor_division_by_zero_raises(zero):
        return 7 // zero
    def divmod_by_zero_raises(zero):
        return divmod(7, zero)
    def negative_factorial_raises(zero):
        return math.factorial(zero - 1)
    def int_of_words_raises(text):
        return int("12" + text)
    def float_of_words_raises(text):
        return float("1.5" + text)
    """

_STRINGS = """
    def cases(texts):
        return [(a.upper(), a.lower(), a.capitalize(), a.title(), a.swapcase()) for a in texts]
    def classes(texts):
        return [(a.isdigit(), a.isalpha(), a.isalnum(), a.isspace(), a.isupper(), a.islower()) for a in texts]
    def stripping(texts):
        return [(a.strip(), a.lstrip(), a.rstrip(), a.strip("ac"), a.lstrip("0-"), a.rstrip(""), len(a)) for a in texts]
    def padding(texts):
        return [(a.ljust(4, "*"), a.rjust(4), a.rjust(-1), a.center(len(a) + 4, "*"), a[1:].zfill(4)) for a in texts]
    def splitting_at_spaces(texts):
        return [(a.split(), a.split(" "), a.splitlines(), "-".join(a.split()), list(a)) for a in texts]
    def searching(searches):
        return [(a.find(b), a.rfind(b), a.count(b), b in a, a.startswith(b), a.endswith(b)) for a, b in searches]
    def searching_within(text, within):
        return [(text.find("b", a, b), text.rfind("a", a, b), text.count("ab", a, b)) for a, b in within]
    def splitting(searches):
        return [(a.split(b), a.split(b, 1), a.rsplit(b, 1), a.partition(b), a.rpartition(b)) for a, b in searches]
    def replacing(searches):
        return [(a.replace(b, ""), a.replace(b, b + b), a.replace(b, "-", 1), a.replace(b, "", 0)) for a, b in searches]
    def ordering(searches, texts):
        return [(a == b, a != b, a < b, a <= b, a > b, a >= b) for a, b in searches], sorted(texts)
    def slicing(text, bounds):
        return [(text[a:b], text[a:], text[:b], text[a:b:2]) for a, b in bounds], text[-1], text[-5]
    def characters(text, zero):
        return [ord(a) for a in text], chr(zero + 65), ord(chr(zero)), len(text + chr(zero) + text)
    def formatting(text, zero):
        braces = "{} {} {} {} {}".format(text, zero - 3, zero == 0, [zero, 1], zero + 0.5)
        return braces, "%s %d%% %f" % (text, zero - 3, zero + 0.25), f"{text}:{zero}", str(zero > 0), str((zero, 1))
    def escapes(text):
        return text + "\\t\\n\\\\ \\"'", len(text + "\\0a")
    def index_past_the_end_raises(text):
        return text[5]
    def index_before_the_start_raises(text):
        return text[-6]
    def absent_part_raises(text):
        return text.index("z")
    def empty_separator_raises(text):
        return text.split("")
    def ord_of_several_raises(text):
        return ord(text)
    """

_CONTAINERS = """
    def slices(items, bounds):
        return [(items[a:b], items[a:], items[:b], items[a:b:2]) for a, b in bounds]
    def slices_backwards(items, bounds):
        return [(items[a:b:-1], items[a::-2], items[:b:-1]) for a, b in bounds], items[::-1]
    def ranges(bounds):
        return [(list(range(a, b)), list(range(a, b, 4)), list(range(a, b, -3))) for a, b in bounds]
    def insertions(items):
        items = items.copy()
        for place in [0, -1, 2, 99, -99, len(items)]:
            items.insert(place, place)
        return items
    def removals(items):
        items = items.copy()
        popped = items.pop(), items.pop(-4)
        items.extend([7, 8, -1])
        items.remove(-1)
        del items[-2]
        items[-1] = 9
        return popped, items
    def searches(items):
        return items.index(-1), items.count(-1), items.count(9), 5 in items, 9 not in items, items[-5], items[4]
    def folds(items, zero):
        none = items[:zero]
        flags = [a > 0 for a in items]
        return min(items), max(items), sum(items), sum(none), any(flags), all(flags), any(none), all(none), bool(none)
    def sorting(items, finite):
        ascending = sorted(items)
        backwards = items.copy()
        backwards.sort(reverse=True)
        pairs = sorted([(a % 2, -a) for a in items])
        return items, ascending, backwards, sorted(finite), pairs, sorted([a > 0 for a in items])
    def sorting_is_stable(items):
        entries = [Entry(items[place % 5], place) for place in range(15)]
        entries.sort()
        return [entry.place for entry in entries]
    def copies_and_aliases(items, zero):
        items = items.copy()
        alias, copied, listed, nested = items, items.copy(), list(items), [items[:1]] * 2
        alias += [6]
        copied.reverse()
        listed.clear()
        nested[0].append(2)
        return items, copied, listed, nested, items * zero, items + items[:1]
    def equality(items):
        return items == items[:], items == items[:4], items != items[::-1], (items[1], 2) == (items[3], 2)
    def iteration(items, text, x):
        zipped = [(a, b) for a, b in zip(items, text[:3])]
        return zipped, [(place, a) for place, a in enumerate(items)], [row.sum() for row in x]
    def unpacking(items):
        first, *middle, last = (items[0], items[1], items[2], items[3])
        a, b = items[-2:]
        a, b = b, a
        return first, middle[1], last, a, b
    def short_circuits(items, zero):
        return zero != 0 and 7 // zero > 1, zero == 0 or items[99] > 0, items[99] if zero > 0 else -1
    def lookups(table):
        return table[""], table.get("z"), table.get("z", -1), table.get("", -1), "a" in table, "z" in table, len(table)
    def order_of_keys(table):
        fresh = {"b": table["b"], "a": table["a"], "c": 3}
        fresh["b"] = 7
        del fresh["a"]
        fresh["a"] = 8
        fresh.update({"d": 4, "c": 5})
        return list(fresh.keys()), list(fresh.values()), [key for key in fresh]
    def dict_writes(table):
        copied = table.copy()
        taken = copied.pop("a"), copied.pop("z", -1), copied.setdefault("b", 9), copied.setdefault("new", 9)
        return taken, copied, table
    def keys_of_other_types(whole, finite):
        by_int, by_float = {a: str(a) for a in whole}, {a: place for place, a in enumerate(finite)}
        return by_int, len(by_float), by_float[0.0], dict([("k", 1), ("k", 2)])
    def lists_of_tensors(x):
        floats: List[List[float]] = x.t().tolist()
        whole: List[int] = (x[0].long() + 9007199254740993).tolist()
        none: List[List[float]] = x[:, :0].tolist()
        return floats, whole, none, torch.tensor(floats), torch.tensor(whole), len(x)
    def index_past_the_end_raises(items):
        return items[5]
    def index_before_the_start_raises(items):
        return items[-6]
    def assignment_past_the_end_raises(items):
        items[5] = 0
    def deletion_past_the_end_raises(items):
        del items[5]
    def pop_from_empty_raises(items):
        return items[:0].pop()
    def absent_item_raises(items):
        return items.index(9)
    def absent_removal_raises(items):
        items.remove(9)
    def max_of_none_raises(items):
        return max(items[:0])
    def unpacking_too_many_raises(items):
        a, b = items
        return a + b
    def range_without_step_raises(zero):
        return list(range(0, 3, zero))
    def absent_key_raises(table):
        return table["z"]
    def absent_pop_raises(table):
        return table.pop("z")
    def ragged_tensor_raises(items):
        return torch.tensor([items, items[1:]])
    """
_ENTRY = """
    @script
    class Entry:
        def __init__(self, key: int, place: int):
            self.key = key
            self.place = place

        def __lt__(self, other: "Entry"):
            return self.key < other.key
    """

CASES = [
    Programs("builtins-numbers", _NUMBERS, _INPUTS, rounds=1, tolerance=_DOUBLE),
    Programs("builtins-strings", _STRINGS, _INPUTS, rounds=1),
    Programs("builtins-containers", _CONTAINERS, _INPUTS, rounds=1, helpers=_ENTRY),
]
