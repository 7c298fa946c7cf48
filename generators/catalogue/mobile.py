"""The constructors and upgraders again, as `.ptl` files: bytecode names overloads and passes arguments by position."""

from collections.abc import Iterator
from dataclasses import replace

from generators.cases import Case
from generators.catalogue import upgraders
from generators.catalogue.constructors import CONSTRUCTORS, CPU, Constructor

# Releases write bytecode versions 2, 4, 5, 7 and 8. Only 1.5 saves the calls that the div and full upgraders are for.
WRITERS = ("1.5.1", "1.6.0", "1.8.1", "1.9.1", "1.10.2", "1.11.0", "1.12.1", "2.13.0", "2.16.0")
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
    code = f"return {', '.join(calls)}".replace("torch.to(x, ", "x.to(")
    return replace(constructor.case(""), code=code)


def cases() -> Iterator[Case]:
    scripted = [case for case in upgraders.CASES if case.how == "script"]
    for case in (*map(_with_and_without, CONSTRUCTORS), *scripted):
        yield replace(case, name=f"mobile-{case.name}", mobile=True, writers=WRITERS)
