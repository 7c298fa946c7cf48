"""One specimen under both releases: finding operands that it takes, and then some on which the two differ."""

import itertools
from dataclasses import dataclass, replace
from math import prod
from typing import NamedTuple

from bc_suite import releases
from bc_suite.compare.outputs import Comparison
from bc_suite.golden.record import Tolerance
from bc_suite.golden.values import List, Tensor, Tuple, Value, from_array, map_tensors
from bc_suite.locate.judge import NOT_UNIQUE, UNINITIALISED
from bc_suite.locate.provoked.bench import CallBench
from bc_suite.locate.provoked.fillings import Filling, filled
from bc_suite.locate.provoked.forms import Sketch, Sketcher
from bc_suite.locate.provoked.specimens import Specimen
from bc_suite.readers.observation import Outcome

# A guess that fails costs a C++ exception, so they are sent a few at a time.
_GUESSES = (3, 12, 45)
# A literal size can make a result large, whatever the operands are.
_LARGE_RESULT = 100_000
_FOR_OTHER_DTYPES = [Filling.ORDINARY, Filling.NEGATIVE, Filling.TIED, Filling.BOUNDARY]
_HAS_BOOLS = (1, 2)
_NO_RESULT = ("output-strides", "output-requires-grad")
# Operands are near 1, so an absolute bound suits a result that should be 0.
_FINE = Tolerance(rtol=1e-5, atol=1e-6)
# No rounding of a well-conditioned call comes near this.
_GROSS = Tolerance(rtol=1e-2, atol=1e-2)


class Unfitted(Exception):
    """No operands were found that the old release takes."""


class Counterexample(NamedTuple):
    """Operands, and what each release makes of them."""

    filling: Filling
    operands: list[Value]
    old: Outcome
    new: Outcome


class _Case(NamedTuple):
    sketch: Sketch
    filling: Filling
    operands: list[Value]


class _Tried(NamedTuple):
    case: _Case
    old: Outcome
    new: Outcome


@dataclass(frozen=True)
class SpecimenTrial:
    specimen: Specimen
    old: CallBench
    new: CallBench

    def counterexample(self) -> Counterexample | None:
        """Raises Unfitted, and CallRefused."""
        has_bools = releases.minor(self.old.worker.torch.build.version) >= _HAS_BOOLS
        sketcher = Sketcher(self.specimen, "bool" if has_bools else "uint8")
        seed, first = self._fitted(sketcher)
        reshaped = sketcher.reshaped(seed)
        if sum(prod(tensor.shape) for tensor in first.tensors) > _LARGE_RESULT:
            cases = self._cases([seed], [Filling.ORDINARY, Filling.NEGATIVE])
        else:
            cases = self._cases([seed], list(Filling))
            cases += self._cases(sketcher.retyped(seed), _FOR_OTHER_DTYPES)
            cases += self._cases(reshaped, [Filling.ORDINARY, Filling.NEGATIVE, Filling.TIED])

        before = self.old.make(self.specimen.written, [case.operands for case in cases])
        ran = [(case, outcome) for case, outcome in zip(cases, before, strict=True) if outcome.error is None]
        after = self.new.make(self.specimen.repaired, [case.operands for case, _ in ran])
        tried = [_Tried(case, old, new) for (case, old), new in zip(ran, after, strict=True)]
        changes = self._changes(tried, seed, reshaped)
        if not changes:
            return None
        case, old, new = changes[0]
        return Counterexample(case.filling, case.operands, self._counted(old), self._counted(new))

    def _changes(self, tried: list[_Tried], seed: Sketch, reshaped: list[Sketch]) -> list[_Tried]:
        running = {each.case.sketch for each in tried if each.new.error is None}
        # torch's own code keeps the wrong ranks and dtypes from its calls with tests, which are not followed here.
        is_guarded = self.specimen.is_torchs
        if not running:
            return [] if self.specimen.is_run or is_guarded else tried
        changes = []
        for each in tried:
            if each.new.error is None:
                is_change = self._differs(each.case.operands, each.old, each.new)
            else:
                # A release may be stricter about a shape or a setting that the model never gives it.
                is_real = each.case.sketch == seed if is_guarded else each.case.sketch not in reshaped
                is_change = is_real and seed in running
            if is_change:
                changes.append(each)
        if not self.specimen.is_run:
            return changes
        # The golden's ordinary values agree, so the model does not use a rank at which ours don't.
        plain = [each.case.sketch for each in changes if each.case.filling is Filling.ORDINARY]
        foreign = {sketch.rank for sketch in plain if sketch == replace(seed, rank=sketch.rank)}
        if foreign >= {sketch.rank for sketch in running}:
            return changes
        return [each for each in changes if each.case.sketch.rank not in foreign]

    def _fitted(self, sketcher: Sketcher) -> tuple[Sketch, Outcome]:
        guesses = sketcher.guesses()
        for count in _GUESSES:
            cases = self._cases(list(itertools.islice(guesses, count)), [Filling.ORDINARY])
            outcomes = self.old.make(self.specimen.written, [case.operands for case in cases])
            for case, outcome in zip(cases, outcomes, strict=True):
                if outcome.error is None:
                    return case.sketch, outcome
        raise Unfitted

    def _cases(self, sketches: list[Sketch], fillings: list[Filling]) -> list[_Case]:
        cases: list[_Case] = []
        for sketch, filling in itertools.product(sketches, fillings):
            operands = filled(self.specimen, sketch.form, filling)
            if not any(operands == case.operands for case in cases):
                cases.append(_Case(sketch, filling, operands))
        return cases

    def _differs(self, operands: list[Value], old: Outcome, new: Outcome) -> bool:
        aspects = self._aspects(old, new)
        if not aspects <= {"output-values"}:
            return True
        if not aspects or self._is_arbitrary(operands, old):
            return False
        wide = [map_tensors(operand, _widened) for operand in operands]
        (wide_old,) = self.old.make(self.specimen.written, [wide])
        (wide_new,) = self.new.make(self.specimen.repaired, [wide])
        is_gross = bool(self._aspects(old, new, _GROSS))
        if wide == operands or wide_old.error or wide_new.error:
            return is_gross
        wide_old, wide_new = wide_old.with_tensors(_narrowed), wide_new.with_tensors(_narrowed)
        is_ill_conditioned = "output-values" in self._aspects(old, wide_old, _GROSS)
        return not is_ill_conditioned and (is_gross or bool(self._aspects(wide_old, wide_new)))

    def _is_arbitrary(self, operands: list[Value], old: Outcome) -> bool:
        """Whether it draws random numbers, or gives whatever was in the memory."""
        if self.specimen.written.operator in UNINITIALISED:
            return True
        # A draw of a few bits can come out the same by luck.
        return any(again != old for again in self.old.make(self.specimen.written, [operands] * 8, seed=1))

    def _aspects(self, old: Outcome, new: Outcome, tolerance: Tolerance = _FINE) -> set[str]:
        """The ids of the differences."""
        if old == new:
            return set()
        before, after = _as_value(self._counted(old)), _as_value(self._counted(new))
        differences = Comparison(tolerance).values("result", before, after)
        return {difference.id for difference in differences if difference.id not in _NO_RESULT}

    def _counted(self, outcome: Outcome) -> Outcome:
        """Less the results that the model never reads, and those that mathematics leaves open."""
        ignored = {*self.specimen.unused, *NOT_UNIQUE.get(self.specimen.written.operator, ())}
        if not ignored or not isinstance(outcome.output, Tuple):
            return outcome
        items = [None if at in ignored else item for at, item in enumerate(outcome.output.items)]
        return Outcome(Tuple(items), outcome.mutated)


def _as_value(outcome: Outcome) -> Value:
    return List([outcome.output, *outcome.mutated.values()])


def _widened(tensor: Tensor) -> Tensor:
    if tensor.dtype != "float32":
        return tensor
    return from_array(tensor.array().astype("float64").reshape(tensor.shape))


def _narrowed(tensor: Tensor) -> Tensor:
    if tensor.dtype != "float64":
        return tensor
    return from_array(tensor.array().astype("float32").reshape(tensor.shape))
