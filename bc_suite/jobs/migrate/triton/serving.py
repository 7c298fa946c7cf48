"""Holding one model's migration to its config: what is recorded, what stops it, and what its row must say."""

from dataclasses import replace

from msgspec import structs

from bc_suite.archive import mode
from bc_suite.archive.read import Archive
from bc_suite.findings import BcSuiteError, during, make
from bc_suite.folders import named
from bc_suite.golden.record import Conditions, Example, Golden
from bc_suite.golden.values import Value, show
from bc_suite.jobs.migrate.results import Migrated
from bc_suite.jobs.migrate.setbacks import Setback
from bc_suite.jobs.migrate.task import Task
from bc_suite.jobs.migrate.triton.binding import Binding, form_of
from bc_suite.jobs.migrate.triton.config import ModelConfig, Port
from bc_suite.jobs.migrate.triton.requests import NotTaken, RequestSearch
from bc_suite.readers import messages
from bc_suite.readers.reader import Reader
from bc_suite.steps import placement
from bc_suite.steps.model_file import ModelFile

_IN_TRAINING = "it was saved in training mode, and Triton never calls eval()"


def require_possible(task: Task, config: ModelConfig, archive: Archive) -> None:
    """Raises Setback if the manifest asks for a condition that the served model would not have."""
    if task.wishes.eval and mode.behaves_as_training(archive):
        step = f"Save it again after eval(). Or, to keep what is served today: {task.in_manifest('remove eval.')}"
        raise Setback(f"the manifest has eval = true, but {_IN_TRAINING}", step)
    if task.wishes.no_optimiser and config.optimised:
        setting = 'parameters { key: "DISABLE_OPTIMIZED_EXECUTION" value { string_value: "true" } }'
        cause = "the manifest has no_optimiser = true, but Triton would run it with the optimiser on"
        raise Setback(cause, f"Add to {config.path}: {setting}")


def declared_examples(
    task: Task, config: ModelConfig, reader: Reader, model: ModelFile, own: list[Example]
) -> list[Example]:
    """Raises Setback."""
    under = placement.for_recording(reader.torch, model.archive).conditions
    under = structs.replace(under, inference_mode=config.inference_mode)
    search = RequestSearch(reader, model, _binding(config, model.archive), under, task.batches)
    try:
        with during(reader.progress, "trying the declared shapes"):
            return search.examples(own)
    except NotTaken as refusal:
        raise _not_taken(task, config, refusal, reader.build.release) from None


def input_names(config: ModelConfig, archive: Archive) -> list[str]:
    """Those of `forward`'s parameters in a request. Raises Setback."""
    binding = _binding(config, archive)
    return [] if binding.as_dict else [port.name for port in binding.ports]


def _binding(config: ModelConfig, archive: Archive) -> Binding:
    try:
        return Binding.of(config, archive)
    except BcSuiteError as error:
        raise Setback(str(error), error.next_step, question=error.finding()) from None


def _not_taken(task: Task, config: ModelConfig, refusal: NotTaken, release: str) -> Setback:
    if refusal.call is None:
        return Setback(f"{config.limit_place}: {refusal.error}", task.in_manifest("set a smaller max_batch."))
    is_at_limit = refusal.batch != task.batches[0]
    place = config.limit_place if is_at_limit else config.inputs[0].place
    given = ", ".join(show(value)[:200] for value in refusal.call.inputs)
    cause = f"{place}: under torch {release}, forward({given}) raises: {messages.reason(refusal.error)}"
    if is_at_limit:
        return Setback(cause, "It runs at batch 1. Lower max_batch_size, or export it again for any batch.", "run")
    return Setback(
        cause, f"Correct the config. Or, if only the values are wrong: {task.in_manifest('add inputs.')}", "run"
    )


def require_outputs(task: Task, config: ModelConfig, archive: Archive, golden: Golden) -> None:
    """Raises Setback for a declared output that Triton could not send."""
    for port, _, given in _outputs(task, _binding(config, archive), golden):
        form = form_of(given)
        if given is None:
            problem = f"the model gives no output for {port.name}"
        elif form is None or form.dtype != port.dtype or not form.shape:
            problem = (
                f"{port.name} is declared as {port.dtype}{list(port.dims)}, and the model gives {show(given)[:80]}"
            )
        else:
            continue
        finding = make("bad-config", f"{port.place}: {problem}")
        raise Setback(finding.message, finding.next_step, question=finding)


def _outputs(task: Task, binding: Binding, golden: Golden) -> list[tuple[Port, int | None, Value]]:
    """Each declared output of each call at the smallest or the largest batch, with that batch."""
    outputs = []
    for batch in dict.fromkeys(task.batches):
        for call in golden.calls:
            if binding.is_request(call, batch):
                outputs += [(port, batch, binding.output(port, call.first.output)) for port in binding.config.outputs]
    return outputs


def is_as_served(task: Task, config: ModelConfig, archive: Archive, golden: Golden) -> bool:
    """Whether a golden has all that recording it for this config would give."""
    under = golden.conditions or Conditions()
    has_conditions = under.inference_mode == config.inference_mode and under.unoptimised != config.optimised
    if config.unread or not has_conditions or (under.eval and mode.behaves_as_training(archive)):
        return False
    try:
        require_possible(task, config, archive)
        require_outputs(task, config, archive, golden)
    except Setback:
        return False
    binding = Binding.of(config, archive)
    calls = [call for example in golden.examples if "no_grad" in example.modes for call in example.calls]
    return all(any(binding.is_request(call, batch) for call in calls) for batch in task.batches)


def explained(row: Migrated, task: Task, config: ModelConfig, archive: Archive, golden: Golden) -> Migrated:
    """With each way in which what was compared is not what the config leads one to expect."""
    caveats = []
    if mode.behaves_as_training(archive):
        caveats.append(f"{_IN_TRAINING}, so it is served and was compared in that mode")
    if config.runs_on == "gpu" and (golden.conditions or Conditions()).device == "cpu":
        caveats.append("it is served on a GPU, and was compared on the CPU")
    if config.unread:
        caveats.append(f"its config gave no shapes, since {config.unread}")
    else:
        caveats += _on_shapes(task, Binding.of(config, archive), golden)
    return replace(row, caveats=[*row.caveats, *caveats])


def _on_shapes(task: Task, binding: Binding, golden: Golden) -> list[str]:
    caveats = []
    most, limit = task.batches[1], binding.config.batch_limit
    if most and most < limit:
        caveats.append(f"run up to batch {most}, of the {limit} that its config allows")
    if not binding.as_dict and len(binding.ports) < len(binding.signature.parameters):
        caveats.append("forward has more parameters than its config has inputs, which Triton may refuse")
    misfits = {call.request.name for call in golden.calls if call.request and not binding.could_be_sent(call)}
    if misfits:
        caveats.append(f"these requests lack the dtypes or shapes that Triton gives it: {named(sorted(misfits))}")
    misshapen: dict[Port, str] = {}
    for port, batch, given in _outputs(task, binding, golden):
        form = form_of(given)
        if form and not port.allows(form.shape, batch):
            misshapen.setdefault(port, f"{port.name} is {form.shape}, where its config has {list(port.shape(batch))}")
    return caveats + list(misshapen.values())
