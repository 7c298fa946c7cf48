"""What the tensors in a program can be: their dtypes, whether they have dimensions, and their memory order."""

import ast
import operator
from collections.abc import Callable, Iterable, Mapping
from enum import Flag, auto
from functools import reduce

from bc_suite.releases import Minor
from bc_suite.script import operators, types
from bc_suite.script.constants import ConstantFinder
from bc_suite.script.flow import STORES, Element, Flow, Slot, Value
from bc_suite.script.solver import Solver
from bc_suite.script.source import called_name
from bc_suite.script.uses import UseFinder


class Traits(Flag):
    """Each trait is something that a tensor may be, so one with FLOAT as its only dtype is shown to be a float."""

    NONE = 0
    FLOAT = auto()
    COMPLEX = auto()
    QUANTIZED = auto()
    BOOL = auto()
    BYTE = auto()
    INTEGER = auto()
    # The code does not settle the dtype, as for an input.
    ANY_DTYPE = auto()
    # The code makes it without dimensions.
    SCALAR = auto()
    # It comes from more than sizes and single numbers.
    DATA = auto()
    # The code makes it with other strides than contiguous ones, or leaves its strides to the caller.
    PERMUTED = auto()
    ANY_ORDER = auto()
    # It is permuted so that an image's channels lie last in memory.
    CHANNELS_LAST = auto()

    WHOLE = BOOL | BYTE | INTEGER | ANY_DTYPE
    DTYPE = WHOLE | FLOAT | COMPLEX | QUANTIZED
    ORDER = PERMUTED | ANY_ORDER | CHANNELS_LAST
    IMAGE = PERMUTED | CHANNELS_LAST
    ANYTHING = ANY_DTYPE | DATA | ANY_ORDER


Read = Callable[[Value], Traits]

# By the numbers that archived code spells dtypes with.
_DTYPES: dict[object, Traits] = {
    0: Traits.BYTE,
    11: Traits.BOOL,
    **dict.fromkeys((1, 2, 3, 4), Traits.INTEGER),
    **dict.fromkeys((5, 6, 7, 15), Traits.FLOAT),
    **dict.fromkeys((8, 9, 10), Traits.COMPLEX),
    **dict.fromkeys((12, 13, 14, 16, 17), Traits.QUANTIZED),
}
_CASTS = {"_cast_Byte": Traits.BYTE} | dict.fromkeys(("_cast_Float", "_cast_Double", "_cast_Half"), Traits.FLOAT)
_NUMBERS = {
    types.FLOAT: Traits.FLOAT,
    types.INT: Traits.INTEGER,
    types.BOOL: Traits.BOOL,
    types.NUMBER: Traits.FLOAT | Traits.INTEGER,
}
_CHANNELS_LAST = {2, 3}


def of_dtype(number: object) -> Traits:
    return _DTYPES.get(number, Traits.ANY_DTYPE)


def _union(traits: Iterable[Traits]) -> Traits:
    return reduce(operator.or_, traits, Traits.NONE)


class TraitFinder:
    """`given` has what is known of the attributes and inputs. Operators do as they did in the release `writer`."""

    def __init__(
        self, flow: Flow, constants: ConstantFinder, uses: UseFinder, given: Mapping[Slot, Traits], writer: Minor
    ) -> None:
        self._flow, self._constants, self._uses = flow, constants, uses
        self._given, self._writer = given, writer
        self.of: Solver[Value, Traits] = Solver(self._traits, Traits.NONE, operator.or_)

    def _traits(self, value: Value, read: Read) -> Traits:
        if isinstance(value, ast.expr) and not self._flow.type_of(value).may_hold_tensors:
            return Traits.NONE
        if (sources := self._flow.copied_from(value)) is not None:
            copied = _union(map(read, sources))
            return copied | self._from_outside(value) if isinstance(value, Slot) else copied
        match value:
            case Element(ast.Call() as call, position) if called_name(call) in operators.GIVE_VALUES_AND_INDICES:
                dtype = Traits.INTEGER if position else _union(map(read, call.args[:1])) & Traits.DTYPE
                return dtype | read(call) & ~Traits.DTYPE
            case Element(whole):
                return read(whole)
            case ast.Call():
                return self._result(value, read)
            case ast.Subscript(whole):
                return read(whole)
            case ast.Tuple(items):
                return _union(map(read, items))
            case ast.List(items) | ast.Dict(values=items):
                is_filled_later = any(use.name in STORES and use.position == 0 for use in self._uses.of(value))
                return _union(map(read, items)) | (read(self._flow.stored) if is_filled_later else Traits.NONE)
        return Traits.ANYTHING

    def _from_outside(self, slot: Slot) -> Traits:
        return self._given.get(slot, Traits.ANYTHING if slot.exposed else Traits.NONE)

    def _result(self, call: ast.Call, read: Read) -> Traits:
        name = called_name(call)
        namespace = name.partition("::")[0] if "::" in name else None
        if namespace in ("quantized", "prepacked"):
            gives_floats = namespace == "prepacked" or "dynamic" in name or "embedding" in name
            order = _union(map(read, call.args[:2])) & Traits.ORDER if "linear" not in name else Traits.NONE
            if namespace == "quantized" and "conv" in name:
                order = Traits.IMAGE
            return Traits.DATA | order | (Traits.FLOAT if gives_floats else Traits.QUANTIZED)
        if namespace not in (None, "prim") or not isinstance(call.func, ast.Attribute) or "." in name:
            return Traits.ANYTHING
        tensors = [read(each) for each in call.args if self._flow.type_of(each).may_hold_tensors]
        if not name.endswith("__"):
            name = name.removesuffix("_")
        return (
            self._dtype(name, call, tensors, read) | self._shape(name, call, tensors) | self._order(name, call, tensors)
        )

    def _asked_dtype(self, node: ast.expr, otherwise: Traits, read: Read) -> Traits:
        """The dtype that an argument asks for; None asks for the usual one."""
        slot = self._flow.reads.get(node)
        match slot.sources if slot and not slot.exposed else [node]:
            case [ast.Call(args=[tensor]) as call] if called_name(call) == "prim::dtype":
                return read(tensor) & Traits.DTYPE
        return _union(otherwise if each is None else of_dtype(each) for each in self._constants.of(node))

    def _dtype(self, name: str, call: ast.Call, tensors: list[Traits], read: Read) -> Traits:
        usual = self._usual_dtype(name, call, [each & Traits.DTYPE for each in tensors], tensors)
        asked = next((keyword.value for keyword in call.keywords if keyword.arg == "dtype"), None)
        if name in ("to", "view") and asked is None:
            by_position = (each for each in call.args[1:3] if self._flow.type_of(each).required == types.INT)
            asked = next(by_position, None)
        return self._asked_dtype(asked, usual, read) if asked else usual

    def _numbers(self, call: ast.Call) -> list[Traits]:
        """The dtypes that the call's numbers stand for."""
        held = []
        for argument in call.args:
            argument_type = self._flow.type_of(argument).required
            while argument_type.name == "List":
                argument_type = argument_type.item()
            if argument_type in _NUMBERS:
                held.append(_NUMBERS[argument_type])
        return held

    def _usual_dtype(self, name: str, call: ast.Call, dtypes: list[Traits], tensors: list[Traits]) -> Traits:
        if not dtypes:
            if name == "prim::NumToTensor":
                return _union(self._numbers(call))
            return Traits.FLOAT | (_union(self._numbers(call)) if name in operators.FROM_NUMBERS else Traits.NONE)
        if name == "stft" and not call.keywords and self._constants.of(call.args[-1]) <= {None, False}:
            return Traits.FLOAT | dtypes[0] & Traits.COMPLEX  # It is not asked to return complex values.
        if name in operators.PROMOTE and called_name(call) == name:
            return self._promoted(name, [*dtypes, *self._numbers(call)[: 2 - len(dtypes)]], tensors[0])
        if name in operators.MIX:
            return _union(dtypes) | _union(self._numbers(call)) & Traits.FLOAT
        if name in operators.GIVE_VALUES_AND_INDICES and self._flow.type_of(call).name == "Tuple":
            return dtypes[0] | Traits.INTEGER
        if self._flow.type_of(call).name == "Tuple" and name not in operators.GIVE_FLOATS:
            return dtypes[0] | Traits.ANY_DTYPE
        return _fixed_dtype(name, dtypes)

    def _promoted(self, name: str, dtypes: list[Traits], first: Traits) -> Traits:
        either = _union(dtypes)
        if self._writer < (1, 3):  # Arithmetic kept the dtype.
            return either if Traits.SCALAR in first else dtypes[0]
        result = either & ~Traits.WHOLE | (Traits.FLOAT if name == "div" else Traits.NONE)
        return result | either if all(each & Traits.WHOLE for each in dtypes) else result

    def _shape(self, name: str, call: ast.Call, tensors: list[Traits]) -> Traits:
        if not tensors:
            is_single = bool(call.args) and self._flow.type_of(call.args[0]) in _NUMBERS
            makes_one = name in ("tensor", "as_tensor", "scalar_tensor", "prim::NumToTensor")
            return Traits.SCALAR if is_single and makes_one else Traits.DATA
        data = _union(tensors) & Traits.DATA
        reduces = name in operators.REDUCE and len(tensors) == len(call.args) and name not in ("max", "min")
        if reduces or (name in ("max", "min") and len(call.args) == 1):
            return data | Traits.SCALAR
        return data | (Traits.SCALAR if all(Traits.SCALAR in each for each in tensors) else Traits.NONE)

    def _order(self, name: str, call: ast.Call, tensors: list[Traits]) -> Traits:
        formats = [keyword.value for keyword in call.keywords if keyword.arg == "memory_format"]
        if name == "permute" and any(map(_moves_channels, self._constants.of(call.args[-1]))):
            return Traits.IMAGE
        if name in operators.PERMUTE or name.startswith(("fft_", "linalg_")):
            return Traits.PERMUTED
        if any(self._constants.of(each) & _CHANNELS_LAST for each in formats):
            return Traits.IMAGE
        if name in operators.RECUR and len(call.args) > 8 and self._constants.of(call.args[8]) != {False}:
            return Traits.PERMUTED  # With batch_first, the result is transposed.
        if name in operators.CONVOLVE:
            # Where an older one kept no order and that matters, a repair makes its result contiguous.
            keeps_order = self._writer >= (1, 12) and Traits.CHANNELS_LAST in _union(tensors)
            return Traits.IMAGE if keeps_order else Traits.NONE
        return Traits.NONE if name in operators.LAY_OUT_AFRESH else _union(tensors) & Traits.ORDER


def _moves_channels(dims: object) -> bool:
    """Whether a permutation turns a batch of images with their channels last, or one such, into torch's order."""
    return dims in ((2, 0, 1), (0, 3, 1, 2), (0, -1, 1, 2), (0, 4, 1, 2, 3))


def _fixed_dtype(name: str, dtypes: list[Traits]) -> Traits:
    """The dtype of an operator that takes tensors, where its numbers don't matter."""
    first = dtypes[0]
    if name in operators.GIVE_BOOLS:
        return Traits.BOOL
    if name in operators.GIVE_INDICES or (name == "where" and len(dtypes) == 1):
        return Traits.INTEGER
    if name in operators.MAKE_REAL:
        return first & ~Traits.COMPLEX | (Traits.FLOAT if Traits.COMPLEX in first else Traits.NONE)
    if name in operators.MAKE_COMPLEX or name.startswith("fft_"):
        return Traits.FLOAT | Traits.COMPLEX
    if name in operators.GIVE_FLOATS:
        return Traits.FLOAT | first & Traits.COMPLEX
    if name in operators.MULTIPLY:
        return _union(dtypes) if all(each & Traits.WHOLE for each in dtypes) else _union(dtypes) & ~Traits.WHOLE
    if name in operators.ACCUMULATE and first & Traits.WHOLE:
        return first | Traits.INTEGER
    if name.startswith("quantize_"):
        return Traits.QUANTIZED
    if name.startswith("_cast_"):
        return _CASTS.get(name, Traits.INTEGER)
    if name in ("type_as", "to"):
        return dtypes[-1]
    if name == "where":
        return _union(dtypes[1:])
    return _union(dtypes) if name in ("max", "min") or name.startswith(("__", "bitwise_")) else first
