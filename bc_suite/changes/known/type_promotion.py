"""Arithmetic between a tensor of integers and a float."""

from bc_suite.changes.change import Change, since
from bc_suite.changes.site import Hit, Site, Spelling
from bc_suite.script.kinds import FLOAT, MASK, NUMBER, REAL

_BOUNDS = {"clamp": (1, 2), "clamp_min": (1,), "clamp_max": (1,)}


def spot(site: Site) -> Hit | None:
    first, kinds = site.kind(0), {index: site.kind(index) for index in _BOUNDS.get(site.base, (1,))}
    if first.name != "Tensor" or site.argument(None, "rounding_mode"):
        return None
    if first == MASK and site.writers[0] == (1, 2) and site.name in ("add", "mul") and kinds[1].name != "Tensor":
        return Hit(site.edit(lambda call: f"H.as_bool({call})"), certain=True)
    numbers = [index for index, kind in kinds.items() if kind in (FLOAT, NUMBER)] if first != REAL else []
    # A tensor with no dimensions counted as a number: traces hold their numbers as such tensors.
    tensors = site.base not in _BOUNDS and kinds[1].name == "Tensor" and not first == kinds[1] == REAL
    if (not numbers and not tensors) or (first == REAL and site.writers[0] >= (1, 3)):
        return None

    def through_doubles(call: Spelling) -> str:
        power = f"{call[0]}.double().pow({call[1]}).to({call[0]}.dtype)"
        return f"return {site.stored(call, power)} if H.whole({call[0]}) else {call}"

    def body(call: Spelling) -> str:
        whole = call
        for index in numbers:
            whole = whole.but(index, f"int({call[index]})")
        if tensors:
            left = call[0] if site.name != site.base else f"H.like({call[0]}, {call[1]})"
            whole = call = call.but(0, left).but(1, f"H.like({call[1]}, {call[0]})")
        if site.base == "div":
            whole = Spelling(whole.callee, whole.arguments, whole.keywords | {"rounding_mode": '"trunc"'})
        return f"return {call}" if whole == call else f"return {whole} if H.whole({call[0]}) else {call}"

    return Hit(site.wrap(through_doubles if site.base == "pow" and site.writers[0] >= (1, 3) else body))


CHANGE = Change(
    id="type-promotion",
    effect="silent",
    operators=since("1.3", "add sub mul div rsub", in_place=True)
    | since("1.3", "eq ne lt le gt ge", in_place=True)
    | since("1.6", "pow", in_place=True)
    | since("1.8", "fmod remainder", in_place=True)
    | since("1.12", "clamp clamp_min clamp_max", in_place=True),
    explanation="a float no longer becomes an integer when it meets a tensor of integers: the result becomes a float.",
    spot=spot,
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
    """,
)
