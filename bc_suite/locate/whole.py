"""Where no call changed: whether the archive as a whole differs, and whether the loader or the optimiser is why."""

from dataclasses import dataclass, field

from bc_suite.archive.objects import StoredTensor
from bc_suite.archive.read import Archive
from bc_suite.compare import graphs
from bc_suite.compare.difference import Difference
from bc_suite.compare.outputs import Comparison
from bc_suite.findings import errors
from bc_suite.findings.catalogue import KINDS
from bc_suite.golden.snapshot import GraphSnapshot
from bc_suite.locate.location import LoaderChange, OptimiserChange
from bc_suite.readers import messages
from bc_suite.readers.gpus import Gpu
from bc_suite.readers.observation import Observation, WorkerDied
from bc_suite.readers.requests import Request
from bc_suite.steps import lite
from bc_suite.steps.optimiser import without
from bc_suite.steps.trial import Trial

_MOST_NAMED = 5


class _Resave(Request[bool], frozen=True):
    handler = "lone.resave"
    answer = bool

    path: str
    target: str
    device: str | None


@dataclass(frozen=True)
class WholeRun:
    """The golden's examples, played as `check` plays them. `difference` is the first that counts."""

    refusal: LoaderChange | None = None
    difference: Difference | None = None
    seen: Observation = field(default_factory=Observation)


def counting(differences: list[Difference]) -> list[Difference]:
    """Those that fail a user's file."""
    failing = [difference for difference in differences if KINDS[difference.id].severity == "error"]
    return [difference for difference in failing if difference.id != "output-requires-grad"]


def _refusal(seen: Observation) -> LoaderChange | None:
    error = seen.load_error or seen.refusal
    if error is None:
        return None
    return LoaderChange(f"it does not load: {messages.reason(error)}", messages.place(error))


def run(trial: Trial) -> WholeRun:
    try:
        seen = trial.observe()
    except WorkerDied as died:
        if died.stage == "load":
            return WholeRun(LoaderChange(str(died)))
        return WholeRun(difference=Difference("hang" if died.hung else "crash", "torch", str(died)))
    differences = counting(trial.differences(seen)) if seen.load_error is None else []
    return WholeRun(_refusal(seen), differences[0] if differences else None, seen)


def _agree(old: Observation, new: Observation, comparison: Comparison) -> bool:
    pairs = list(zip(old.outcomes(), new.outcomes(), strict=False))
    for before, after in pairs:
        if before.error or after.error or counting(list(comparison.values("output", before.output, after.output))):
            return False
    return bool(pairs)


def optimiser(old: Trial, new: Trial, difference: Difference) -> OptimiserChange | None:
    """`difference` is between the new release and the golden."""
    text = difference.finding().message
    plain_new = run(without(new))
    if plain_new.difference is None:
        return OptimiserChange(is_old=False, difference=text)
    plain_old = run(without(old))
    if plain_old.difference and _agree(plain_old.seen, plain_new.seen, new.comparison) and not run(old).difference:
        return OptimiserChange(is_old=True, difference=text)
    return None


def _held(trial: Trial) -> dict[str, object]:
    """What the modules hold once they are loaded, by path. Constants have no lasting names, and go by their content."""
    torch = trial.worker.torch
    with torch.loadable(trial.path) as path, torch.scratch_file() as copy:
        worker = trial.worker.on(Gpu.under(trial.conditions))
        if not worker.ask(_Resave(path, str(copy), trial.conditions.device)):
            return {}
        with Archive.open(copy) as archive:

            def content(tensor: StoredTensor) -> tuple[object, ...]:
                return str(tensor), tensor.strides, tensor.offset, archive.container.digest(tensor.storage.record)

            held: dict[str, object] = {}
            for module in archive.root.walk():
                for name, value in module.values:
                    if isinstance(value, StoredTensor):
                        held[module.qualify(name)] = content(value)
                    elif isinstance(value, bool | int | float | str):
                        held[module.qualify(name)] = repr(value)
            tensors = [value for value in archive.constants.values() if isinstance(value, StoredTensor)]
            held["the constants"] = set(map(content, tensors))
            return held


def other_state(old: Trial, new: Trial) -> LoaderChange | None:
    before, after = _held(old), _held(new)
    names = [name for name in before if name in after and before[name] != after[name]]
    if not names:
        return None
    more = f" and {len(names) - _MOST_NAMED:,} more" if len(names) > _MOST_NAMED else ""
    return LoaderChange(f"it is loaded with other values for {', '.join(names[:_MOST_NAMED])}{more}")


def other_graph(old: Trial, new: Trial) -> LoaderChange | None:
    before, after = old.observe([], graph=True).graph, new.observe([], graph=True).graph
    if after is None:
        return None
    build = old.worker.torch.build
    snapshot = GraphSnapshot(build.version, build.operator_version, before)
    for finding in errors(graphs.compare(snapshot, after, new.worker.torch.build)):
        return LoaderChange("its code is compiled to another graph", detail=finding.detail)
    return None


def bytecode_loader(archive: Archive, new: Trial) -> LoaderChange | None:
    bytecode = lite.run(new, archive)
    for finding in errors(bytecode.findings if bytecode else []):
        return LoaderChange(finding.message, finding.place)
    return None
