"""All the inputs that a method might take, and those that a candidate picks."""

from dataclasses import replace

from bc_suite.guess import options
from bc_suite.guess.candidate import Candidate
from bc_suite.guess.slots import (
    BATCH,
    DEPTH,
    FEATURES,
    FRAMES,
    HEIGHT,
    SAMPLES,
    TOKENS,
    WIDTH,
    Form,
    InputSlot,
    MethodNeeds,
    Shape,
)
from bc_suite.script import types

_LAST_DIMENSIONS_FIRST = (FEATURES, HEIGHT, SAMPLES, FRAMES, TOKENS, DEPTH, WIDTH, BATCH)


class InputSpace:
    """`leaves` are the method's tensors and plain values, however they are nested. Each goes by its number here."""

    def __init__(self, needs: MethodNeeds) -> None:
        self.needs = needs
        self.leaves: list[InputSlot] = []
        self._parameter_of: list[int] = []
        for position, parameter in enumerate(needs.parameters):
            for slot in parameter.leaves():
                self.leaves.append(slot)
                self._parameter_of.append(position)
        tensors = [leaf for leaf, slot in enumerate(self.leaves) if slot.takes_tensor]
        # Those whose form a layer has settled.
        self._settled = [leaf for leaf in tensors if self.leaves[leaf].forms]
        # The main input, by which masks and lengths are sized.
        self._leader = min(self._settled or tensors, default=0)
        self.likeliest = Candidate((0,) * len(self.leaves), needs.required)

    def in_use(self, candidate: Candidate) -> list[int]:
        """The leaves of the parameters that are given."""
        return [leaf for leaf, position in enumerate(self._parameter_of) if position < candidate.given]

    def has_more_parameters(self, candidate: Candidate) -> bool:
        return candidate.given < len(self.needs.parameters)

    def options(self, candidate: Candidate, leaf: int) -> list[object]:
        slot = self.leaves[leaf]
        if slot.takes_tensor:
            forms = options.tensor_forms(slot, self._leader_shape(candidate, leaf), self._shape_before(candidate, leaf))
            return [forms[0], *_other_members(slot), *forms[1:]]
        if slot.type.name == "Union":
            return _other_members(slot)
        return options.plain_values(slot)

    def _leader_shape(self, candidate: Candidate, leaf: int) -> Shape | None:
        if leaf == self._leader:
            return None
        return self._shape(candidate, self._leader)

    def _shape_before(self, candidate: Candidate, leaf: int) -> Shape | None:
        """A second state or image that meets no layer is like the last tensor before it that does."""
        earlier = [other for other in self._settled if other < leaf]
        if not earlier or self.leaves[leaf].forms:
            return None
        return self._shape(candidate, earlier[-1])

    def _shape(self, candidate: Candidate, leaf: int) -> Shape | None:
        chosen = self._chosen(candidate, leaf)
        return chosen.shape if isinstance(chosen, Form) else None

    def _chosen(self, candidate: Candidate, leaf: int) -> object:
        """A form or a plain value; None if the leaf has no options."""
        choices = self.options(candidate, leaf)
        if not choices:
            return None
        return choices[candidate.choices[leaf] % len(choices)]

    def forms(self, candidate: Candidate) -> dict[InputSlot, Form]:
        """Those of the tensors that are given."""
        forms = {}
        for leaf in self.in_use(candidate):
            chosen = self._chosen(candidate, leaf)
            if isinstance(chosen, Form):
                forms[self.leaves[leaf]] = chosen
        return forms

    def size_names(self, candidate: Candidate) -> list[str]:
        """The sizes that the search may change."""
        used = {size for form in self.forms(candidate).values() for size in form.shape}
        return [name for name in _LAST_DIMENSIONS_FIRST if name in used]

    def inputs(self, candidate: Candidate, *, integers: bool = False, padded: bool = False) -> list[object] | None:
        """None if a tensor would be too large, or a parameter's type can't be written.

        With `integers`, they take the place of floats. With `padded`, masks and lengths leave out some steps.
        """
        if not candidate.has_sound_sizes:
            return None
        written: dict[InputSlot, object] = {}
        for leaf in self.in_use(candidate):
            value = self._written(candidate, leaf, integers, padded)
            if value is None:
                return None
            written[self.leaves[leaf]] = value
        return [_nested(slot, written) for slot in self.needs.parameters[: candidate.given]]

    def alternatives(self, candidate: Candidate, position: int) -> list[object]:
        """Each value that one parameter can have with one of its leaves changed, whether or not it is given."""
        with_it = replace(candidate, given=position + 1)
        values = []
        for leaf in self.in_use(with_it):
            if self._parameter_of[leaf] == position:
                for choice in range(len(self.options(with_it, leaf))):
                    inputs = self.inputs(with_it.choosing(leaf, choice))
                    values += inputs[-1:] if inputs else []
        return values

    def _written(self, candidate: Candidate, leaf: int, integers: bool, padded: bool) -> object:
        chosen = self._chosen(candidate, leaf)
        if not isinstance(chosen, Form):
            return chosen
        if integers and chosen.dtype == "float32":
            # The others may be divisors, which must not be zero.
            fill = "-50..50" if leaf == self._leader else "2..9"
            chosen = Form(chosen.shape, "int64", fill)
        if padded:
            return candidate.padded(chosen, options.role_of(self.leaves[leaf])) or candidate.drawn(chosen)
        return candidate.drawn(chosen)


def _nested(slot: InputSlot, written: dict[InputSlot, object]) -> object:
    parts = slot.parts()
    if parts is None:
        return written[slot]
    if slot.type.name == "Dict":
        return {str(key): _nested(part, written) for key, part in parts.items()}
    return [_nested(part, written) for part in parts.values()]


def _other_members(slot: InputSlot) -> list[object]:
    """A value of each type in a Union, other than Tensor."""
    if slot.type.name != "Union":
        return []
    values = []
    for member in slot.alternatives:
        if member != types.TENSOR:
            alone = InputSpace(MethodNeeds([InputSlot(slot.name, member)], required=1))
            values += alone.inputs(alone.likeliest) or []
    return values
