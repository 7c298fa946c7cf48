"""The places in a method's inputs that need a value, and what its code was seen to want of each."""

from dataclasses import dataclass, field
from enum import Enum, auto

from bc_suite.script import types
from bc_suite.script.types import Type

# A number, or the name of one that the search chooses.
Size = int | str
Shape = tuple[Size, ...]

BATCH = "batch"
TOKENS = "tokens"
FRAMES = "frames"
SAMPLES = "samples"
HEIGHT = "height"
WIDTH = "width"
DEPTH = "depth"
FEATURES = "features"

_LONGEST_LIST = 16


class Role(Enum):
    """What a tensor is for, if it is not data. A MASK says what to keep, and PADDING what to ignore."""

    PADDING = auto()
    MASK = auto()
    LENGTHS = auto()
    INDEX = auto()


@dataclass(frozen=True)
class Form:
    """A tensor that may fit. `fill` is what follows `=` in its spec, unless every element is the size `length`."""

    shape: Shape
    dtype: str = "float32"
    fill: str = ""
    length: Size | None = None


@dataclass(eq=False)
class InputSlot:
    """A parameter, or an item of one, with what has been learnt of it."""

    name: str
    type: Type
    items: dict[object, "InputSlot"] = field(default_factory=dict)
    # What the code puts in a dict under keys that it has not read, and that the caller therefore need not give.
    written: dict[str, object] = field(default_factory=dict)
    # The tensors that would suit the layers that it reaches, and those that would merely broadcast with a weight.
    forms: list[Form] = field(default_factory=list)
    weak_forms: list[Form] = field(default_factory=list)
    ranks: list[int] = field(default_factory=list)
    # The values that the code compares it with.
    literals: list[object] = field(default_factory=list)
    # The names of the parameters that it is passed to.
    aliases: list[str] = field(default_factory=list)
    role: Role | None = None
    is_divided: bool = False

    @property
    def alternatives(self) -> tuple[Type, ...]:
        """The members of a Union; any other type is its only one."""
        return self.type.items if self.type.name == "Union" else (self.type,)

    @property
    def takes_tensor(self) -> bool:
        return any(member.name in ("Tensor", "Any") for member in self.alternatives)

    def item(self, key: object) -> "InputSlot | None":
        """The slot that `self[key]` reads, or None if this is no container. A dict's unknown keys share None's."""
        match self.type:
            case Type("List", [held]):
                is_known = isinstance(key, int) and 0 <= key < _LONGEST_LIST
                return self._item(key if is_known else 0, held)
            case Type("Dict", [_, held]):
                return self._item(key if isinstance(key, str | int) else None, held)
            case Type("Tuple", items) if isinstance(key, int) and -len(items) <= key < len(items):
                return self._item(key % len(items), items[key])
        return None

    def _item(self, key: object, held: Type) -> "InputSlot":
        if key not in self.items:
            name = key if isinstance(key, str) else self.name
            self.items[key] = InputSlot(name, held.required)
        return self.items[key]

    def parts(self) -> dict[object, "InputSlot"] | None:
        """A container's items, with those that the code never names filled in. None if this is no container."""
        match self.type:
            case types.EMPTY_TUPLE:
                return {}
            case Type("Tuple", items):
                return {position: self._item(position, held) for position, held in enumerate(items)}
            case Type("List", [held]):
                return self._list_parts(held)
            case Type("Dict", [key_type, held]):
                return self._dict_parts(key_type, held)
        return None

    def _list_parts(self, held: Type) -> dict[object, "InputSlot"]:
        first = self._item(0, held)
        last = max(key for key in self.items if isinstance(key, int))
        length = max(last + 1, 2)
        return {position: self.items.get(position, first) for position in range(length)}

    def _dict_parts(self, key_type: Type, held: Type) -> dict[object, "InputSlot"]:
        named: dict[object, InputSlot] = {key: item for key, item in self.items.items() if key is not None}
        if named:
            return named
        keys = ("a", "b") if key_type == types.STR else (0, 1)
        return dict.fromkeys(keys, self._item(None, held))

    def leaves(self) -> list["InputSlot"]:
        """Its tensors and plain values, however they are nested."""
        parts = self.parts()
        if parts is None:
            return [self]
        leaves = []
        for part in dict.fromkeys(parts.values()):
            leaves += part.leaves()
        return leaves


@dataclass
class MethodNeeds:
    """What a method was seen to need. The first `required` parameters have no default."""

    parameters: list[InputSlot]
    required: int
    # Those that its code uses as sizes.
    numbers: list[int] = field(default_factory=list)
    keeps_state: bool = False
