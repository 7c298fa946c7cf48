"""The one model of an archive's code: what can be known without running it, given the data saved with it."""

import ast
from collections import defaultdict
from collections.abc import Collection, Iterator
from functools import cached_property
from math import isclose, isfinite
from typing import NamedTuple
from weakref import WeakKeyDictionary

from bc_suite import releases
from bc_suite.archive.container import Container
from bc_suite.archive.elements import elements
from bc_suite.archive.objects import DTYPES, Pairs, StoredTensor
from bc_suite.archive.read import Archive
from bc_suite.model.origins import OriginFinder
from bc_suite.releases import Minor
from bc_suite.schemas import overloads
from bc_suite.schemas.schema import Schema
from bc_suite.script.constants import VARIABLE, ConstantFinder, Constants
from bc_suite.script.contents import Contents, ContentsFinder, of_plain
from bc_suite.script.flow import Flow, Slot, Value
from bc_suite.script.inference import infer
from bc_suite.script.source import Invocation, Member, called_name
from bc_suite.script.trait_finder import TraitFinder
from bc_suite.script.traits import Traits, of_dtype
from bc_suite.script.uses import UseFinder

_DTYPE_NUMBERS = {dtype.name: number for number, dtype in enumerate(DTYPES)}
_TODAY = releases.minor(releases.REFERENCE)
_PLAIN = (type(None), bool, int, float, str)
_MOST_SAVED_VALUES = 8
_SHORT_DECIMALS = 4
_FEW_DISTINCT = 4

# An analysis must not refer to its archive, or neither would ever be freed.
_analyses: "WeakKeyDictionary[Archive, Analysis]" = WeakKeyDictionary()


class KnownInput(NamedTuple):
    """A tensor that one of the root module's methods is known to be given."""

    method: str
    position: int
    dtype: str


def analyse(archive: Archive) -> "Analysis":
    """Everyone who asks about one open archive gets the same analysis."""
    if archive not in _analyses:
        _analyses[archive] = Analysis(archive)
    return _analyses[archive]


class Analysis:
    """An archive's calls, types, constants and call graph. Each part is worked out when it is first asked for."""

    def __init__(self, archive: Archive) -> None:
        self.program = archive.program
        self.format_version = archive.format_version
        self._container = archive.container
        self._root = archive.root
        self._constant_table = archive.constants

    @cached_property
    def flow(self) -> Flow:
        """The type of each expression, where its value comes from, and which function calls which."""
        return infer(self.program, self._root.owner, overloads.result_type)

    def overloads(self, call: Invocation) -> list[Schema]:
        """Those that a call of an operator may resolve to. There are several only if a type is not known."""
        matches = overloads.resolve(call.name, self.flow.argument_types(call.node))
        return [matched.schema for matched in matches]

    @cached_property
    def constants(self) -> ConstantFinder:
        """For any use of the module, even with its attributes set to other values."""
        saved = {member: values | {VARIABLE} for member, values in self._saved_constants.items()}
        return ConstantFinder(self.flow, saved)

    @cached_property
    def constants_as_saved(self) -> ConstantFinder:
        """For the module with the attributes that it was saved with, in either training mode."""
        saved = {member: values for member, values in self._saved_constants.items() if member.name != "training"}
        return ConstantFinder(self.flow, saved)

    @cached_property
    def uses(self) -> UseFinder:
        return UseFinder(self.flow)

    @cached_property
    def origins(self) -> OriginFinder:
        return OriginFinder(self.flow, self._saved_values())

    def traits(self, writer: Minor = _TODAY, inputs: Collection[KnownInput] = ()) -> TraitFinder:
        """With the meaning of the release `writer`. A parameter that `inputs` names has no other dtypes."""
        given: dict[Slot, Traits] = defaultdict(lambda: Traits.NONE)
        for member, value in self._saved_values():
            given[self.flow.attribute(member)] |= _saved_traits(value)
        for known in inputs:
            parameter = self._parameter(known)
            if parameter:
                given[parameter] |= _of_dtype_name(known.dtype) | Traits.DATA | Traits.ANY_ORDER
        return TraitFinder(self.flow, self.constants, self.uses, dict(given), writer)

    @cached_property
    def contents(self) -> ContentsFinder:
        saved: dict[Slot, Contents] = defaultdict(lambda: Contents.NONE)
        for member, value in self._saved_values():
            saved[self.flow.attribute(member)] |= _saved_contents(self._container, value)
        return ContentsFinder(self.flow, self.traits(), self.uses, dict(saved))

    def saved_tensor(self, node: ast.expr) -> StoredTensor | None:
        """The saved tensor that the expression is, if the code never changes that; the first, among modules alike."""
        value: Value = node
        seen = set()
        while value not in seen:
            seen.add(value)
            if isinstance(value, Slot) and value.attribute:
                is_changed = value.sources or self.uses.writes(value)
                return None if is_changed else self._saved_tensors.get(value.attribute)
            match self.flow.copied_from(value), value:
                case [source], _:
                    value = source
                case None, ast.Call(args=[source, *_]) as call if called_name(call) in ("detach", "to"):
                    value = source
        return None

    @cached_property
    def _saved_tensors(self) -> dict[Member, StoredTensor]:
        tensors: dict[Member, StoredTensor] = {}
        for member, value in self._saved_values():
            if isinstance(value, StoredTensor):
                tensors.setdefault(member, value)
        return tensors

    def _parameter(self, known: KnownInput) -> Slot | None:
        method = self._root.functions.get(known.method)
        if method is None or known.position >= len(method.parameters):
            return None
        parameter, _ = method.parameters[known.position]
        return self.flow.frames[method.member].parameters[parameter.arg]

    @cached_property
    def _saved_constants(self) -> dict[Member, Constants]:
        """Modules of one class share its code, so an attribute has the values of them all."""
        saved: dict[Member, Constants] = defaultdict(frozenset)
        for member, value in self._saved_values():
            if isinstance(value, _PLAIN) and len(saved[member]) < _MOST_SAVED_VALUES:
                saved[member] |= {value}
            else:
                saved[member] |= {VARIABLE}
        return dict(saved)

    def _saved_values(self) -> Iterator[tuple[Member, object]]:
        for number, value in self._constant_table.items():
            yield Member(None, f"c{number}"), value
        for module in self._root.walk():
            for name, value in module.values:
                yield Member(module.owner, name), value


def _of_dtype_name(name: str) -> Traits:
    return of_dtype(_DTYPE_NUMBERS.get(name))


def _tensor_traits(tensor: StoredTensor) -> Traits:
    dtype = _of_dtype_name(tensor.storage.dtype.name)
    if not tensor.shape:
        return dtype | Traits.SCALAR
    strides = [stride for size, stride in zip(tensor.shape, tensor.strides, strict=True) if size > 1]
    if strides == sorted(strides, reverse=True):
        return dtype | Traits.DATA
    if len(tensor.shape) > 3 and tensor.strides[1] == 1:
        return dtype | Traits.DATA | Traits.IMAGE
    return dtype | Traits.DATA | Traits.PERMUTED


def _items(value: object) -> list[object]:
    """Those of a saved list, tuple or dict; any other value stands alone."""
    match value:
        case Pairs(pairs):
            return [item for _, item in pairs]
        case list() | tuple():
            return list(value)
    return [value]


def _saved_contents(container: Container, value: object) -> Contents:
    contents = Contents.NONE
    for item in _items(value):
        if isinstance(item, _PLAIN):
            contents |= of_plain(item)
        elif isinstance(item, StoredTensor):
            contents |= _tensor_contents(container, item)
        else:
            contents |= Contents.FINITE
    return contents


def _tensor_contents(container: Container, tensor: StoredTensor) -> Contents:
    """Floats count as trained, but for a small list or pattern of numbers as short as those that people type."""
    numbers = elements(container, tensor)
    if numbers is None:
        is_float = _of_dtype_name(tensor.storage.dtype.name) == Traits.FLOAT
        return Contents.NEGATIVE if is_float else Contents.FINITE
    is_plain = len(tensor.shape) < 2 or len(set(numbers)) <= _FEW_DISTINCT
    if len(numbers) == 1 or (is_plain and all(map(_is_short, numbers))):
        return of_plain(numbers)
    return of_plain(numbers) & ~Contents.DISCRETE


def _is_short(number: float) -> bool:
    return not isfinite(number) or isclose(number, round(number, _SHORT_DECIMALS), rel_tol=1e-6)


def _saved_traits(value: object) -> Traits:
    """Those of a saved tensor, or of the tensors in a saved list, tuple or dict."""
    traits = Traits.NONE
    for item in _items(value):
        if isinstance(item, StoredTensor):
            traits |= _tensor_traits(item)
        elif not isinstance(item, _PLAIN):
            traits |= Traits.ANYTHING
    return traits
