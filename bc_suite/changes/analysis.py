"""What can be known of an archive's code without running it, given the data that was saved with it."""

from collections import defaultdict
from collections.abc import Collection, Iterator
from functools import cached_property
from typing import NamedTuple
from weakref import WeakKeyDictionary

from bc_suite import releases
from bc_suite.archive.objects import DTYPES, Pairs, StoredTensor
from bc_suite.archive.read import Archive
from bc_suite.releases import Minor
from bc_suite.schemas.overloads import result_type
from bc_suite.script.constants import VARIABLE, ConstantFinder, Constants
from bc_suite.script.flow import Flow, Slot
from bc_suite.script.inference import infer
from bc_suite.script.source import Member
from bc_suite.script.traits import TraitFinder, Traits, of_dtype
from bc_suite.script.uses import UseFinder

_DTYPE_NUMBERS = {dtype.name: number for number, dtype in enumerate(DTYPES)}
_TODAY = releases.minor(releases.REFERENCE)
_PLAIN = (type(None), bool, int, float, str)
# These are large and depend on the code alone, so the analyses of one archive share them.
_flows: WeakKeyDictionary[Archive, Flow] = WeakKeyDictionary()


class KnownInput(NamedTuple):
    """A tensor that one of the root module's methods is known to be given."""

    method: str
    position: int
    dtype: str


class Analysis:
    """Each part is worked out when it is first asked for.

    The code has the meaning of the release `writer`. A parameter that `inputs` names is taken to have no other dtypes.
    """

    def __init__(self, archive: Archive, *, writer: Minor = _TODAY, inputs: Collection[KnownInput] = ()) -> None:
        self.archive, self._writer, self._inputs = archive, writer, inputs
        self._root = archive.root.owner
        self.program = archive.program

    @cached_property
    def flow(self) -> Flow:
        if self.archive not in _flows:
            _flows[self.archive] = infer(self.program, self._root, result_type)
        return _flows[self.archive]

    @cached_property
    def constants(self) -> ConstantFinder:
        """For any use of the module, even with its attributes set to other values."""
        return ConstantFinder(self.flow, {member: values | {VARIABLE} for member, values in self._plain.items()})

    @cached_property
    def constants_as_saved(self) -> ConstantFinder:
        """For the module with the attributes that it was saved with, in either training mode."""
        saved = {member: values for member, values in self._plain.items() if member.name != "training"}
        return ConstantFinder(self.flow, saved)

    @cached_property
    def _plain(self) -> dict[Member, Constants]:
        saved: dict[Member, Constants] = defaultdict(frozenset)
        for member, value in self._saved():
            saved[member] |= {value if isinstance(value, _PLAIN) and len(saved[member]) < 8 else VARIABLE}
        return dict(saved)

    @cached_property
    def traits(self) -> TraitFinder:
        given: dict[Slot, Traits] = {}
        for slot, traits in self._given():
            given[slot] = given.get(slot, Traits.NONE) | traits
        return TraitFinder(self.flow, self.constants, self.uses, given, self._writer)

    @cached_property
    def uses(self) -> UseFinder:
        return UseFinder(self.flow)

    def _given(self) -> Iterator[tuple[Slot, Traits]]:
        for member, value in self._saved():
            yield self.flow.attribute(member), _traits(value)
        for method, position, dtype in self._inputs:
            frame = self.flow.frames.get(Member(self._root, method))
            parameters = list(frame.parameters.values())[1:] if frame else []
            if position < len(parameters):
                yield parameters[position], of_dtype(_DTYPE_NUMBERS.get(dtype)) | Traits.DATA | Traits.ANY_ORDER

    def _saved(self) -> Iterator[tuple[Member, object]]:
        for number, value in self.archive.constants.items():
            yield Member(None, f"c{number}"), value
        for module in self.archive.root.walk():
            for name, value in module.values:
                yield Member(module.code or module.type, name), value


def _tensor_traits(tensor: StoredTensor) -> Traits:
    dtype = of_dtype(_DTYPE_NUMBERS.get(tensor.storage.dtype.name))
    if not tensor.shape:
        return dtype | Traits.SCALAR
    strides = [stride for size, stride in zip(tensor.shape, tensor.strides, strict=True) if size > 1]
    if strides == sorted(strides, reverse=True):
        return dtype | Traits.DATA
    return dtype | Traits.DATA | (Traits.IMAGE if len(tensor.shape) > 3 and tensor.strides[1] == 1 else Traits.PERMUTED)


def _traits(value: object) -> Traits:
    """Those of a saved tensor, or of the tensors in a saved list, tuple or dict."""
    items = [item for _, item in value.items] if isinstance(value, Pairs) else value
    traits = Traits.NONE
    for item in items if isinstance(items, list | tuple) else [items]:
        if isinstance(item, StoredTensor):
            traits |= _tensor_traits(item)
        elif not isinstance(item, _PLAIN):
            traits |= Traits.ANYTHING
    return traits
