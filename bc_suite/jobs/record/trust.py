"""Keeping `record` from storing the wrong release's results, or storing over the right one's."""

import shlex

from bc_suite import releases
from bc_suite.archive import write
from bc_suite.changes.disagreements import Disagreement, disagreements
from bc_suite.changes.provenance import Provenance
from bc_suite.changes.repair import repair
from bc_suite.changes.writers import span_text
from bc_suite.findings import BcSuiteError, count, errors
from bc_suite.golden import store
from bc_suite.golden.record import Example, Golden
from bc_suite.readers.reader import Reader
from bc_suite.steps.known_inputs import known_inputs
from bc_suite.steps.model_file import ModelFile, open_model
from bc_suite.steps.verification import verify


def guard_existing(reader: Reader, model: ModelFile, *, force: bool) -> None:
    """Raises unless there is no golden, or the user means to replace it."""
    existing = [path for path in (store.golden_path(model.path), store.graph_path(model.path)) if path.exists()]
    if not existing or (force and reader.settings.names_a_torch):
        return
    try:
        golden = model.own_golden()
    except BcSuiteError as error:
        if error.id == "requests-changed":
            _guard_release(reader, model)
        golden = None  # It is malformed or another file's, so it says nothing of this one.
    is_other_release = golden is not None and releases.release_of(golden.torch) != reader.build.release
    if golden and (is_other_release or not force) and errors(verify(reader.worker, model, golden).findings()):
        raise _contradicted(reader, model, golden)
    if not force:
        loses = f", with its {count(len(golden.calls), 'call')}" if golden else ""
        raise BcSuiteError(f"{existing[0]} exists", next_step=f"Use --force to replace it{loses}.")


def _guard_release(reader: Reader, model: ModelFile) -> None:
    """Without its requests, a golden can't show whether this torch gives its results."""
    release = releases.release_of(store.load(model.path).torch)
    if release != reader.build.release:
        message = (
            f"{store.golden_path(model.path)} exists. It is from torch {release}, and this is {reader.build.release}"
        )
        raise BcSuiteError(
            message, next_step=f"To replace it, name the release that you trust: --torch {release} --force."
        )


def _contradicted(reader: Reader, model: ModelFile, golden: Golden) -> BcSuiteError:
    release = releases.release_of(golden.torch)
    message = (
        f"{store.golden_path(model.path)} exists. It holds {count(len(golden.calls), 'call')} under torch {release}, "
        f"whose results torch {reader.build.release} does not give here"
    )
    step = (
        f"Keep it, and see what differs: bc-suite check {shlex.quote(str(model.path))}. "
        "To record other calls, move it away and name the release that you trust with --torch."
    )
    return BcSuiteError(message, next_step=step)


class ReleaseQuestion:
    """Whether the user must say which torch they trust, for a recording under the one that happens to be running."""

    def __init__(self, reader: Reader, model: ModelFile, examples: list[Example], *, gradients: bool) -> None:
        self._reader, self._model = reader, model
        self._open: list[Disagreement] = []
        if not reader.settings.names_a_torch:
            running = releases.minor(reader.build.version)
            self._open = disagreements(model.archive, running, gradients=gradients, inputs=known_inputs(examples))

    def ask_if_likely(self) -> None:
        for disagreement in self._open:
            if not (disagreement.takes_unusual_values and disagreement.is_repairable):
                raise self._question(disagreement)

    def ask_if_met(self, golden: Golden) -> None:
        """The repairs bring back the oldest writer's results. If they alter nothing, these calls miss the changes."""
        if not self._open:
            return
        archive = self._model.archive
        oldest = releases.show(Provenance.of(archive).written[0])
        repaired = repair(archive, written_by=oldest, gradients=golden.has_gradients)
        with self._reader.torch.scratch_file() as path:
            with path.open("wb") as file:
                write.write(file, "repaired", repaired.records)
            with open_model(path) as as_written:
                agrees = verify(self._reader.worker, as_written, golden).matches
        if not agrees:
            raise self._question(self._open[0])

    def _question(self, disagreement: Disagreement) -> BcSuiteError:
        oldest, newest = Provenance.of(self._model.archive).written
        running = releases.show(releases.minor(self._reader.build.version))
        message = (
            f"nothing was recorded: torch {span_text(oldest, newest)} wrote it, and the releases from then to the "
            f"running {running} disagree on this line:\n  {disagreement.place}\n  {disagreement}"
        )
        step = (
            f"Name the release that you trust: --torch {releases.show(oldest)} for the results from before that "
            f"change, --torch {running} for those from after it, or whichever runs the model today."
        )
        return BcSuiteError(message, id="writer-unknown", next_step=step)
