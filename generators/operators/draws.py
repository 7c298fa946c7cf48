"""Calls of the random operators that return only what every sound stream of random numbers gives."""

from collections.abc import Iterator, Mapping

from bc_suite.golden.record import Tolerance
from bc_suite.golden.values import Tensor
from bc_suite.schemas.schema import Schema
from generators.cases import tensor
from generators.operators.guesses import family
from generators.operators.samples import Computed, Given, Sample

# Over four standard errors for each distribution below.
TOLERANCE = Tolerance(rtol=0.03, atol=0.02)
_MANY, _FEW = 40_000, 400
_MOMENTS = "result.double().mean(), result.double().std()"
# These are integers, to which the tolerance does not apply.
_DISTINCT_THOUSANDTHS = "torch._unique((result.double() * 1000).round().long(), True)[0]"
_LEAST_AND_FRACTIONS = "result.min().long(), (result != result.round()).sum()"

_DROPOUTS = ("dropout", "alpha_dropout", "native_dropout", "feature_dropout", "feature_alpha_dropout")
_ARGUMENTS: dict[str, dict[str, Given]] = {
    **{name: {"p": 0.25} for name in ("bernoulli", "geometric")},
    **{name: {"p": 0.25, "train": True} for name in _DROPOUTS},
    "binomial": {"count": 4.0},
    "cauchy": {"median": 1.5, "sigma": 0.5},
    "exponential": {"lambd": 2.0},
    "log_normal": {"mean": 0.25, "std": 0.25},
    "multinomial": {"self": tensor([0.5, 0.125, 0.375]), "num_samples": _MANY, "replacement": True},
    "normal": {"mean": 1.5, "std": 0.5},
    "poisson": {},
    "random": {"from": 2, "to": 6},
    "uniform": {"from": -1.0, "to": 2.0},
}
# Each continuous distribution, squeezed until all its draws are equal to three places.
_NARROWED: dict[str, dict[str, Given]] = {
    "cauchy": {"sigma": 1e-12},
    "exponential": {"lambd": 1e6},
    "log_normal": {"std": 1e-6},
    "normal": {"std": 1e-6},
    "uniform": {"from": 1.9999},
}


def _name(schema: Schema) -> str:
    return family(schema).removeprefix("aten::")


def is_random(schema: Schema) -> bool:
    return _name(schema) in _ARGUMENTS


def _sample(schema: Schema, wanted: Mapping[str, Given], draws: int, returned: str) -> Sample:
    wanted = {"size": Computed(f"[{draws}]"), **wanted}
    arguments: dict[str, Given] = {}
    for argument in schema.arguments:
        given = wanted.get(argument.name)
        if argument.type == "Tensor" and not isinstance(given, Computed | Tensor):
            # Two dimensions, since feature dropout drops whole channels.
            given = Computed(f"torch.ones([200, {draws // 200}]) * {given or 0.75}")
        if given is not None:
            arguments[argument.name] = given
    if _name(schema) == "native_dropout":
        returned = returned.replace("result", "result[0]")
    return Sample(schema, arguments, returned)


def samples(schema: Schema) -> Iterator[Sample]:
    """The moments show a wrong spread, but not a small shift or one stray value: the values themselves show those."""
    name = _name(schema)
    arguments = _ARGUMENTS[name]
    if name == "random" and "to" not in schema.by_name:
        return  # Its range is the whole dtype's.
    # Cauchy's distribution has no moments.
    spread = "result.median(), (result - 1.5).abs().median()" if name == "cauchy" else _MOMENTS
    if name in _NARROWED:
        yield _sample(schema, arguments, _MANY, spread)
        yield _sample(schema, arguments | _NARROWED[name], _FEW, _DISTINCT_THOUSANDTHS)
    elif name in ("geometric", "poisson"):  # These have no greatest value.
        yield _sample(schema, arguments, _MANY, f"{spread}, {_LEAST_AND_FRACTIONS}")
    else:
        yield _sample(schema, arguments, _MANY, f"{spread}, {_DISTINCT_THOUSANDTHS}")
