"""The traits of an operator's result, from those of its operands."""

import ast
from collections.abc import Callable

from bc_suite.releases import Minor
from bc_suite.script import operators, types
from bc_suite.script.constants import ConstantFinder
from bc_suite.script.flow import Flow, Value
from bc_suite.script.source import called_name, keyword_argument, without_in_place
from bc_suite.script.traits import Traits, of_dtype, union

ReadTraits = Callable[[Value], Traits]

_CASTS = {
    "_cast_Byte": Traits.BYTE,
    "_cast_Half": Traits.FLOAT,
    "_cast_Float": Traits.FLOAT,
    "_cast_Double": Traits.FLOAT,
}
_NUMBERS = {
    types.FLOAT: Traits.FLOAT,
    types.INT: Traits.INTEGER,
    types.BOOL: Traits.BOOL,
    types.NUMBER: Traits.FLOAT | Traits.INTEGER,
}
# The numbers of the two memory formats.
_CHANNELS_LAST = {2, 3}
# The permutations that turn a batch of images with their channels last, or one such, into torch's order.
_CHANNELS_TO_FRONT = {(2, 0, 1), (0, 3, 1, 2), (0, -1, 1, 2), (0, 4, 1, 2, 3)}
_BATCH_FIRST_POSITION = 8


class CallTraits:
    """The rules for one call, as they were in the release `writer`."""

    def __init__(self, call: ast.Call, flow: Flow, constants: ConstantFinder, writer: Minor, read: ReadTraits) -> None:
        self._call = call
        self._flow = flow
        self._constants = constants
        self._writer = writer
        self._read = read
        self._name = without_in_place(called_name(call))
        # Those of the operands that hold tensors.
        self._tensors = [read(node) for node in call.args if flow.type_of(node).may_hold_tensors]
        self._dtypes = [traits & Traits.DTYPE for traits in self._tensors]

    def result(self) -> Traits:
        namespace = self._name.rpartition("::")[0]
        if namespace in ("quantized", "prepacked"):
            return Traits.DATA | self._packed_dtype(namespace) | self._packed_order(namespace)
        if namespace not in ("", "prim") or not isinstance(self._call.func, ast.Attribute) or "." in self._name:
            return Traits.ANYTHING
        return self._dtype() | self._shape() | self._order()

    @property
    def _numbers(self) -> list[Traits]:
        """The dtypes that the call's numbers stand for."""
        held = [self._flow.type_of(node).required.innermost for node in self._call.args]
        return [_NUMBERS[number] for number in held if number in _NUMBERS]

    def _packed_dtype(self, namespace: str) -> Traits:
        if namespace == "prepacked" or "dynamic" in self._name or "embedding" in self._name:
            return Traits.FLOAT
        return Traits.QUANTIZED

    def _packed_order(self, namespace: str) -> Traits:
        if namespace == "quantized" and "conv" in self._name:
            return Traits.IMAGE
        if "linear" in self._name:
            return Traits.NONE
        return union(map(self._read, self._call.args[:2])) & Traits.ORDER

    def _dtype(self) -> Traits:
        usual = self._usual_dtype()
        asked = self._dtype_argument()
        if asked is None:
            return usual
        match self._only_source(asked):
            case ast.Call(args=[tensor]) as source if called_name(source) == "prim::dtype":
                return self._read(tensor) & Traits.DTYPE
        dtype = Traits.NONE
        for number in self._constants.of(asked):
            dtype |= usual if number is None else of_dtype(number)
        return dtype

    def _dtype_argument(self) -> ast.expr | None:
        named = keyword_argument(self._call, "dtype")
        if named is None and self._name in ("to", "view"):
            for node in self._call.args[1:3]:
                if self._flow.type_of(node).required == types.INT:
                    return node
        return named

    def _only_source(self, node: ast.expr) -> Value:
        """What a variable holds, if it is set only once; anything else is itself."""
        slot = self._flow.reads.get(node)
        if slot and not slot.exposed and len(slot.sources) == 1:
            return slot.sources[0]
        return node

    def _usual_dtype(self) -> Traits:
        """The one that it gives unless asked for another."""
        if not self._dtypes:
            return self._constructed_dtype()
        first = self._dtypes[0]
        if self._name == "stft" and not self._may_return_complex():
            return Traits.FLOAT | (first & Traits.COMPLEX)
        # An in-place form can't promote.
        if called_name(self._call) in operators.PROMOTE:
            return self._promoted_dtype()
        if self._name in operators.MIX:
            return union(self._dtypes) | (union(self._numbers) & Traits.FLOAT)
        if self._flow.type_of(self._call).name == "Tuple":
            if self._name in operators.GIVE_VALUES_AND_INDICES:
                return first | Traits.INTEGER
            if self._name not in operators.GIVE_FLOATS:
                return first | Traits.ANY_DTYPE
        return _fixed_dtype(self._name, self._dtypes)

    def _constructed_dtype(self) -> Traits:
        if self._name == "prim::NumToTensor":
            return union(self._numbers)
        if self._name in operators.FROM_NUMBERS:
            return Traits.FLOAT | union(self._numbers)
        return Traits.FLOAT

    def _may_return_complex(self) -> bool:
        """`return_complex` is the last parameter of `stft`."""
        return bool(self._call.keywords) or not self._constants.of(self._call.args[-1]) <= {None, False}

    def _promoted_dtype(self) -> Traits:
        operands = self._dtypes + self._numbers[: 2 - len(self._dtypes)]
        either = union(operands)
        if self._writer < (1, 3):  # Arithmetic kept the dtype.
            return either if Traits.SCALAR in self._tensors[0] else operands[0]
        dtype = _common_dtype(operands)
        if self._name == "div":
            dtype |= Traits.FLOAT
        return dtype

    def _shape(self) -> Traits:
        if not self._tensors:
            return Traits.SCALAR if self._wraps_one_number() else Traits.DATA
        shape = union(self._tensors) & Traits.DATA
        if self._reduces_all() or all(Traits.SCALAR in traits for traits in self._tensors):
            shape |= Traits.SCALAR
        return shape

    def _wraps_one_number(self) -> bool:
        if self._name not in ("tensor", "as_tensor", "scalar_tensor", "prim::NumToTensor") or not self._call.args:
            return False
        return self._flow.type_of(self._call.args[0]) in _NUMBERS

    def _reduces_all(self) -> bool:
        if self._name in ("max", "min"):
            return len(self._call.args) == 1
        has_no_dim = len(self._tensors) == len(self._call.args)
        return self._name in operators.REDUCE and has_no_dim

    def _order(self) -> Traits:
        if self._name == "permute" and self._constants.of(self._call.args[-1]) & _CHANNELS_TO_FRONT:
            return Traits.IMAGE
        if self._name in operators.PERMUTE or self._name.startswith(("fft_", "linalg_")):
            return Traits.PERMUTED
        memory_format = keyword_argument(self._call, "memory_format")
        if memory_format and self._constants.of(memory_format) & _CHANNELS_LAST:
            return Traits.IMAGE
        if self._name in operators.RECUR and self._may_be_batch_first():
            return Traits.PERMUTED  # The result is then transposed.
        if self._name in operators.CONVOLVE:
            # Where an older one kept no order and that matters, a repair makes its result contiguous.
            keeps_order = self._writer >= (1, 12) and Traits.CHANNELS_LAST in union(self._tensors)
            return Traits.IMAGE if keeps_order else Traits.NONE
        if self._name in operators.LAY_OUT_AFRESH:
            return Traits.NONE
        return union(self._tensors) & Traits.ORDER

    def _may_be_batch_first(self) -> bool:
        if len(self._call.args) <= _BATCH_FIRST_POSITION:
            return False
        return self._constants.of(self._call.args[_BATCH_FIRST_POSITION]) != {False}


def _common_dtype(dtypes: list[Traits]) -> Traits:
    """Integers come out only if every operand may hold them."""
    if all(dtype & Traits.WHOLE for dtype in dtypes):
        return union(dtypes)
    return union(dtypes) & ~Traits.WHOLE


def _fixed_dtype(name: str, dtypes: list[Traits]) -> Traits:
    """The dtype of an operator that takes tensors, where its numbers don't matter."""
    first = dtypes[0]
    if name in operators.GIVE_BOOLS:
        return Traits.BOOL
    if name in operators.GIVE_INDICES or (name == "where" and len(dtypes) == 1):
        return Traits.INTEGER
    if name in operators.MAKE_REAL and Traits.COMPLEX in first:
        return (first & ~Traits.COMPLEX) | Traits.FLOAT
    if name in operators.MAKE_REAL:
        return first
    if name in operators.MAKE_COMPLEX or name.startswith("fft_"):
        return Traits.FLOAT | Traits.COMPLEX
    if name in operators.GIVE_FLOATS:
        return Traits.FLOAT | (first & Traits.COMPLEX)
    if name in operators.MULTIPLY:
        return _common_dtype(dtypes)
    if name in operators.ACCUMULATE and first & Traits.WHOLE:
        return first | Traits.INTEGER
    if name.startswith("quantize_"):
        return Traits.QUANTIZED
    if name.startswith("_cast_"):
        return _CASTS.get(name, Traits.INTEGER)
    if name in ("type_as", "to"):
        return dtypes[-1]
    if name == "where":
        return union(dtypes[1:])
    if name in ("max", "min") or name.startswith(("__", "bitwise_")):
        return union(dtypes)
    return first
