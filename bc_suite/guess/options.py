"""What is worth trying in one slot, the likeliest first: forms for a tensor, and values for anything else."""

import math
import re
from dataclasses import replace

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
    Role,
    Shape,
)
from bc_suite.script import types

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
_MOST_LITERALS = 8
_SAMPLE_RATE = re.compile(r"^(sr|fs)$|rate")
_NAMES_OF_ROLES = {
    Role.PADDING: re.compile(r"pad.*mask|mask.*pad"),
    Role.MASK: re.compile(r"mask"),
    Role.LENGTHS: re.compile(r"(^|_)len(s|gths?)?($|_)"),
    Role.INDEX: re.compile(r"(^|_)(ids?|idx|index|indices|labels?|targets?|tokens?)($|_)"),
}


def plain_values(slot: InputSlot) -> list[object]:
    literals = [literal for literal in slot.literals if _can_be_given(literal, slot)]
    # Zero and one are compared with for many reasons; any other literal is likely to be a value that is expected.
    literals.sort(key=lambda literal: literal in (0, 1))
    if slot.type == types.INT and _SAMPLE_RATE.search(slot.name):
        literals.append(16000)
    values = literals[:_MOST_LITERALS] + _USUAL_VALUES.get(slot.type.name, [])
    return list(dict.fromkeys(values))


def _can_be_given(literal: object, slot: InputSlot) -> bool:
    if isinstance(literal, float) and not math.isfinite(literal):
        return False
    return slot.type != types.BOOL and types.of_constant(literal) == slot.type


def role_of(slot: InputSlot) -> Role | None:
    """By what the code does with it, or else by what the code calls it."""
    if slot.role:
        return slot.role
    names = [name.lower() for name in (slot.name, *slot.aliases)]
    for role, pattern in _NAMES_OF_ROLES.items():
        if any(map(pattern.search, names)):
            return role
    return None


def tensor_forms(slot: InputSlot, leader: Shape | None, before: Shape | None) -> list[Form]:
    """`leader` is the shape of the method's main input, and `before` that of a tensor that this one may be like."""
    likely = _likely_forms(slot, leader)
    others = _common_forms([shape for shape in (before, leader) if shape is not None])
    if likely:
        # What comes before the layer may merge or split dimensions, and it may want another dtype.
        best = likely[0]
        likely.append(replace(best, shape=best.shape[1:]))
        likely.append(replace(best, shape=(BATCH, *best.shape)))
        others += [replace(best, dtype=dtype, fill="") for dtype in ("float32", "uint8")]
    elif leader:
        # Nothing is known of it, so it may have any role.
        in_each_role = [_forms_in_role(role, leader)[0] for role in Role]
        others = [others[0], *in_each_role, *others[1:]]
    forms = _seen_ranks_first(likely, slot) + _seen_ranks_first(others, slot)
    return list(dict.fromkeys(forms))


def _likely_forms(slot: InputSlot, leader: Shape | None) -> list[Form]:
    role = role_of(slot)
    if role is None:
        return slot.forms + slot.weak_forms
    in_role = _forms_in_role(role, leader or (BATCH, TOKENS))
    holds_indices = role is Role.INDEX or any(form.dtype == "int64" for form in slot.forms)
    if holds_indices or not leader:
        return slot.forms + in_role + slot.weak_forms
    return in_role + slot.forms + slot.weak_forms


def _common_forms(preferred: list[Shape]) -> list[Form]:
    """Floats in every usual shape, then other dtypes in the first."""
    shapes = preferred + _ANY_TENSOR
    forms = [Form(shape) for shape in shapes]
    forms.append(Form(shapes[0], "int64", "0..2"))
    forms += [Form(shapes[0], dtype) for dtype in ("bool", "complex64", "float64", "quint8")]
    return forms


def _seen_ranks_first(forms: list[Form], slot: InputSlot) -> list[Form]:
    return sorted(forms, key=lambda form: len(form.shape) not in slot.ranks)


def _forms_in_role(role: Role, leader: Shape) -> list[Form]:
    batch = leader[0]
    steps = leader[:2][-1]
    last = leader[-1]
    if role is Role.LENGTHS:
        pairs = [(batch, steps), (batch, last), (steps, batch)]
        return [Form((count,), "int64", length=length) for count, length in pairs]
    if role is Role.INDEX:
        forms = [Form(shape, "int64", "0..2") for shape in (leader[:2], (batch,), leader)]
        return [*forms, Form((1,), "int64", "0")]
    shapes = [leader[:2], leader, (steps, batch), (steps, steps), (batch, batch), (batch, last), (batch, 1, last)]
    return _masks(role, shapes)


def _masks(role: Role, shapes: list[Shape]) -> list[Form]:
    """Ones keep everything under an attention mask, and zeros under a mask that says what to ignore."""
    usual = [("int64", "1"), ("bool", "0")]
    if role is Role.PADDING:
        usual.reverse()
    rare = [("float32", "1"), ("bool", "1"), ("uint8", "0")]
    forms = []
    for shape in shapes:
        forms += [Form(shape, dtype, fill) for dtype, fill in usual]
    for shape in shapes[:2]:
        forms += [Form(shape, dtype, fill) for dtype, fill in rare]
    return forms
