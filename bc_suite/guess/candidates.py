"""From what a method needs to inputs that might do, written as `record` takes them."""

import math
import re
from collections.abc import Iterator
from dataclasses import dataclass, replace

from bc_suite.guess.follow import MethodNeeds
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
    Shape,
    kind_of,
)

# The likeliest first.
USUAL_SIZES = {
    BATCH: (1, 2, 4, 8),
    TOKENS: (16, 8, 32, 64, 128, 10, 256, 512, 77, 384, 2, 1),
    FRAMES: (64, 128, 32, 256, 100, 512, 1024),
    SAMPLES: (4096, 16000, 512, 1024, 8000, 256, 48000),
    HEIGHT: (224, 32, 28, 64, 256, 128, 299, 112, 384, 512, 640, 96, 80, 40, 48, 160, 320, 416),
    WIDTH: (),
    DEPTH: (8, 1, 16, 4, 32),
    FEATURES: (8, 1, 2, 3, 4, 16),
}
_MOST_ELEMENTS = 1 << 21
_MOST_LISTED = 64
_LONGEST = {BATCH: 256, TOKENS: 2048}
_ANY_TENSOR: list[Shape] = [
    (BATCH, FEATURES),
    (BATCH, 3, HEIGHT, WIDTH),
    (BATCH, SAMPLES),
    (BATCH, TOKENS, FEATURES),
    (FEATURES,),
    (3, HEIGHT, WIDTH),
    (FEATURES, FEATURES),
    (BATCH, 1, SAMPLES),
    (BATCH, FEATURES, FRAMES),
    (BATCH, FEATURES, DEPTH, DEPTH),
    (),
]
_USUAL_VALUES: dict[str, list[object]] = {
    "int": [2, 1, 0, 8, -1],
    "float": [0.5, -1.5, 2.0],
    "number": [2, 0.5],
    "complex": ["1+2j"],
    "bool": [False, True],
    "str": ["a", "two words"],
    "Device": ["cpu"],
}
_ROLES = {
    "padding": re.compile(r"pad.*mask|mask.*pad"),
    "mask": re.compile(r"mask"),
    "lengths": re.compile(r"(^|_)len(s|gths?)?($|_)"),
    "index": re.compile(r"(^|_)(ids?|idx|index|indices|labels?|targets?|tokens?)($|_)"),
}


@dataclass(frozen=True)
class Candidate:
    """A choice among each leaf's options, and the sizes that differ from the usual.

    `given` is how many parameters are passed, and `spread` the range of floats, if they are not normal.
    """

    choices: tuple[int, ...]
    given: int
    sizes: frozenset[tuple[str, int]] = frozenset()
    spread: str = ""

    def size(self, name: str) -> int:
        chosen = dict(self.sizes)
        if name == WIDTH and name not in chosen:
            return self.size(HEIGHT)
        return chosen[name] if name in chosen else USUAL_SIZES[name][0]

    def resized(self, name: str, size: int) -> "Candidate":
        return replace(self, sizes=frozenset((dict(self.sizes) | {name: size}).items()))

    def choosing(self, leaf: int, choice: int) -> "Candidate":
        return replace(self, choices=(*self.choices[:leaf], choice, *self.choices[leaf + 1 :]))


class Candidates:
    """The inputs that a method might take. `leaves` are its tensors and plain values, however they are nested."""

    def __init__(self, needs: MethodNeeds) -> None:
        self.needs = needs
        by_parameter = [list(_leaves(slot)) for slot in needs.parameters]
        self.leaves = [leaf for leaves in by_parameter for leaf in leaves]
        self._parameter_of = [position for position, leaves in enumerate(by_parameter) for _ in leaves]
        tensors = [index for index, leaf in enumerate(self.leaves) if _takes_tensor(leaf)]
        self._settled = [index for index in tensors if self.leaves[index].forms]
        self._leader = [*self._settled, *tensors, 0][0]
        self.first = Candidate((0,) * len(self.leaves), sum(not slot.optional for slot in needs.parameters))

    def in_use(self, candidate: Candidate) -> list[int]:
        return [leaf for leaf, position in enumerate(self._parameter_of) if position < candidate.given]

    def options(self, candidate: Candidate, leaf: int) -> list[object]:
        slot = self.leaves[leaf]
        if not _takes_tensor(slot):
            return _plain_values(slot)
        # Masks and lengths are sized like the leader. A second state or image is like the tensor before it.
        earlier = [index for index in self._settled if index < leaf]
        leader = self._shape(candidate, self._leader) if leaf != self._leader else None
        before = self._shape(candidate, earlier[-1]) if earlier and not slot.forms else None
        first, *others = _forms(slot, leader, before)
        return [first, *_other_members(slot), *others]

    def _shape(self, candidate: Candidate, leaf: int) -> Shape | None:
        form = self._chosen(candidate, leaf)
        return form.shape if isinstance(form, Form) else None

    def _chosen(self, candidate: Candidate, leaf: int) -> object:
        options = self.options(candidate, leaf)
        return options[candidate.choices[leaf] % len(options)] if options else None

    def forms(self, candidate: Candidate) -> dict[int, Form]:
        chosen = {leaf: self._chosen(candidate, leaf) for leaf in self.in_use(candidate)}
        return {leaf: form for leaf, form in chosen.items() if isinstance(form, Form)}

    def size_names(self, candidate: Candidate) -> list[str]:
        """The sizes that the search may change, the last dimensions first."""
        used = {size for form in self.forms(candidate).values() for size in form.shape}
        return [name for name in (FEATURES, HEIGHT, SAMPLES, FRAMES, TOKENS, DEPTH, WIDTH, BATCH) if name in used]

    def inputs(self, candidate: Candidate, *, integers: bool = False, padded: bool = False) -> list[object] | None:
        """None if a tensor would be too large, or a parameter's type can't be written.

        With `integers`, they take the place of floats. With `padded`, masks and lengths leave out some steps.
        """
        if any(not 0 < size <= _LONGEST.get(name, _MOST_ELEMENTS) for name, size in candidate.sizes):
            return None
        written: dict[InputSlot, object] = {}
        for leaf in self.in_use(candidate):
            value = self._chosen(candidate, leaf)
            if isinstance(value, Form):
                if integers and value.dtype == "float32":
                    value = replace(value, dtype="int64", fill="-50..50" if leaf == self._leader else "2..9")
                shortened = _padded(value, _role(self.leaves[leaf]), candidate) if padded else None
                value = shortened or _spec(value, candidate)
            if value is None:
                return None
            written[self.leaves[leaf]] = value
        return [_nested(slot, written) for slot in self.needs.parameters[: candidate.given]]


def _parts(slot: InputSlot) -> dict[object, InputSlot] | None:
    """A container's items, with those that the code never names filled in. None for a leaf."""
    if slot.kind == "Tuple":
        return {key: item for key in range(len(slot.arguments)) if (item := slot.item(key))}
    if slot.kind == "List" and (first := slot.item(0)):
        last = max(key for key in slot.items if isinstance(key, int))
        return {key: slot.items.get(key, first) for key in range(max(last + 1, 2))}
    if slot.kind == "Dict" and len(slot.arguments) == 2:
        named = {key: item for key, item in slot.items.items() if key is not None}
        keys = ("a", "b") if kind_of(slot.arguments[0]) == "str" else (0, 1)
        return named or {key: item for key in keys if (item := slot.item(None))}
    return None


def _leaves(slot: InputSlot) -> Iterator[InputSlot]:
    parts = _parts(slot)
    if parts is None:
        yield slot
        return
    for item in dict.fromkeys(parts.values()):
        yield from _leaves(item)


def _nested(slot: InputSlot, written: dict[InputSlot, object]) -> object:
    parts = _parts(slot)
    if parts is None:
        return written[slot]
    if slot.kind == "Dict":
        return {str(key): _nested(item, written) for key, item in parts.items()}
    return [_nested(item, written) for item in parts.values()]


def _spec(form: Form, candidate: Candidate) -> str | None:
    def number(size: int | str) -> int:
        return size if isinstance(size, int) else candidate.size(size)

    shape = [number(size) for size in form.shape]
    if math.prod(shape) > _MOST_ELEMENTS:
        return None
    fill = str(number(form.fill) if form.fill_is_size else form.fill)
    if not fill and "float" in form.dtype:
        fill = candidate.spread
    return f"{form.dtype}[{','.join(map(str, shape))}]" + (f"={fill}" if fill else "")


def _padded(form: Form, role: str | None, candidate: Candidate) -> object:
    """A mask or lengths by which the last item of the batch lacks its last steps. None for any other tensor."""
    shape = [size if isinstance(size, int) else candidate.size(size) for size in form.shape]
    if math.prod(shape) > _MOST_LISTED:
        return None
    if form.fill_is_size and len(shape) == 1:
        full = form.fill if isinstance(form.fill, int) else candidate.size(form.fill)
        return [full] * (shape[0] - 1) + [full - full // 3]
    if role not in ("mask", "padding") or len(shape) != 2 or form.fill not in ("0", "1"):
        return None
    kind = {"bool": bool, "int64": int, "float32": float}.get(form.dtype)
    if kind is None:
        return None
    (items, steps), used = shape, form.fill == "1"
    last = [kind(used)] * (steps - steps // 3) + [kind(not used)] * (steps // 3)
    return [[kind(used)] * steps] * (items - 1) + [last]


def _takes_tensor(slot: InputSlot) -> bool:
    members = slot.arguments if slot.kind == "Union" else [slot.annotation]
    return any(kind_of(member) in ("Tensor", "Any") for member in members)


def _plain_values(slot: InputSlot) -> list[object]:
    if slot.kind == "Union":
        return _other_members(slot)
    types = {"int": int, "float": float, "str": str}
    literals = [literal for literal in slot.literals if type(literal) is types.get(slot.kind)]
    literals = [literal for literal in literals if not isinstance(literal, float) or math.isfinite(literal)]
    # Zero and one are compared with for many reasons; any other literal is likely to be a value that is expected.
    literals.sort(key=lambda literal: literal in (0, 1))
    if slot.kind == "int" and re.search(r"^(sr|fs)$|rate", slot.name):
        literals.append(16000)
    return list(dict.fromkeys([*literals[:8], *_USUAL_VALUES.get(slot.kind, [])]))


def _other_members(slot: InputSlot) -> list[object]:
    """A value of each type in a Union, other than Tensor."""
    values = []
    for member in slot.arguments if slot.kind == "Union" else []:
        if kind_of(member) != "Tensor":
            alone = Candidates(MethodNeeds([InputSlot(slot.name, member)]))
            values += alone.inputs(alone.first) or []
    return values


def _role(slot: InputSlot) -> str | None:
    names = [name.lower() for name in (slot.name, *slot.aliases)]
    named = (role for role, pattern in _ROLES.items() if any(map(pattern.search, names)))
    return slot.role or next(named, None)


def _forms(slot: InputSlot, leader: Shape | None, before: Shape | None) -> list[Form]:
    role = _role(slot)
    by_role = _by_role(role, leader or (BATCH, TOKENS)) if role else []
    indices = any(form.dtype == "int64" for form in slot.forms)
    likely = [*slot.forms, *by_role] if indices or role == "index" or not leader else [*by_role, *slot.forms]
    likely += slot.weak_forms
    shapes = [shape for shape in (before, leader, *_ANY_TENSOR) if shape is not None]
    others = [Form(shape) for shape in shapes]
    others += [Form(shapes[0], "int64", "0..2"), Form(shapes[0], "bool")]
    others += [Form(shapes[0], dtype) for dtype in ("complex64", "float64", "quint8")]
    if likely:
        # What comes before the layer may merge or split dimensions, and it may want another dtype.
        start = likely[0]
        likely += [replace(start, shape=shape) for shape in (start.shape[1:], (BATCH, *start.shape))]
        others += [replace(start, dtype=dtype, fill="") for dtype in ("float32", "uint8")]
    elif leader:
        others[1:1] = [_by_role(role, leader)[0] for role in _ROLES]
    for forms in (likely, others):
        forms.sort(key=lambda form: bool(slot.ranks) and len(form.shape) not in slot.ranks)
    return list(dict.fromkeys([*likely, *others]))


def _by_role(role: str, leader: Shape) -> list[Form]:
    leader = leader or (1,)
    batch, steps, last = leader[0], leader[:2][-1], leader[-1]
    if role == "lengths":
        pairs = [(batch, steps), (batch, last), (steps, batch)]
        return [Form((count,), "int64", length, fill_is_size=True) for count, length in pairs]
    if role == "index":
        return [Form(shape, "int64", "0..2") for shape in (leader[:2], (batch,), leader)] + [Form((1,), "int64", "0")]
    shapes = [leader[:2], leader, (steps, batch), (steps, steps), (batch, batch), (batch, last), (batch, 1, last)]
    # Ones keep everything under an attention mask, and zeros under a mask that says what to ignore.
    kinds = [("int64", "1"), ("bool", "0"), ("float32", "1"), ("bool", "1"), ("uint8", "0")]
    if role == "padding":
        kinds[:2] = kinds[1], kinds[0]
    forms = [Form(shape, dtype, fill) for shape in shapes for dtype, fill in kinds[:2]]
    return forms + [Form(shape, dtype, fill) for shape in shapes[:2] for dtype, fill in kinds[2:]]
