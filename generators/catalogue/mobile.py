"""The constructors and upgraders again, as `.ptl` files: bytecode names overloads and passes arguments by position."""

from collections.abc import Iterator
from dataclasses import replace

from generators.cases import Case
from generators.catalogue import upgraders
from generators.catalogue.constructors import CONSTRUCTORS, CPU, Constructor, as_python, pinning_twin

# Releases write bytecode versions 2, 4, 5, 7 and 8. Only 1.5 saves the calls that the div and full upgraders are for.
WRITERS = ("1.5.1", "1.6.0", "1.8.1", "1.9.1", "1.10.2", "1.11.0", "1.12.1", "2.13.0", "2.16.0")
# For bytecode versions 7 and 8, which are those that say how many arguments a call passes.
_PINNING_WRITERS = ("1.10.2", "1.12.1", "2.13.0", "2.16.0")
# Values that show in the result where they can, so that an argument in the wrong position changes it.
_FIELDS = {
    "dtype": "torch.float64",
    "layout": "torch.strided",
    "device": CPU,
    "pin_memory": "False",
    "memory_format": "torch.channels_last",
}


def _with_and_without(constructor: Constructor) -> Case:
    """One call with no field, one with each alone, and one with all."""
    fields = [f"{name}={_FIELDS[name]}" for name in constructor.fields]
    spellings = [[], *([field] for field in fields), fields]
    if constructor.name == "to":
        # Old releases take its layout and pin_memory only with the fields before them.
        spellings = [[_FIELDS["dtype"]], [CPU], fields[:3], fields[:4], fields]
    calls = [constructor.case("", *spelling).code.removeprefix("return ") for spelling in spellings]
    return as_python(replace(constructor.case(""), code=f"return {', '.join(calls)}"))


def _pinning(constructor: Constructor) -> Iterator[Case]:
    for value in ("None", "False", "True"):
        case = constructor.case(f"pin-{value.lower()}", *constructor.scripted_fields, f"pin_memory={value}")
        yield as_python(pinning_twin(constructor, case, value, f"{constructor.name}-scripted-fields"))


def _mobile(case: Case, writers: tuple[str, ...]) -> Case:
    return replace(case, name=f"mobile-{case.name}", mobile=True, writers=writers)


def cases() -> Iterator[Case]:
    scripted = [case for case in upgraders.CASES if case.how == "script"]
    for case in (*map(_with_and_without, CONSTRUCTORS), *scripted):
        yield _mobile(case, WRITERS)
    for constructor in CONSTRUCTORS:
        if "pin_memory" in constructor.fields:
            yield from (_mobile(case, _PINNING_WRITERS) for case in _pinning(constructor))
