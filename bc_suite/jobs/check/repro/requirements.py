"""The lines that end a script: they require of one part of a call's result what a good torch gives."""

from collections.abc import Iterator
from typing import NamedTuple

from bc_suite.compare import digests, small
from bc_suite.compare.closeness import EXACT, SINGLE, TOLERANCES, Bounds, beyond, largest
from bc_suite.compare.outputs import strides_that_matter
from bc_suite.compare.runs import IN_VALUES
from bc_suite.golden.record import Expected, RecordedCall, Tolerance
from bc_suite.golden.values import Complex, Dict, Digest, Float, List, Object, Tensor, Tuple, Value, show
from bc_suite.jobs.check.repro.calls import FailedCall
from bc_suite.locate.repro import MOST_SPELLED, Speller, spelled_numbers
from bc_suite.readers.observation import Outcome

_MOST_CHECKED = 8


class _Part(NamedTuple):
    """A value within a result, and the script's expression for it."""

    expression: str
    value: Value


def spelled(value: Value) -> str:
    return Speller().value(value)


def lines(failure: FailedCall, tolerance: Tolerance | None) -> list[str]:
    """None are needed where the fault is an error, which ends the script by itself."""
    id, subject = failure.difference.id, failure.difference.subject
    part = parts(failure.call, failure.expected).get(subject)
    if part is None or failure.expected.raises:
        return []
    seen_part = parts(failure.call, failure.outcome).get(subject)
    seen = seen_part.value if seen_part else None
    if isinstance(seen, Tensor) and not seen.has_elements:  # Only its checksum came back.
        seen = None
    if id in IN_VALUES and isinstance(part.value, Tensor) and part.value.digest:
        checks = _of_digest(part.value, part.value.digest, seen)
    elif id == "gradient-values":
        checks = _of_gradient(part.value, seen, tolerance)
    elif id == "output-structure":
        checks = _of_structure(part.value)
    elif not isinstance(part.value, Tensor):
        checks = _of_scalar(part.value, tolerance)
    elif id == "output-values":
        checks = _of_elements(part.value, seen, _bounds(part.value, tolerance))
    else:
        checks = [_of_property(id, part.value)]
    return [f"seen = {part.expression}", *checks]


def parts(call: RecordedCall, result: Expected | Outcome) -> dict[str, _Part]:
    """By the subject that a difference in each has."""
    by_subject = dict(_within("output", "output", result.output))
    for index, before in enumerate(call.inputs):
        by_subject.update(
            _within(f"input {index} after the call", f"inputs[{index}]", result.mutated.get(index, before))
        )
    for name, gradient in result.gradients.items():
        by_subject[f"the gradient for {name}"] = _Part(f"gradients[{name!r}]", gradient)
    return by_subject


def _within(subject: str, expression: str, value: Value) -> Iterator[tuple[str, _Part]]:
    yield subject, _Part(expression, value)
    match value:
        case List(items) | Tuple(items):
            for index, item in enumerate(items):
                yield from _within(f"{subject}[{index}]", f"{expression}[{index}]", item)
        case Object(_, items):
            for index, item in enumerate(items):
                yield from _within(f"{subject}[{index}]", f"members({expression})[{index}]", item)
        case Dict(pairs):
            for key, item in pairs:
                yield from _within(f"{subject}[{show(key)}]", f"{expression}[{spelled(key)}]", item)


def _require(what: str, expression: str, expected: object) -> str:
    return f'require("{what}", {expression}, {expected!r})'


def _require_close(what: str, expression: str, expected: str, bounds: Bounds) -> list[str]:
    call = f'require_close("{what}", {expression}, expected, rtol={bounds.rtol:.6g}, atol={bounds.atol:.6g})'
    return [f"expected = {expected}", call]


def _of_structure(value: Value) -> list[str]:
    match value:
        case Tensor() | Object("nested tensor"):
            return [_require("being a tensor", "isinstance(seen, torch.Tensor)", True)]
        case Object(name, members):
            return [_require("the object", "(type(seen).__name__, len(members(seen)))", (name, len(members)))]
    # Each class of value is named after its Python type.
    checks = [_require("the type", "type(seen).__name__.lower()", type(value).__name__.lower())]
    if isinstance(value, List | Tuple):
        checks.append(_require("the length", "len(seen)", len(value.items)))
    if isinstance(value, Dict):
        keys = List([key for key, _ in value.items])
        checks.append(f'require("the keys", set(seen), set({spelled(keys)}))')
    return checks


def _of_scalar(value: Value, tolerance: Tolerance | None) -> list[str]:
    if isinstance(value, float):
        bounds = _bounds(Tensor("float32", [], values=[value]), tolerance)
    elif isinstance(value, Float | Complex):
        bounds = SINGLE
    else:
        return [f'require("the value", seen, {spelled(value)})']
    return _require_close("the value", "[seen]", f"[{spelled(value)}]", bounds)


def _of_property(id: str, tensor: Tensor) -> str:
    # An empty tensor counts as contiguous whatever its strides.
    telling_strides = [] if 0 in tensor.shape else strides_that_matter(tensor)
    strides_expression = "[s for n, s in zip(seen.shape, seen.stride()) if n > 1 and seen.numel()]"
    names = [name for name in tensor.names or () if name]
    scheme, scheme_expression = _quantization(tensor)
    properties = {
        "output-dtype": ("the dtype", "str(seen.dtype)", f"torch.{tensor.dtype}"),
        "output-shape": ("the shape", "list(seen.shape)", tensor.shape),
        "output-strides": ("the strides", strides_expression, telling_strides),
        "output-layout": ("the layout", "str(seen.layout)", f"torch.{tensor.layout}"),
        "output-device": ("the device", "seen.device.type", tensor.device),
        "output-requires-grad": ("requires_grad", "seen.requires_grad", tensor.requires_grad),
        "output-pinned": ("being pinned", "seen.is_pinned()", tensor.pinned),
        "output-aliasing": ("the list of inputs that share its memory", "shared(seen)", tensor.shares or []),
        "output-names": ("the names", "[name for name in getattr(seen, 'names', ()) if name]", names),
        "output-quantization": ("the quantization", f"['%.5g' % number for number in {scheme_expression}]", scheme),
    }  # fmt: skip
    return _require(*properties[id])


def _quantization(tensor: Tensor) -> tuple[list[str], str]:
    """Its numbers, to the digits that are compared, and the expression for those of `seen`."""
    numbers: list[object] = [*(tensor.quantization or ())]
    expression = "(seen.q_scale(), seen.q_zero_point())"
    if tensor.channels:
        numbers = [tensor.channels.axis, *tensor.channels.scales, *tensor.channels.zero_points]
        expression = "(seen.q_per_channel_axis(), *seen.q_per_channel_scales(), *seen.q_per_channel_zero_points())"
    return [f"{float(str(number)):.5g}" for number in numbers], expression


def _bounds(tensor: Tensor, tolerance: Tolerance | None) -> Bounds:
    usual = TOLERANCES.get(tensor.dtype, EXACT)
    if usual == EXACT:
        return EXACT
    stated = tolerance.stated if tolerance else {}
    return Bounds(stated.get("rtol", usual.rtol), stated.get("atol", small.atol_for(tensor.array(), usual)))


def _of_gradient(expected: Value, seen: Value, tolerance: Tolerance | None) -> list[str]:
    if not isinstance(expected, Tensor):
        return [_require("the gradient's being zero", "bool((seen == 0).all())", True)]
    rtol, atol = _bounds(expected, tolerance)
    if not (tolerance and tolerance.atol is not None):
        atol *= max(1, largest(expected.array()))  # As in `check`: a sum of many terms errs by a share of the largest.
    form = [_of_property("output-dtype", expected), _of_property("output-shape", expected)]
    return form + _of_elements(expected, seen, Bounds(rtol, atol))


def _of_digest(expected: Tensor, digest: Digest, seen: Value) -> list[str]:
    """Of the sums, only the one that is furthest off."""
    form = [_of_property("output-dtype", expected), _of_property("output-shape", expected)]
    dense = "seen" if expected.layout == "strided" else "seen.to_dense()"
    if not digest.sums:
        return [*form, _require("the checksum", f"checksum({dense})", digest.crc)]
    worst = 0
    if isinstance(seen, Tensor) and (seen.dtype, seen.shape) == (expected.dtype, expected.shape):
        worst = int(digests.distances(digest, seen).argmax())
    expression = f"[weighted_sum({dense}, {worst}, {digest.scale})]"
    bounds = Bounds(rtol=0, atol=digests.allowance(expected))
    return form + _require_close("the weighted sum", expression, f"[{digest.sums[worst]}]", bounds)


def _of_elements(expected: Tensor, seen: Value, bounds: Bounds) -> list[str]:
    """Of a large tensor, only a few, from the first that differs."""
    elements = expected.array()
    expression = "seen.int_repr()" if expected.dtype.startswith("q") else "seen"
    expression += ".reshape(-1)" if expected.layout == "strided" else ".to_dense().reshape(-1)"
    if elements.size > MOST_SPELLED and isinstance(seen, Tensor) and seen.shape == expected.shape:
        start = int(beyond(elements, seen.array(), bounds).argmax())
        elements = elements[start : start + _MOST_CHECKED]
        expression += f"[{start}:{start + elements.size}]"
    if bounds == EXACT and elements.dtype.kind not in "fc":
        return [_require("the tensor", f"{expression}.tolist()", elements.tolist())]
    return _require_close("the tensor", f"{expression}.tolist()", spelled_numbers(elements), bounds)
