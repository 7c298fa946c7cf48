"""Making the findings of a fixture that fails. Only those that will count as errors cost any work."""

from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass, replace

from msgspec import structs

from bc_suite.archive import write
from bc_suite.archive.read import Archive
from bc_suite.compare import runs
from bc_suite.compare.difference import Difference
from bc_suite.findings import Finding, count
from bc_suite.findings.catalogue import KINDS
from bc_suite.golden.record import Example, Expected, Golden
from bc_suite.golden.values import Tensor, Value, show
from bc_suite.jobs.check.repro import calls, records
from bc_suite.jobs.check.repro.calls import FailedCall
from bc_suite.jobs.check.repro.script import Script
from bc_suite.jobs.check.subjects import Fixture
from bc_suite.readers.observation import Observation, WorkerDied
from bc_suite.readers.replay import LoaderName, resolve
from bc_suite.schemas.schema import parse
from bc_suite.steps.trial import Trial

# A method that calls more is a program, whose list of operators says little.
_MOST_OPERATORS = 4
_MOST_METHODS = 6
# Their fixtures keep no state, and a fixture's methods have nothing to do with each other.
_GROUPS_OF_LONE_CALLS = ("operators", "paths", "builtins", "promises", "refusals", "optimiser")


@dataclass(frozen=True)
class Failures:
    """For one archive, held to the golden of `trial`.

    Without a `fixture`, and for the ids that are `excused`, findings are plain.
    """

    trial: Trial
    fixture: Fixture | None = None
    excused: frozenset[str] = frozenset()
    loader: LoaderName = "source"

    def held_to(self, golden: Golden) -> "Failures":
        """For the same calls with other results, such as those that another run gave."""
        trial = replace(self.trial, golden=golden).under(self.trial.conditions)
        return replace(self, trial=trial)

    def loaded_by(self, loader: LoaderName) -> "Failures":
        return replace(self, trial=for_loader(self.trial, loader), loader=loader)

    def of_load(self, findings: Iterable[Finding], seen: Observation) -> list[Finding]:
        return [self._of_load(finding, seen) for finding in findings]

    def of_calls(
        self, differences: list[Difference], seen: Observation, *, id: str | None = None, lead: str = ""
    ) -> list[Finding]:
        """The first difference of each kind has the script. With an `id`, every finding has that one."""
        firsts: dict[str, Difference] = {}
        for difference in differences:
            if KINDS[difference.id].severity == "error" and self._counts(id or difference.id):
                firsts.setdefault(difference.id, difference)
        findings = [self._of_call(first, seen, id, lead) for first in firsts.values()]
        others = [difference for difference in differences if difference is not firsts.get(difference.id)]
        if id is None:
            return findings + runs.as_findings(others)
        return findings + [difference.finding(id=id, lead=lead) for difference in others]

    def of_twin(self, findings: Iterable[Finding], expected: Expected, seen: Observation) -> list[Finding]:
        """`expected` is what the twin says that the first call must give."""
        findings = list(findings)
        golden = self.trial.golden
        differing = [finding for finding in findings if finding.id == "twin-output"]
        if not (golden and differing and self._counts("twin-output")):
            return findings
        example = calls.plays(golden)[0]
        call = structs.replace(example.calls[0], results=[expected])
        example = structs.replace(example, calls=[call])
        difference = next(runs.outcome(call, call.first, seen.first, self.trial.comparison), None)
        if difference is None:
            return findings
        failure = FailedCall(example, 0, 0, call.first, seen.first, difference)
        with Archive.open(self.trial.path) as archive:
            script = self._script(self._records(archive, None, is_lifted=seen.refusal is not None))
        repro = script.for_call(failure, self.trial.comparison.tolerance)
        return [replace(finding, repro=repro) if finding is differing[0] else finding for finding in findings]

    def of_bytecode(self, findings: list[Finding]) -> list[Finding]:
        """`findings` are those of a run in the lite interpreter."""
        if not (findings and self._counts("bytecode-error")):
            return findings
        first, *others = findings
        return [replace(first, repro=self.loaded_by("bytecode")._script_for_bytecode()), *others]

    def _script_for_bytecode(self) -> str | None:
        trial, golden = self.trial, self.trial.golden
        with Archive.open(trial.path) as archive:
            script = self._script(records.whole(archive))
        try:
            seen = trial.observe(loader=self.loader)
        except WorkerDied as died:
            examples = calls.plays(golden) if golden and died.stage == "run" else []
            return script.for_death(examples, self._rounds, trial.worker.torch.timeout)
        if seen.load_error is not None:
            return script.for_load([])
        failure = calls.first_in_bytecode(golden, seen, trial.comparison) if golden else None
        return script.for_call(failure, trial.comparison.tolerance) if failure else None

    def of_death(self, died: WorkerDied) -> Finding:
        plain = runs.death(died)
        golden = self.trial.golden
        if not self._counts(plain.id) or died.stage not in ("load", "run"):
            return plain
        examples = calls.plays(golden) if golden and died.stage == "run" else []
        fatal = None if died.hung else self._first_fatal(examples)
        with Archive.open(self.trial.path) as archive:
            script = self._script(self._records(archive, fatal, is_lifted=self._is_refused(archive)))
        repro = script.for_death([fatal] if fatal else examples, self._rounds, self.trial.worker.torch.timeout)
        message = f"{plain.message}, in {_spelled(fatal)}" if fatal else plain.message
        return replace(plain, message=message, repro=repro)

    @property
    def _rounds(self) -> int:
        return self.trial.replay().rounds

    def _counts(self, id: str) -> bool:
        return self.fixture is not None and id not in self.excused

    def _of_load(self, plain: Finding, seen: Observation) -> Finding:
        if not self._counts(plain.id):
            return plain
        is_lifted = seen.refusal is not None and plain.id != "legacy-container"
        with Archive.open(self.trial.path) as archive:
            script = self._script(records.whole(archive, lifted=is_lifted))
        golden = self.trial.golden
        return replace(plain, repro=script.for_load(golden.rejected if golden else []))

    def _of_call(self, difference: Difference, seen: Observation, id: str | None, lead: str) -> Finding:
        plain = difference.finding(id=id, lead=lead)
        golden, comparison = self.trial.golden, self.trial.comparison
        failures = calls.failing(golden, seen, comparison, difference.id) if golden else []
        # A run in float64 may have shown that an earlier one is only noise.
        alike = [failure for failure in failures if failure.difference.subject == difference.subject]
        if golden is None or not alike:
            return plain
        failure = max(alike, key=lambda failure: failure.difference.message == difference.message)
        alone = self._alone(failure)
        with Archive.open(self.trial.path) as archive:
            carried = self._records(archive, alone.example if alone else None, is_lifted=seen.refusal is not None)
            # Once it is frozen, a method no longer makes the calls that its code spells.
            is_as_spelled = not failure.example.after_loading
            overloads = self._overloads(archive, failure.call.method, carried) if is_as_spelled else []
        call = _spelled(structs.replace(failure.example, calls=[failure.call]))
        detail = [f"in {call}, which calls {', '.join(overloads)}" if overloads else f"in {call}"]
        detail += _tally(golden, failures)
        return replace(
            plain,
            detail="\n".join(detail),
            operator=overloads[0] if len(overloads) == 1 else None,
            repro=self._script(carried).for_call(alone or failure, comparison.tolerance),
        )

    def _script(self, carried: dict[str, bytes]) -> Script:
        name = self.fixture.name if self.fixture else self.trial.path.name
        twin = self.fixture.twin if self.fixture else None
        pins = twin is not None and twin.kind == "pinned"
        return Script(name, carried, self.trial.conditions, self.loader, pins)

    @property
    def _has_lone_calls(self) -> bool:
        return self.fixture is not None and self.fixture.group in _GROUPS_OF_LONE_CALLS

    def _alone(self, failure: FailedCall) -> FailedCall | None:
        """The same failure without the example's other calls, if it depends neither on them nor on the seed."""
        if not self._has_lone_calls:
            return None
        example = structs.replace(failure.example, calls=[failure.call])
        with suppress(WorkerDied):
            again = self.trial.observe([structs.replace(example, seed=example.seed + 1)], loader=self.loader)
            for played in again.examples:
                if played.rounds[failure.turn][0].output == failure.outcome.output and self._fails(example, failure):
                    return replace(failure, example=example, step=0)
        return None

    def _fails(self, example: Example, failure: FailedCall) -> bool:
        """Under its own seed, which the weights of a gradient depend on."""
        again = self.trial.observe([example], loader=self.loader)
        return any(played.rounds[failure.turn] == [failure.outcome] for played in again.examples)

    def _first_fatal(self, examples: list[Example]) -> Example | None:
        """The example of one call that kills a worker by itself."""
        for example in examples if self._has_lone_calls else ():
            for call in example.calls:
                lone = structs.replace(example, calls=[call])
                try:
                    self.trial.observe([lone], loader=self.loader)
                except WorkerDied:
                    return lone
        return None

    def _is_refused(self, archive: Archive) -> bool:
        """Whether torch takes only a lifted copy of it."""
        with suppress(WorkerDied):
            return archive.legacy is not None and self.trial.observe([]).refusal is not None
        return True

    def _records(self, archive: Archive, lone: Example | None, *, is_lifted: bool) -> dict[str, bytes]:
        if archive.legacy or self.loader == "bytecode":
            return records.whole(archive, lifted=is_lifted)
        if lone:
            return records.for_method(archive, lone.calls[0].method)
        return records.without_debug(records.whole(archive))

    def _overloads(self, archive: Archive, method: str, carried: dict[str, bytes]) -> list[str]:
        """Those that this torch resolves the method's operators to."""
        function = archive.root.functions.get(method)
        made = [call for call in archive.operators if call.function is function]
        operators = list(dict.fromkeys(call.name for call in sorted(made, key=lambda call: call.position)))
        if len(operators) > _MOST_OPERATORS:
            return []
        if self._has_lone_calls and not archive.legacy:
            carried = records.for_method(archive, method)
        overloads = []
        with self.trial.worker.torch.scratch_file() as path, suppress(WorkerDied):
            path.write_bytes(write.to_bytes("model", carried))
            for operator in operators:
                _, schemas = resolve(self.trial.worker, path, operator)
                overloads += [parse(schema).full_name for schema in schemas] or [operator]
        return list(dict.fromkeys(overloads))


def for_loader(trial: Trial, loader: LoaderName) -> Trial:
    """The lite interpreter has neither eval() nor parameters to differentiate."""
    if loader != "bytecode":
        return trial
    return trial.under(structs.replace(trial.conditions, eval=False, gradients=False))


def _operand(value: Value) -> str:
    if not isinstance(value, Tensor):
        return show(value)
    return f"{value} with strides {value.strides}" if value.strides else str(value)


def _spelled(lone: Example) -> str:
    """Its one call, with the operands' dtypes and shapes."""
    (call,) = lone.calls
    return f"{call.method}({', '.join(map(_operand, call.inputs))})"


def _tally(golden: Golden, failures: list[FailedCall]) -> list[str]:
    total = sum(len(example.calls) for example in calls.plays(golden))
    if total == 1:
        return []
    methods = list(dict.fromkeys(failure.call.method for failure in failures))
    listed = ", ".join(methods[:_MOST_METHODS])
    if len(methods) > _MOST_METHODS:
        listed += f" and {len(methods) - _MOST_METHODS} more"
    return [f"so in {len(failures):,} of {count(total, 'call')}: {listed}"]
