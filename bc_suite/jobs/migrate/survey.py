"""What reading a model tells, before any torch has run it."""

from dataclasses import dataclass

from bc_suite import changes, releases
from bc_suite.archive import mode
from bc_suite.changes.disagreements import Disagreement, disagreements
from bc_suite.changes.provenance import Provenance
from bc_suite.findings import BcSuiteError
from bc_suite.golden import store
from bc_suite.jobs.migrate.trusted import Age
from bc_suite.steps.model_file import ModelFile


@dataclass(frozen=True)
class Survey:
    """`disagreements` are those among its possible writers, and `golden_release` recorded the golden beside it."""

    sha256: str
    age: Age
    disagreements: list[Disagreement]
    golden_release: str | None
    behaves_as_training: bool
    has_weights: bool


def survey(model: ModelFile, *, gradients: bool) -> Survey:
    archive = model.archive
    provenance = Provenance.of(archive)
    oldest, newest = provenance.written
    try:
        met, remote = changes.met(archive, provenance)
        among_writers = disagreements(archive, newest, gradients=gradients)
    except RecursionError:
        met, remote, among_writers = {}, [], []  # The check says that the code could not be searched.
    return Survey(
        sha256=model.sha256,
        age=Age(oldest, newest, met, remote, legacy=archive.legacy is not None),
        disagreements=among_writers,
        golden_release=_golden_release(model),
        behaves_as_training=mode.behaves_as_training(archive),
        has_weights=any(len(tensor.shape) > 1 for tensor in archive.tensors),
    )


def _golden_release(model: ModelFile) -> str | None:
    try:
        golden = model.own_golden()
    except BcSuiteError as error:
        step = f"Record it again, or move {store.golden_path(model.path)} away to have other inputs used."
        raise BcSuiteError(str(error), id="bad-golden", next_step=step) from None
    return releases.release_of(golden.torch) if golden else None
