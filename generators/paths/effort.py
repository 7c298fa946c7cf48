"""How many mixes an overload is worth: more where it has kernels of its own, and most if networks rely on it."""

import re
from typing import NamedTuple

from generators.operators import invariants
from generators.operators.samples import has_out, is_copy_of_another
from generators.paths import growth
from generators.paths.survey import Survey

_IN_NETWORKS = re.compile(
    r"conv.d|^convolution|conv_transpose.d$|^(adaptive_)?(avg|max)_pool|^(batch|group|instance|layer|rms|linalg_vector)_norm"
    r"|attention|softmax|matmul|^(b?add)?b?m[mv]$|^linear$|embedding(_bag)?$|upsample|grid_sampler|_pad|nll_loss_nd"
    r"|cross_entropy|^(sum|mean|a?max|a?min|arg(max|min)|var|std|prod|all|any|cumsum|sort|topk|cat|index"
    r"|index_(put|select|add)|gather|scatter(_add|_reduce)?|masked_fill|clone|copy_)$"
)
# Each only rearranges, or hands its work to a kernel that has paths of its own.
_THIN = re.compile(
    r"^_?_?(atleast|unsafe_|new_|resize|as_tensor|lift|alias|detach|[dhv]stack|column_stack|(un)?flatten_dense|trapz"
    r"|convolution_mode|shape_as|interpolate|i?(and|or|xor|[lr]shift)__|rsub|frobenius|native_norm|norm_except|chalf)"
    r"|_like$|_forward$|polynomial|sparse|nested|padded|smm|spmm|sspaddmm|quantized"
)


class Effort(NamedTuple):
    """At most so many `modes`, half as many again for other ranks, and calls for each.

    With `sweeps`, each mode and each value of an argument gets plain calls too. `corners` and `varies_operands` add
    more shapes. So many `misused_modes` are searched for at most so many `refusals`.
    """

    modes: int
    calls: int
    calls_per_mode: int
    refusals: int
    misused_modes: int = 2
    sweeps: bool = False
    corners: bool = False
    varies_operands: bool = False

    def calls_for(self, modes: int) -> int:
        return self.calls + self.calls_per_mode * modes


# For an overload that takes no tensor, or draws its result.
OF_FACTORIES = Effort(modes=0, calls=0, calls_per_mode=0, refusals=16)


def effort_for(survey: Survey) -> Effort:
    schema = survey.sample.schema
    if not any("Tensor" in returned for returned in schema.return_types):
        return Effort(modes=0, calls=0, calls_per_mode=1, refusals=12)
    if has_out(schema):
        of_outs = Effort(modes=0, calls=6, calls_per_mode=1, refusals=5, misused_modes=1)
        return of_outs if survey.is_elementwise else of_outs._replace(refusals=14, corners=True)
    if invariants.is_view(schema) or schema.namespace != "aten" or _THIN.search(schema.name):
        return Effort(modes=6, calls=6, calls_per_mode=1, refusals=24, corners=invariants.is_view(schema))
    if is_copy_of_another(schema) and schema.name != "copy_":
        return Effort(modes=5, calls=10, calls_per_mode=2, refusals=12, sweeps=len(schema.arguments) > 1)
    if invariants.is_by_lapack(schema) or invariants.is_transform(schema):
        return Effort(modes=12, calls=24, calls_per_mode=2, refusals=40, misused_modes=5, corners=True)
    if growth.leader_of(survey.sample) is None:
        return Effort(modes=12, calls=10, calls_per_mode=2, refusals=50, sweeps=True)
    if survey.is_elementwise and not _IN_NETWORKS.search(schema.name):
        return Effort(modes=8, calls=22, calls_per_mode=4, refusals=10, sweeps=True)
    usual = Effort(
        modes=14,
        calls=48,
        calls_per_mode=2,
        refusals=60,
        misused_modes=8,
        sweeps=True,
        corners=True,
        varies_operands=True,
    )
    if _IN_NETWORKS.search(schema.name):
        return usual._replace(modes=20, calls=130, calls_per_mode=3, refusals=90)
    return usual
