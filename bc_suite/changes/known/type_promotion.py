"""Arithmetic between a tensor of integers and a float."""

from bc_suite.changes.change import CallChange, Sample, since
from bc_suite.changes.site import UNTYPED, Hit, Odds, Site, odds
from bc_suite.changes.spelling import Spelling, either
from bc_suite.script import types
from bc_suite.script.traits import Traits, union

_FRACTIONAL = (types.FLOAT, types.NUMBER)
_ARITHMETIC = ("add", "sub", "mul", "div", "rsub")
_BOUNDS = {"clamp": ((1, "min"), (2, "max")), "clamp_min": ((1, "min"),), "clamp_max": ((1, "max"),)}


def _fractional_arguments(site: Site) -> list[int | str]:
    """The position or keyword of each number that may be a float."""
    parameters = _BOUNDS.get(site.base, ((0, "self"), (1, "other"), (2, "alpha")))
    places: list[int | str] = []
    for position, keyword in parameters:
        if site.type(position, keyword).required in _FRACTIONAL:
            places.append(position if position < len(site.node.args) else keyword)
    return places


def _truncated(site: Site, call: Spelling, places: list[int | str]) -> Spelling:
    """The call as it was made for a tensor of integers."""
    for place in places:
        held = site.type(place) if isinstance(place, int) else site.type(None, place)
        conversion = "int" if held in _FRACTIONAL else "H.whole_or_none"
        call = call.but(place, f"{conversion}({call[place]})")
    if site.base == "div":
        call = call.but("rounding_mode", '"trunc"')
    return call


def _with_number(site: Site, tensor: int, numbers: list[int | str]) -> Hit | None:
    def truncating(call: Spelling) -> str:
        return either(f"H.is_whole({call[tensor]})", _truncated(site, call, numbers), call)

    def through_doubles(call: Spelling) -> str:
        x = call[tensor]
        power = call.but(tensor, f"{x}.double()").without("out").to("torch.pow")
        return either(f"H.is_whole({x})", site.stored(call, f"{power}.to({x}.dtype)"), call)

    if not numbers or not site.may_be_whole(tensor):
        return None
    rewrite = through_doubles if site.base == "pow" and site.writers[0] >= (1, 3) else truncating
    return Hit(rewrite, site.odds_of_whole(tensor))


def _is_constant_number(site: Site) -> bool:
    """Whether the second operand is a constant with no dimensions, which every release's executor makes a number."""
    slot = site.analysis.flow.reads.get(site.node.args[1])
    is_constant = slot is not None and slot.attribute is not None and slot.attribute.owner is None
    return is_constant and Traits.DATA not in site.traits(1) and site.base != "rsub"


def _with_constant(site: Site) -> Hit | None:
    def truncating(call: Spelling) -> str:
        converted = call.but(1, f"{call[1]}.to({call[0]}.dtype)")
        return either(f"H.is_whole({call[0]})", _truncated(site, converted, _fractional_arguments(site)), call)

    if not site.may_be_whole(0) or not (Traits.FLOAT in site.traits(1) or _fractional_arguments(site)):
        return None
    # A trace works out sizes in this way, and truncates them in the end.
    return Hit(truncating, site.odds_of_whole(0) if Traits.DATA in site.traits(0) else Odds.REMOTE)


def _with_tensor(site: Site) -> Hit | None:
    """A tensor with no dimensions counted as a number: traces hold their numbers as such tensors."""

    def converting(call: Spelling) -> object:
        left = call[0] if site.in_place else f"H.like({call[0]}, {call[1]})"
        converted = call.but(0, left).but(1, f"H.like({call[1]}, {call[0]})")
        truncated = _truncated(site, converted, _fractional_arguments(site))
        if truncated == converted:
            return converted
        return either(f"H.is_whole({left}) and H.is_whole({converted[1]})", truncated, converted)

    numbers = _beside_integers(site)
    any_number = union(numbers)
    if not any_number & (Traits.FLOAT | Traits.ANY_DTYPE):
        return None
    if not any_number & (Traits.SCALAR | Traits.ANY_DTYPE) and not _fractional_arguments(site):
        return None
    is_single_float = any((Traits.SCALAR | Traits.FLOAT) in number for number in numbers)
    return Hit(converting, odds(likely=is_single_float))


def _beside_integers(site: Site) -> list[Traits]:
    """The traits of each operand whose partner may be data of integers."""
    operands = []
    for position, partner in ((1, 0), (0, 1)):
        if site.may_be_whole(partner) and Traits.DATA in site.traits(partner):
            operands.append(site.traits(position))
    return operands


def spot(site: Site) -> Hit | None:
    if site.result != types.TENSOR:
        return None if site.result.known else UNTYPED
    if site.argument(None, "rounding_mode"):
        return None
    if site.type(0) == site.type(1) == types.TENSOR:
        # The other operators refused two dtypes until they promoted them.
        if site.base not in _ARITHMETIC:
            return None
        if _is_constant_number(site):
            return _with_constant(site)
        return _with_tensor(site)
    if site.writers[0] == (1, 2) and site.name in ("add", "mul") and site.traits(0) & Traits.DTYPE == Traits.BOOL:
        return Hit(lambda call: f"H.as_bool({call})", Odds.CERTAIN)
    tensor = 1 if site.type(1) == types.TENSOR and site.type(0) in _FRACTIONAL else 0
    if not site.type(1).known:
        return UNTYPED if site.may_be_whole(0) else None
    return _with_number(site, tensor, _fractional_arguments(site))


CHANGE = CallChange(
    id="type-promotion",
    effect="silent",
    operators=since("1.3", "add sub mul div rsub", in_place=True)
    | since("1.3", "eq ne lt le gt ge", in_place=True)
    | since("1.6", "pow", in_place=True)
    | since("1.8", "fmod remainder", in_place=True)
    | since("1.12", "clamp clamp_min clamp_max", in_place=True),
    explanation="a float no longer becomes an integer when it meets a tensor of integers: the result becomes a float.",
    spot=spot,
    example=Sample("torch.mul(x, 2.5)", "(torch.mul(x, int(2.5)) if H.is_whole(x) else torch.mul(x, 2.5))", "1.2"),
    cases=(
        "break-type-promotion",
        "break-type-promotion-in-place",
        "break-type-promotion-pow",
        "break-type-promotion-pow-in-place",
        "break-type-promotion-remainder",
        "break-type-promotion-clamp",
    ),
    helpers="""
    def as_bool(x: Tensor) -> Tensor:
      return x.to(11)
    def like(x: Tensor, other: Tensor) -> Tensor:
      return x.to(other.dtype) if x.dim() == 0 and other.dim() > 0 else x
    def whole_or_none(x: Optional[number]) -> Optional[int]:
      return None if x is None else int(x)
    """,
)
