"""How many mixes an overload is worth: more where it has kernels of its own, and most if networks rely on it."""

import re
from typing import NamedTuple

from generators.operators import invariants
from generators.operators.samples import has_out, is_copy_of_another
from generators.paths.survey import Survey

_IN_NETWORKS = re.compile(
    r"conv.d|convolution|conv_transpose|pool|_norm$|^norm$|attention|softmax|matmul|^b?mm$|^addmm$|^linear$|embedding"
    r"|upsample|grid_sampler|pad|nll_loss|cross_entropy|^(sum|mean|a?max|a?min|arg(max|min)|var|std|prod|all|any|cumsum"
    r"|sort|topk|cat|index|index_(put|select|add)|gather|scatter(_add|_reduce)?|masked_fill|clone)$"
)


class Effort(NamedTuple):
    """At most so many `modes`, and calls for each. `varies_operands` adds their gaps and more shapes."""

    modes: int
    calls: int
    calls_per_mode: int
    varies_operands: bool = False

    def calls_for(self, modes: int) -> int:
        return self.calls + self.calls_per_mode * modes


def effort_for(survey: Survey) -> Effort:
    schema = survey.sample.schema
    if has_out(schema) or not any("Tensor" in returned for returned in schema.return_types):
        return Effort(modes=0, calls=0, calls_per_mode=1)
    if is_copy_of_another(schema) or invariants.is_view(schema) or schema.namespace != "aten":
        return Effort(modes=6, calls=3, calls_per_mode=1)
    if invariants.is_by_lapack(schema) or invariants.is_transform(schema):
        return Effort(modes=10, calls=6, calls_per_mode=1)
    if _IN_NETWORKS.search(schema.name):
        return Effort(modes=24, calls=70, calls_per_mode=3, varies_operands=True)
    if survey.is_elementwise:
        return Effort(modes=14, calls=4, calls_per_mode=2)
    return Effort(modes=16, calls=18, calls_per_mode=2, varies_operands=True)
