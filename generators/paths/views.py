"""The same call, on an operand that the method first makes into a view of a kind that a golden can't store."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from enum import Enum
from math import prod

from bc_suite.golden.values import Tensor
from generators.operators import invariants
from generators.operators.samples import Computed, Given, Sample
from generators.paths import growth
from generators.paths.operands import Operand, operands_of, writes_at_positions


class View(Enum):
    ONE_COLUMN_REPEATED = "{0}.narrow(-1, 0, 1).expand_as({0})"
    ONE_ROW_REPEATED = "{0}.narrow(0, 0, 1).expand_as({0})"
    # As sliding windows are.
    OVERLAPPING = "{0}.contiguous().as_strided({0}.shape, [1] * {0}.dim())"
    # By one element, so that no vector load is aligned.
    OFFSET = "torch.cat([{0}.reshape([-1])[:1], {0}.reshape([-1])])[1:].view_as({0})"
    # A kernel that is given one of these must heed a flag.
    CONJUGATED = "{0}.conj()"
    NEGATED = "torch.complex({0}, {0}.neg()).conj().imag"
    # Each element in two halves, and in reverse order.
    UNCOALESCED = (
        "torch.sparse_coo_tensor({0}.nonzero().t().flip(1).repeat(1, 2), "
        "{0}[{0} != 0].flip(0).repeat(2) / 2, {0}.shape)"
    )
    # Each row is one dense value, with gaps.
    HYBRID = "torch.sparse_coo_tensor(torch.arange(len({0}))[None], torch.stack([{0}, {0}], -1)[..., 0], {0}.shape)"
    IN_BLOCKS = "{0}.to_sparse_bsr([1, {0}.size(-1)])"


_TEMPLATES = {view.value for view in View}
_COPIED = ".to_dense().clone(memory_format=torch.contiguous_format)"


def _suits(view: View, sample: Sample, operand: Operand) -> bool:
    tensor = operand.tensor
    if view is View.CONJUGATED:
        return tensor.carrier.kind == "c"
    if view is View.NEGATED:
        return tensor.dtype in ("float32", "float64")
    if view is View.OFFSET:
        return True
    # A matrix would be singular, and a spectrum mostly rounding.
    if invariants.is_by_lapack(sample.schema) or invariants.is_transform(sample.schema):
        return False
    if writes_at_positions(sample) and not operand.is_data:
        return False
    if view is View.OVERLAPPING:
        return len(tensor.shape) > 1
    return tensor.shape[0 if view is View.ONE_ROW_REPEATED else -1] > 1


def is_only_read(sample: Sample, operand: Operand) -> bool:
    """Running statistics are written to, though no schema says so."""
    is_declared = "!" in sample.schema.by_name[operand.name].written_type
    return not is_declared and not operand.name.startswith("running_")


def viewed(sample: Sample, view: View, operands: Iterable[Operand]) -> Sample:
    return sample.changed({operand.name: Computed(view.value, (operand.tensor,)) for operand in operands})


def one_at_a_time(sample: Sample, view: View) -> Iterator[Sample]:
    """With each operand that suits it in turn."""
    has_open_ties = invariants.returns_positions(sample.schema) and not invariants.settles_ties(sample)
    if growth.leader_of(sample) is None or has_open_ties:
        return
    for operand in operands_of(sample):
        is_plain = isinstance(sample.arguments[operand.name], Tensor) and operand.tensor.layout == "strided"
        has_several = prod(operand.shape) > 1
        may_be_viewed = is_plain and has_several and operand.is_resizable and is_only_read(sample, operand)
        if may_be_viewed and _suits(view, sample, operand):
            yield viewed(sample, view, [operand])


def has_view(sample: Sample) -> bool:
    return copied(sample) != sample


def copied(sample: Sample) -> Sample:
    """With an ordinary tensor of the same elements in place of each view."""
    copies: dict[str, Given] = {}
    for name, given in sample.arguments.items():
        if isinstance(given, Computed) and given.template in _TEMPLATES:
            copies[name] = replace(given, template=given.template + _COPIED)
    return sample.changed(copies)
