"""One point in the search, and the tensors that it stands for."""

import math
from dataclasses import dataclass, replace

from bc_suite.guess.calls import MOST_ELEMENTS, Drawn
from bc_suite.guess.slots import BATCH, DEPTH, FEATURES, FRAMES, HEIGHT, SAMPLES, TOKENS, WIDTH, Form, Role, Size

# The likeliest first. A width is the same as the height until it is chosen.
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
_MOST_LISTED = 64
_LONGEST = {BATCH: 256, TOKENS: 2048}
_ELEMENT_TYPES = {"bool": bool, "int64": int, "float32": float}


@dataclass(frozen=True)
class Candidate:
    """A choice among each leaf's options, and the sizes that differ from the usual.

    `given` is how many parameters are passed, and `spread` the range of floats, if they are not normal.
    """

    choices: tuple[int, ...]
    given: int
    sizes: frozenset[tuple[str, int]] = frozenset()
    spread: str = ""

    def size(self, size: Size) -> int:
        if isinstance(size, int):
            return size
        chosen = dict(self.sizes)
        if size in chosen:
            return chosen[size]
        if size == WIDTH:
            return self.size(HEIGHT)
        return USUAL_SIZES[size][0]

    @property
    def has_sound_sizes(self) -> bool:
        return all(0 < size <= _LONGEST.get(name, MOST_ELEMENTS) for name, size in self.sizes)

    def resized(self, name: str, size: int) -> "Candidate":
        sizes = dict(self.sizes)
        sizes[name] = size
        return replace(self, sizes=frozenset(sizes.items()))

    def choosing(self, leaf: int, choice: int) -> "Candidate":
        choices = list(self.choices)
        choices[leaf] = choice
        return replace(self, choices=tuple(choices))

    def with_next_parameter(self) -> "Candidate":
        return replace(self, given=self.given + 1)

    def drawn(self, form: Form) -> Drawn | None:
        """None if the tensor would be too large."""
        fill = form.fill
        if form.length is not None:
            fill = str(self.size(form.length))
        elif not fill and "float" in form.dtype:
            fill = self.spread
        drawn = Drawn(form.dtype, tuple(map(self.size, form.shape)), fill)
        return drawn if drawn.is_sound else None

    def padded(self, form: Form, role: Role | None) -> object:
        """A mask or lengths, as lists, by which the batch's last item lacks a third of its steps. Else None."""
        shape = list(map(self.size, form.shape))
        if math.prod(shape) > _MOST_LISTED:
            return None
        if form.length is not None and len(shape) == 1:
            full = self.size(form.length)
            return [full] * (shape[0] - 1) + [full - full // 3]
        if role in (Role.MASK, Role.PADDING) and len(shape) == 2:
            return _padded_mask(form, items=shape[0], steps=shape[1])
        return None


def _padded_mask(form: Form, items: int, steps: int) -> object:
    if form.dtype not in _ELEMENT_TYPES or form.fill not in ("0", "1"):
        return None
    element = _ELEMENT_TYPES[form.dtype]
    used = element(form.fill == "1")
    unused = element(form.fill != "1")
    lacking = steps // 3
    whole_item = [used] * steps
    last_item = [used] * (steps - lacking) + [unused] * lacking
    return [whole_item] * (items - 1) + [last_item]
