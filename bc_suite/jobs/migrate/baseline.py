"""Getting a model's golden: its own, or one recorded under a trusted release."""

from contextlib import ExitStack
from dataclasses import dataclass, replace

from msgspec import structs

from bc_suite import releases
from bc_suite.archive import quantization
from bc_suite.compare import evidence
from bc_suite.findings import BcSuiteError, Finding, during, errors
from bc_suite.golden.record import Conditions, Example, Expected, Golden, RecordedCall
from bc_suite.inputs import requests
from bc_suite.inputs.request_folder import RequestFolder
from bc_suite.jobs import record, upgrade
from bc_suite.jobs.migrate import setbacks, usage
from bc_suite.jobs.migrate.entry import ModelEntry, PlannedCall, PlannedExample
from bc_suite.jobs.migrate.results import InputSource
from bc_suite.jobs.migrate.survey import Survey
from bc_suite.jobs.migrate.task import Task, calls_of
from bc_suite.jobs.migrate.triton import serving
from bc_suite.jobs.migrate.triton.config import ModelConfig
from bc_suite.readers.observation import WorkerDied
from bc_suite.readers.reader import Reader
from bc_suite.readers.settings import RunSettings
from bc_suite.steps import placement, reach
from bc_suite.steps.model_file import ModelFile, open_model
from bc_suite.steps.verification import verify


@dataclass(frozen=True)
class Baseline:
    """The golden that a model is held to, and the manifest entry that would give it again.

    `reached` is how much of the code its calls reach, if that has been measured. `detours` say that a GPU which fails
    had it recorded on the CPU.
    """

    golden: Golden
    entry: ModelEntry
    inputs: InputSource
    reached: reach.Share | None = None
    detours: tuple[Finding, ...] = ()


def can_adopt(task: Task, survey: Survey, release: str | None) -> bool:
    """Whether the golden beside it is from that release, and the manifest asks for nothing that it may lack."""
    wishes = task.wishes
    has_calls = wishes.sequences or wishes.requests
    if survey.golden_release is None or has_calls or wishes.eval is not None or wishes.grad or wishes.engine:
        return False
    if release is None or releases.minor(release) != releases.minor(survey.golden_release):
        return False
    if task.config is None:
        return True
    with open_model(task.source) as model:
        golden = model.own_golden()
        return golden is not None and serving.is_as_served(task, task.config, model.archive, golden)


def adopted(task: Task, golden: Golden) -> Baseline:
    golden = structs.replace(golden, tolerance=task.wishes.tolerance or golden.tolerance)
    return Baseline(golden, structs.replace(task.wishes, release=releases.release_of(golden.torch)), "golden")


def for_output(task: Task, baseline: Baseline) -> Baseline:
    """The output is to do without the input, so its golden names its own copy of the requests, if it has one."""
    copy = task.copied_requests
    if copy is None:
        return baseline
    examples = []
    for example in baseline.golden.examples:
        examples.append(structs.replace(example, requests=str(copy)) if example.requests else example)
    return replace(baseline, golden=structs.replace(baseline.golden, examples=examples))


def recorded(task: Task, model: ModelFile, survey: Survey, trusted: Reader, target: Reader) -> Baseline:
    """Under one release, with all of the user's calls, or else with guessed ones. Raises Setback."""
    release = trusted.build.release
    question = usage.question(task, model)
    if question:
        raise question
    if task.config:
        serving.require_possible(task, task.config, model.archive)
    own_golden = model.own_golden()
    settings = task.settings(trusted.settings, trusted=True)
    if own_golden:
        settings = _as_deployed(settings, own_golden, trusted)
    elif settings.engine is None and _needs_qnnpack(model, trusted, target):
        settings = replace(settings, engine=quantization.QNNPACK)
    with Reader(settings, trusted.progress, parent=trusted) as reader, ExitStack() as stack:
        try:
            _ = reader.build
        except BcSuiteError as error:
            raise setbacks.bad_setting(task, error, trusted.build) from error
        try:
            runnable = stack.enter_context(upgrade.moved_to_cpu(reader, model)) if task.wishes.to_cpu else model
            later = stack.enter_context(Reader(task.settings(target.settings), parent=target))
            baseline = _Recording(task, runnable, survey, reader, later, own_golden).baseline()
        except record.Refused as refused:
            raise setbacks.refused(task, refused, release) from refused
        except WorkerDied as died:
            raise setbacks.died(task, died, release) from died
        except BcSuiteError as error:
            raise setbacks.unrecordable(task, error) from error
    # A copy that was moved to the CPU stands for the file itself.
    return replace(baseline, golden=structs.replace(baseline.golden, sha256=model.sha256))


def share_reached(reader: Reader, model: ModelFile, golden: Golden) -> reach.Share | None:
    under = placement.for_checking(reader.torch, model.path, golden).conditions
    with during(reader.progress, "measuring coverage"):
        reached = reach.measure(reader.worker, model.archive, golden.examples, under, golden.rounds)
    return reached.share() if reached else None


def _needs_qnnpack(model: ModelFile, *readers: Reader) -> bool:
    if not quantization.suits_qnnpack(model.archive):
        return False
    return all(quantization.QNNPACK in reader.build.engines for reader in readers)


def _as_deployed(settings: RunSettings, own_golden: Golden, trusted: Reader) -> RunSettings:
    """The engine that the user chose for their golden holds for a new one too."""
    own = own_golden.conditions or Conditions()
    if settings.engine is None and own.engine_chosen and own.engine in trusted.build.engines:
        return replace(settings, engine=own.engine)
    return settings


@dataclass(frozen=True)
class _Recording:
    task: Task
    model: ModelFile
    survey: Survey
    reader: Reader
    target: Reader
    own_golden: Golden | None

    def baseline(self) -> Baseline:
        entry = structs.replace(self.task.wishes, release=self.reader.build.release)
        if self._declared and not self.task.has_own_inputs:
            entry.inputs, entry.examples = None, []  # An earlier run guessed them.
        examples = []
        if self.own_golden:
            failures = self._failures_against(self.own_golden)
            if failures:
                return self._despite(failures, self.own_golden)
            # The manifest's requests take the place of the golden's.
            kept = [example for example in self.own_golden.examples if not (example.requests and entry.requests)]
            examples = list(map(_to_record_again, kept))
        else:
            if entry.eval is None and self.survey.behaves_as_training and not self.task.config:
                entry.eval = True
            if not (entry.sequences or entry.requests or self._declared):
                entry.examples = self._guessed(entry)
        from_entry = self._examples(entry)
        inputs = self._input_source()
        # A change without a repair is judged apart from the golden, where the manifest can accept it.
        provoking = record.Provoking(self.target, retype=inputs == "guessed", unrepairable=False)
        options = self._options(entry)
        examples = self._as_served(self._requests() + examples + from_entry, options)
        try:
            golden = record.make_golden(self.reader, self.model, examples, options, provoking).golden
        except record.Refused as refusal:
            number = _number_of(refusal.call, from_entry) if self.task.wishes.sequences else None
            raise setbacks.refused(self.task, refusal, self.reader.build.release, number) from refusal

        if self._declared:
            serving.require_outputs(self.task, self._declared, self.model.archive, golden)
        if inputs in ("guessed", "config") and self.survey.has_weights and evidence.is_blank(golden):
            raise setbacks.blank(self.task, entry.sequences[0][0] if entry.sequences else None)
        detours = placement.for_recording(self.reader.torch, self.model.archive).notes
        return Baseline(golden, entry, inputs, share_reached(self.reader, self.model, golden), detours)

    @property
    def _declared(self) -> ModelConfig | None:
        """Its config, if that gives its inputs."""
        config = self.task.config
        return config if config and not config.unread else None

    def _as_served(self, examples: list[Example], options: record.RecordOptions) -> list[Example]:
        if self.task.config and not options.grad:
            examples = [structs.replace(example, modes=["no_grad"]) for example in examples]
        if self._declared is None:
            return examples
        declared = serving.declared_examples(self.task, self._declared, self.reader, self.model, examples)
        return examples + [example for example in declared if example not in examples]

    def _input_source(self) -> InputSource:
        if self.task.has_own_inputs:
            return "manifest"
        if self.own_golden:
            return "golden"
        return "config" if self._declared else "guessed"

    def _failures_against(self, own_golden: Golden) -> list[Finding]:
        """The golden's results are given up only for a release that the user has named for this very model."""
        named = self.task.own_release
        if named and releases.minor(named) != releases.minor(own_golden.torch):
            return []
        verification = verify(self.reader.worker, self.model, own_golden, self.task.wishes.tolerance)
        if verification.death:
            raise verification.death
        if verification.matching_engine:
            return []
        return errors(verification.findings())

    def _despite(self, failures: list[Finding], own_golden: Golden) -> Baseline:
        """A release that can't run the golden's calls is not the one that serves them. One that differs may be."""
        cannot_run = any(failure.id in ("load-error", "run-error") for failure in failures)
        if cannot_run and can_adopt(self.task, self.survey, own_golden.torch):
            return adopted(self.task, own_golden)
        raise setbacks.contradicted(self.task, own_golden, self.reader.build.release, failures[0])

    def _guessed(self, entry: ModelEntry) -> list[PlannedExample]:
        plan = record.guess_plan(self.reader, self.model, evaluate=bool(entry.eval))
        if plan.main_miss:
            raise setbacks.unguessed(self.task, plan.main_miss)
        examples: list[PlannedExample] = []
        for calls in plan.examples:
            planned = [PlannedCall(call.method, list(call.inputs)) for call in calls]
            examples.append(planned if len(planned) > 1 else planned[0])
        return examples

    def _examples(self, entry: ModelEntry) -> list[Example]:
        """One by one, so that a call that doesn't fit is named with its line."""
        source = record.Inputs(0, self.task.folder)
        examples = []
        for number, calls in enumerate(calls_of(entry)):
            try:
                examples += record.examples_of(self.model, [calls], source)
            except BcSuiteError as error:
                raise setbacks.misfit(self.task, number, error) from error
        return examples

    def _requests(self) -> list[Example]:
        folder = self.task.request_folder
        if folder is None or self.task.wishes.requests is None:
            return []
        served_as = serving.input_names(self._declared, self.model.archive) if self._declared else []
        try:
            return requests.examples(self.model.archive, RequestFolder.read(folder), served_as=served_as)
        except BcSuiteError as error:
            raise setbacks.bad_requests(self.task, error) from error

    def _options(self, entry: ModelEntry) -> record.RecordOptions:
        """What the manifest leaves open is as in the golden beside the file."""
        own, tolerance = Conditions(), None
        if self.own_golden:
            own, tolerance = self.own_golden.conditions or own, self.own_golden.tolerance
        config = self.task.config
        return record.RecordOptions(
            tolerance=entry.tolerance or tolerance,
            eval=not config and (own.eval if entry.eval is None else entry.eval),
            grad=entry.grad or own.gradients,
            whole_outputs=entry.whole_outputs,
            inference_mode=config.inference_mode if config else own.inference_mode,
        )


def _number_of(call: RecordedCall | None, examples: list[Example]) -> int | None:
    for number, example in enumerate(examples):
        if call in example.calls:
            return number
    return None


def _to_record_again(example: Example) -> Example:
    """Its calls without their results, but for the errors that they must give."""
    calls = []
    for call in example.calls:
        again = RecordedCall(
            method=call.method, request=call.request, inputs=call.inputs, metadata_only=call.metadata_only
        )
        if call.first.raises:
            again.results = [Expected(raises=call.first.raises)]
        calls.append(again)
    if example.once:
        return structs.replace(example, calls=calls)
    return Example(
        seed=example.seed,
        modes=["grad", "no_grad"],
        requests=example.requests,
        served_as=example.served_as,
        calls=calls,
    )
