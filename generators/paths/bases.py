"""The calls of an operator's first case from which its paths are varied."""

from dataclasses import replace
from math import prod

from bc_suite.schemas.schema import Schema
from generators.operators import draws, guesses, variants
from generators.operators.choosing import Chosen, inputs_of
from generators.operators.samples import Sample, has_out, is_copy_of_another
from generators.paths.hints import hinted
from generators.paths.operands import operands_of

# The last is a promise that drawn elements would break.
_DROPPED = ("layout", "device", "pin_memory", "assume_unique")
_MOST = 5


def _oddness(call: Chosen) -> tuple[bool, bool]:
    operands = operands_of(call.sample)
    has_floats = any(operand.tensor.dtype == "float32" for operand in operands)
    has_scalar = any(prod(operand.shape) == 1 for operand in operands)
    return not has_floats, has_scalar


def _as_call_of(schema: Schema, own: Sample, donor: Sample) -> Sample:
    outs = {name: given for name, given in own.arguments.items() if schema.by_name[name].is_out}
    return donor if donor.schema == schema else guesses.borrowed(schema, donor).changed(outs)


def _with_exact_scalars(sample: Sample) -> Sample:
    """An element can equal only a number that its dtype holds exactly."""
    exact = {}
    for name, given in sample.arguments.items():
        if isinstance(given, float) and sample.is_scalar(name) and abs(given) > 1:
            exact[name] = round(given * 4) / 4
    return sample.changed(exact)


def plain(sample: Sample) -> Sample:
    """A `dtype` argument would hide the operands' own."""
    sample = variants.at_defaults(sample, (*_DROPPED, "dtype") if operands_of(sample) else _DROPPED)
    return replace(
        _with_exact_scalars(sample), returned="result", with_gradients="quantized" not in sample.schema.operator
    )


def _with_default_flags(sample: Sample) -> Sample:
    """Most models leave them out, and another value may take another kernel, as `gelu`'s `approximate` does."""
    flags = {argument.name for argument in sample.schema.arguments if argument.type in ("bool", "str")}
    return variants.at_defaults(sample, flags - {"keepdim"})


def at_defaults(sample: Sample) -> Sample:
    """As most models call it. It may then do nothing, or raise."""
    with_tensors = {operand.name for operand in operands_of(sample)}
    return variants.at_defaults(sample, sample.arguments.keys() - with_tensors)


def bases(schema: Schema, family: list[Chosen]) -> list[Sample]:
    """One for each way of spelling an overload's call, the most ordinary first."""
    calls = [call for call in family if call.sample.schema == schema]
    own = calls[0].sample
    if draws.is_random(schema):
        return [own]
    if is_copy_of_another(schema):  # It has borrowed only one of the original's calls, which may be a poor one.
        originals = [call for call in family if not is_copy_of_another(call.sample.schema)]
        calls += [call for call in originals if inputs_of(call.sample.schema) == inputs_of(schema)]
    samples = [plain(_as_call_of(schema, own, call.sample)) for call in sorted(calls, key=_oddness)]
    if not has_out(schema):  # A flag may decide the dtype that an `out` must have.
        samples.insert(0, _with_default_flags(samples[0]))
    by_body: dict[str, Sample] = {}
    for sample in samples:
        by_body.setdefault(sample.invocation().body, sample)
    return hinted(samples[0]) + list(by_body.values())[:_MOST]
