"""The places in a method's inputs that need a value, and what its code was seen to want of each."""

import ast
from dataclasses import dataclass, field

# Each size is a number, or the name of one that the search chooses.
Shape = tuple[int | str, ...]

BATCH = "batch"
TOKENS = "tokens"
FRAMES = "frames"
SAMPLES = "samples"
HEIGHT = "height"
WIDTH = "width"
DEPTH = "depth"
FEATURES = "features"


@dataclass(frozen=True)
class Form:
    """A tensor that may fit. `fill` is what follows `=` in its spec, or a size that every element equals."""

    shape: Shape
    dtype: str = "float32"
    fill: int | str = ""
    fill_is_size: bool = False


@dataclass(eq=False)
class InputSlot:
    """A parameter, or an item of one.

    `forms` are the tensors that would suit the operators it reaches, and `weak_forms` those that merely broadcast
    with a weight. `literals` are the values that the code compares it with, and `aliases` the names of the
    parameters that it is passed to.
    """

    name: str
    annotation: ast.expr
    optional: bool = False
    items: dict[object, "InputSlot"] = field(default_factory=dict)
    forms: list[Form] = field(default_factory=list)
    weak_forms: list[Form] = field(default_factory=list)
    ranks: list[int] = field(default_factory=list)
    literals: list[object] = field(default_factory=list)
    aliases: list[str] = field(default_factory=list)
    role: str | None = None
    divided: bool = False

    @property
    def kind(self) -> str:
        return kind_of(self.annotation)

    @property
    def arguments(self) -> list[ast.expr]:
        return arguments_of(self.annotation)

    def item(self, key: object) -> "InputSlot | None":
        """The slot that `self[key]` reads, or None if this is no container. An unknown key is None."""
        if self.kind == "List" and self.arguments:
            annotation, key = self.arguments[0], key if isinstance(key, int) and 0 <= key < 16 else 0
        elif self.kind == "Dict" and len(self.arguments) == 2:
            annotation, key = self.arguments[1], key if isinstance(key, str | int) else None
        elif self.kind == "Tuple" and isinstance(key, int) and -len(self.arguments) <= key < len(self.arguments):
            annotation, key = self.arguments[key], key % len(self.arguments)
        else:
            return None
        if key not in self.items:
            self.items[key] = InputSlot(key if isinstance(key, str) else self.name, without_optional(annotation))
        return self.items[key]


def kind_of(annotation: ast.expr) -> str:
    """`Dict` for `Dict[str, int]`. A class of the model's own is `object`."""
    outer = annotation.value if isinstance(annotation, ast.Subscript) else annotation
    return outer.id if isinstance(outer, ast.Name) else "object"


def arguments_of(annotation: ast.expr) -> list[ast.expr]:
    if not isinstance(annotation, ast.Subscript):
        return []
    return annotation.slice.elts if isinstance(annotation.slice, ast.Tuple) else [annotation.slice]


def without_optional(annotation: ast.expr) -> ast.expr:
    inner = arguments_of(annotation)
    return inner[0] if inner and kind_of(annotation) == "Optional" else annotation
