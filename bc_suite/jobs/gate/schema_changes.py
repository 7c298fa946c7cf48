"""Judging one changed schema by what the loader does with its witnesses."""

from collections.abc import Iterator
from dataclasses import dataclass, field

from bc_suite.findings import Finding, Severity
from bc_suite.readers import messages
from bc_suite.readers.build import Upgrader
from bc_suite.readers.observation import WorkerDied
from bc_suite.readers.replay import resolve
from bc_suite.schemas import witnesses
from bc_suite.schemas.difference import Change
from bc_suite.schemas.loader import Loader
from bc_suite.schemas.schema import Argument, Schema, parse
from bc_suite.schemas.witnesses import Unbuildable, Witness


def load(loader: Loader, witness: Witness) -> tuple[str | None, Schema | None]:
    """The loader's reason for rejecting a witness; else the overload that it chose, if it can say."""
    namespace = loader.namespace_for(witness)
    with loader.worker.torch.scratch_file() as path:
        path.write_bytes(loader.archive(witness))
        try:
            error, schemas = resolve(loader.worker, path, f"{namespace}::{witness.schema.name}")
        except WorkerDied as died:
            return str(died), None
    if error is not None:
        return messages.reason(error).replace(f"{namespace}::", f"{witness.schema.namespace}::"), None
    return None, loader.original(parse(schemas[0])) if len(schemas) == 1 else None


@dataclass
class Trial:
    """What became of one change. `rejected` are the witnesses that prove a break."""

    change: Change
    findings: list[Finding] = field(default_factory=list)
    accepted: int = 0
    rejected: list[Witness] = field(default_factory=list)

    def add(
        self, id: str, severity: Severity, message: str, successor: Schema | None = None, detail: str | None = None
    ) -> None:
        old, new = self.change.old, successor or self.change.new
        finding = Finding(
            id,
            severity,
            message,
            expected=str(old),
            seen=str(new) if new else None,
            detail=detail,
            operator=old.full_name,
        )
        if not any((each.id, each.message) == (id, message) for each in self.findings):
            self.findings.append(finding)


def _counterpart(argument: Argument, old: Schema, new: Schema) -> Argument | None:
    """The same argument in `new`: by name, or by position if it was renamed."""
    if argument.keyword or argument.name in new.by_name:
        return new.by_name.get(argument.name)
    index = old.arguments.index(argument)
    return new.positional[index] if index < len(new.positional) else None


def _changed_defaults(old: Schema, new: Schema, among: list[Argument]) -> Iterator[tuple[Argument, str]]:
    for argument in among:
        other = _counterpart(argument, old, new)
        if other and argument.default is not None and other.default != argument.default:
            yield (
                argument,
                f"the default of {argument.name} changed from {argument.written_default} "
                f"to {other.written_default or 'none at all'}",
            )


@dataclass
class SchemaJudge:
    """`control` holds the baseline's schemas, to show that a witness is sound before it may accuse the candidate."""

    release: str
    control: Loader
    candidate: Loader
    upgraders: list[Upgrader]

    def _upgrader(self, old: Schema) -> str | None:
        applying = (each for each in self.upgraders if each.version > self.control.format_version)
        return next((each.name for each in applying if parse(each.old_schema).meaning == old.meaning), None)

    def _sound(self, trial: Trial) -> list[Witness]:
        old = trial.change.old
        refused = [
            (self.control, "the baseline's", old),
            *((self.candidate, "a candidate", each) for each in trial.change.overloads),
        ]
        try:
            for loader, whose, schema in refused:
                if schema in loader.refusals:
                    raise Unbuildable(
                        f"{whose} schema cannot be registered: {messages.reason(loader.refusals[schema])[:200]}"
                    )
            built = witnesses.witnesses(old, self.release)
        except Unbuildable as cause:
            trial.add("unproven", "warning", f"the schema changed, and no witness can be built: {cause}")
            return []
        sound = []
        for witness in built:
            error, resolved = load(self.control, witness)
            if error:
                trial.add(
                    "unproven",
                    "warning",
                    f"a witness does not load against its own baseline: {error[:200]}",
                    detail=witness.call(),
                )
            elif resolved is None or resolved.meaning == old.meaning or len(witness.given) == len(old.arguments):
                sound.append(witness)  # A shorter call that the baseline gives to a sibling is that one's affair.
        return sound

    def trial(self, change: Change) -> Trial:
        trial, old, upgrader = Trial(change), change.old, self._upgrader(change.old)
        if upgrader and self.candidate.namespace:
            trial.add("schema-upgraded", "note", f"the upgrader {upgrader} keeps the old meaning")
            return trial
        reasons, relied_on = [], set()
        for witness in self._sound(trial):
            error, resolved = load(self.candidate, witness)
            if error:
                trial.rejected.append(witness)
                reasons.append(f"call:   {witness.call()}\nloader: {error}")
                continue
            trial.accepted += 1
            if (new := resolved or change.new) and not upgrader:
                if new != change.new and (lost := [a.name for a in witness.omitted if not _counterpart(a, old, new)]):
                    message = (
                        f"a call that omits {lost[0]} now goes to an overload without it, "
                        "which may or may not mean the same"
                    )
                    trial.add("unproven", "warning", message, new, f"call:   {witness.call()}")
                for argument, message in _changed_defaults(old, new, witness.omitted):
                    relied_on.add(argument.name)
                    trial.add(
                        "default-changed",
                        "error",
                        f"{message}, so archives that omit it silently change",
                        new,
                        f"call:   {witness.call()}",
                    )
        if trial.rejected:
            ways = len(reasons) + trial.accepted
            saved = f"{len(reasons)} of {ways} ways that torch {self.release} saves the call no longer load"
            removed = change.new is None
            trial.add(
                "operator-removed" if removed else "call-rejected",
                "error",
                "the overload is gone, and " * removed + saved,
                detail=reasons[0],
            )
        elif trial.accepted and upgrader:
            trial.add("schema-upgraded", "note", f"the upgrader {upgrader} keeps the old meaning")
        elif trial.accepted and change.new:
            self._survivable(trial, change.new, relied_on)
        elif trial.accepted and not trial.findings:
            trial.add(
                "overload-replaced", "note", "the overload is gone, but another takes its calls with the same defaults"
            )
        return trial

    def _survivable(self, trial: Trial, new: Schema, relied_on: set[str]) -> None:
        """What else changed in a schema whose saved calls all load."""
        old = trial.change.old
        for argument, message in _changed_defaults(old, new, [a for a in old.arguments if a.name not in relied_on]):
            omitted = argument in witnesses.omissible(old, self.release)
            why = (
                "another overload takes the calls that omit it"
                if omitted
                else f"torch {self.release} always wrote it out"
            )
            trial.add("default-changed", "note", f"{message}; no saved archive relies on it, since {why}")
        places = {argument.name: index for index, argument in enumerate(new.arguments)}
        moved = [a for index, a in enumerate(old.arguments) if places.get(a.name, index) != index and not a.is_out]
        if misbound := [argument.name for argument in moved if not argument.keyword]:
            trial.add(
                "argument-moved",
                "error",
                f"saved calls still load, but pass their {', '.join(misbound)} to another parameter",
            )
        elif moved:
            names = ", ".join(argument.name for argument in moved)
            trial.add(
                "position-changed",
                "warning",
                f"{names} moved: source archives survive, but positional callers such as mobile bytecode may not",
            )
