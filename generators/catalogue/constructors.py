"""The constructors that gained `pin_memory` in torch 1.1, and `to`: traced, scripted and crafted."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import chain

from bc_suite.archive.objects import DTYPES
from bc_suite.archive.read import LEGACY
from bc_suite.golden.corpus import Twin
from bc_suite.golden.values import Value
from generators.cases import TIGHT, Case, ramp

CPU = 'torch.device("cpu")'
# Each field with a value that is not its default, and how an operator that can't honour it says so.
CONTRASTS = {
    "dtype": ("7", ()),
    "layout": ("1", ("sparse", "layout", "strided")),
    "device": ('torch.device("meta")', ("meta",)),
    "memory_format": ("2", ("memory_format", "channels_last")),
}
_UNKNOWN_KEYWORD = ("unknown", "unexpected")
# Under 16 elements, since longer float32 randn streams depend on the CPU's instruction set.
_IMAGE: dict[str, Value] = {"x": ramp(1, 2, 2, 3)}


@dataclass(frozen=True)
class Constructor:
    """`dtype` is the one that it makes unasked, as archived code numbers it."""

    name: str
    arguments: str
    dtype: int = 6
    fields: tuple[str, ...] = ("dtype", "layout", "device", "pin_memory")

    def case(self, suffix: str, *options: str) -> Case:
        return Case(
            f"{self.name}-{suffix}".rstrip("-"),
            f"return torch.{self.name}({', '.join([self.arguments, *options])})",
            _IMAGE if self.arguments.startswith("x") else {},
            metadata_only=self.name.startswith("empty"),
            tolerance=TIGHT,
        )

    def old_fields(self, dtype: str, layout: str) -> list[str]:
        spelled = {"dtype": dtype, "layout": layout, "device": CPU}
        return [f"{field}={value}" for field, value in spelled.items() if field in self.fields]

    @property
    def scripted_fields(self) -> list[str]:
        """The fields that came before pin_memory, as Python spells their defaults."""
        return self.old_fields(f"torch.{DTYPES[self.dtype].name}", "torch.strided")


_WITH_FORMAT = (*Constructor.fields, "memory_format")
CONSTRUCTORS = (
    *(Constructor(name, "[10]") for name in ("zeros", "ones", "rand", "randn")),
    *(Constructor(f"{name}_like", "x", fields=_WITH_FORMAT) for name in ("zeros", "ones", "rand", "randn", "empty")),
    Constructor("full_like", "x, 2.5", fields=_WITH_FORMAT),
    Constructor("empty", "[1, 2, 2, 3]", fields=_WITH_FORMAT),
    Constructor("eye", "3"),
    Constructor("arange", "5", dtype=4),
    Constructor("randperm", "6", dtype=4),
    Constructor("tensor", "[1.5, 2.5]", fields=("dtype", "device")),
    Constructor("to", "x", fields=_WITH_FORMAT),
)


def pinning_twin(constructor: Constructor, case: Case, value: str, anchor: str) -> Case:
    """A case that gives pin_memory that value, as the twin of one that leaves it out."""
    if value != "True":
        return replace(case, twin=Twin(anchor, "pin_memory"))
    # `to` takes the keyword but never pins.
    twin = Twin(anchor, "pin_memory", "inert" if constructor.name == "to" else "pinned")
    return replace(case, twin=twin, needs_accelerator=True)


def as_python(case: Case) -> Case:
    """Python has no torch.to, only the method."""
    return replace(case, code=case.code.replace("torch.to(x, ", "x.to(").replace("torch.to(x)", "x.to()"))


def _written(constructor: Constructor) -> Iterator[Case]:
    name, fields = constructor.name, constructor.scripted_fields
    # Later tracers leave some fields as None, which is another call.
    twin = Twin(f"{name}-fields", "pin_memory", writers="<1.2") if name != "tensor" else None
    yield replace(constructor.case("", *([CPU] if name == "to" else [])), how="trace", twin=twin)
    yield constructor.case("scripted")
    yield constructor.case("scripted-fields", *fields)
    anchor = f"{name}-scripted-fields"
    for value in ("False", "True"):
        case = constructor.case(f"scripted-pin-{value.lower()}", *fields, f"pin_memory={value}")
        case = pinning_twin(constructor, case, value, anchor)
        yield replace(case, may_be_inexpressible="pin_memory" not in constructor.fields)


def _crafted(constructor: Constructor) -> Iterator[Case]:
    name, fields = constructor.name, constructor.old_fields(str(constructor.dtype), "0")
    yield constructor.case("bare")
    yield constructor.case("fields", *fields)
    for value in ("False", "None", "True"):
        case = constructor.case(f"pin-{value.lower()}", *fields, f"pin_memory={value}")
        if "pin_memory" in constructor.fields:
            yield pinning_twin(constructor, case, value, f"{name}-fields")
        else:
            yield replace(case, rejected=_UNKNOWN_KEYWORD)
    for field, (value, refusals) in CONTRASTS.items():
        if field in constructor.fields:
            case = constructor.case(field, f"{field}={value}")
            yield replace(case, twin=Twin(f"{name}-bare", field, "contrast"), raises=refusals, may_raise=True)


def _rejected() -> Iterator[Case]:
    zeros = CONSTRUCTORS[0]
    yield replace(zeros.case("unknown-keyword", "no_such_field=False"), rejected=_UNKNOWN_KEYWORD)
    yield replace(zeros.case("wrong-type", 'dtype="float32"'), rejected=("expected a value of type",))
    yield replace(zeros.case("future-format"), format_version=9999, rejected=("maximum supported version",))


def _in_both_containers(case: Case) -> Iterator[Case]:
    case = replace(case, how="craft")
    yield case
    twin = case.twin
    if twin is None and not case.rejected:
        twin = Twin(case.name)
    # Some contrasts, such as the meta device, came after the last release that reads this container.
    yield replace(case, name=f"{case.name}-legacy", container=LEGACY, twin=twin, may_be_inexpressible=case.may_raise)


def cases() -> Iterator[Case]:
    for constructor in CONSTRUCTORS:
        yield from map(as_python, _written(constructor))
    for case in chain(*map(_crafted, CONSTRUCTORS), _rejected()):
        yield from _in_both_containers(case)
