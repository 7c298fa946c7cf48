"""Adding cases to a corpus: what is new is stored, and what is frozen must come out the same."""

import tempfile
from collections.abc import Callable, Collection
from dataclasses import dataclass, field
from pathlib import Path

from msgspec.structs import replace

from bc_suite import releases
from bc_suite.files import sha256, write_file
from bc_suite.findings import Finding
from bc_suite.golden import snapshot, store
from bc_suite.golden.corpus import CRAFTED, Corpus, Entry, Twin
from bc_suite.golden.record import Golden
from bc_suite.jobs.record.recorder import Recorder
from bc_suite.readers.replay import Replay
from bc_suite.steps.lifting import observe
from generators import authoring
from generators.cases import Case
from generators.drafts import Draft, Inexpressible, LostInSaving
from generators.recording import golden_of, raised, snapshot_of
from generators.torches import Torches

# Given a release's recorder and an empty folder, it writes and records one case.
Author = Callable[[Recorder, Path], Draft]


@dataclass
class Freezer:
    """Adds to a corpus, counting the fixtures and gathering what went wrong."""

    corpus: Corpus
    torches: Torches
    added: int = 0
    problems: list[Finding] = field(default_factory=list)
    # By case, all that the last release to fail at it said. The index keeps only a line of that.
    _complaints: dict[str, str] = field(default_factory=dict)

    def entry(self, case: str) -> Entry:
        return self.corpus.index.cases.setdefault(case, Entry())

    def is_settled(self, case: str, release: str) -> bool:
        """Whether the index already says what the release makes of the case."""
        entry = self.corpus.index.cases.get(case)
        return entry is not None and bool(entry.fixture_of(release) or entry.error_of(release))

    def label(self, case: str, group: str, twin: Twin | None = None, *, changed_by_saving: bool = False) -> None:
        entry = self.corpus.index.cases.get(case)
        if entry:  # One that was refused has none.
            entry.group, entry.twin, entry.changed_by_saving = group, twin, changed_by_saving

    def require_fixture(self, case: Case) -> None:
        """A case that no release has expressed is a mistake, and is taken out of the index."""
        entry = self.corpus.index.cases.get(case.name)
        if entry is None or entry.fixtures or case.may_be_inexpressible:
            return
        del self.corpus.index.cases[case.name]
        message = f"no release can express it; tried: {releases.spans(entry.releases)}"
        detail = self._complaints.get(case.name) or "\n".join(entry.inexpressible)
        step = "Mend the case. If it is for other releases, name them with RELEASES=."
        self.problems.append(
            Finding("case-inexpressible", "error", message, place=case.name, detail=detail, next_step=step)
        )

    def refuse_vacuous(self, case: str, reason: str) -> None:
        step = "Give it a hint in paths/hints.py; or if that is its meaning, say so in paths/vacuity.py."
        self.problems.append(Finding("case-vacuous", "error", reason, place=case, next_step=step))

    def _changed(self, case: str, release: str, message: str) -> None:
        step = f"If the generator was at fault: make archives ARGS='--replace {case}'"
        place = f"{case}, torch {release}"
        self.problems.append(Finding("fixture-changed", "error", message, place=place, next_step=step))

    def _refuse(self, case: str, release: str, lost: LostInSaving) -> None:
        message = f"nothing was frozen, since the module gives something else once saved and loaded: {lost}"
        self.problems.append(Finding("round-trip-changed", "error", message, place=f"{case}, torch {release}"))

    def _store(self, case: str, folder: str, release: str, draft: Draft) -> None:
        reference = self.torches.reference_for(release).first
        graph = snapshot_of(draft.path, reference, self.torches.recorder(release).first)
        name = f"{folder}/{case}{draft.path.suffix}"
        target = self.corpus.folder / name
        write_file(target, draft.path.read_bytes())
        store.save(target, replace(draft.golden, writer=folder))
        snapshot.save(target, graph)
        self.entry(case).fixtures[name] = [release]
        self.added += 1

    def _difference(self, fixture: str, draft: Draft) -> str | None:
        return draft.difference_from(self.corpus.folder / fixture)

    def write(self, case: str, release: str, author: Author) -> None:
        """Has `release` write the case, and stores the result unless the corpus has the same."""
        with tempfile.TemporaryDirectory() as folder:
            try:
                draft = author(self.torches.recorder(release), Path(folder))
            except LostInSaving as lost:
                self._refuse(case, release, lost)
            except Inexpressible as error:
                self._note_failure(case, release, error)
            else:
                self._keep(case, release, draft)

    def _note_failure(self, case: str, release: str, error: Inexpressible) -> None:
        entry = self.entry(case)
        self._complaints[case] = error.complaint
        if frozen := entry.fixture_of(release):
            self._changed(case, release, f"it wrote {frozen}, and now fails: {error}")
        elif not entry.error_of(release):
            entry.inexpressible.setdefault(str(error), []).append(release)

    def _same_fixture(self, entry: Entry, draft: Draft) -> str | None:
        for name in reversed(entry.fixtures):
            if not self._difference(name, draft):
                return name
        return None

    def _keep(self, case: str, release: str, draft: Draft) -> None:
        entry = self.entry(case)
        if error := entry.error_of(release):
            self._changed(case, release, f"it now works, and the index has it as inexpressible: {error}")
        elif frozen := entry.fixture_of(release):
            if difference := self._difference(frozen, draft):
                self._changed(case, release, f"it no longer gives {frozen}: {difference}")
        elif same := self._same_fixture(entry, draft):
            entry.fixtures[same].append(release)
        else:
            self._store(case, release, release, draft)

    def craft(self, case: Case, at_hand: Collection[str], recorders: list[str]) -> None:
        """A frozen one is recorded again if its release is `at_hand`; a new one by the first able recorder."""
        entry, name = self.entry(case.name), f"{CRAFTED}/{case.name}.pt"
        entry.twin = case.twin
        with tempfile.TemporaryDirectory() as folder:
            path = Path(folder, "model.pt")
            path.write_bytes(authoring.crafted(case))
            if name in entry.fixtures:
                self._craft_again(case, name, path, entry.fixtures[name][0], at_hand)
            elif not entry.inexpressible:
                self._craft_new(case, path, recorders)

    def _craft_again(self, case: Case, name: str, path: Path, release: str, at_hand: Collection[str]) -> None:
        if sha256(self.corpus.folder / name) != sha256(path):
            self._changed(case.name, release, f"the templates no longer give the bytes of {name}")
        elif release in at_hand:
            try:
                difference = self._difference(name, Draft(path, golden_of(self.torches.recorder(release), case, path)))
            except Inexpressible as error:
                difference = str(error)
            if difference:
                self._changed(case.name, release, f"it no longer gives the results of {name}: {difference}")

    def _raises_today(self, case: Case, path: Path, release: str) -> bool:
        seen = observe(self.torches.reference_for(release).first, Replay(path, case.examples))
        return seen.load_error is not None or seen.first.error is not None

    def _craft_new(self, case: Case, path: Path, recorders: list[str]) -> None:
        errors: dict[str, list[str]] = {}
        refusals: dict[str, Golden] = {}
        for release in recorders:
            try:
                golden = golden_of(self.torches.recorder(release), case, path)
            except Inexpressible as error:
                errors.setdefault(str(error), []).append(release)
                self._complaints[case.name] = error.complaint
                continue
            if not (case.may_raise and raised(golden)):
                self._store(case.name, CRAFTED, release, Draft(path, golden))
                return
            refusals[release] = golden
            errors.setdefault("forward raises", []).append(release)
        # What a later torch has learnt to run is no error to hold it to.
        if not refusals or not self._raises_today(case, path, list(refusals)[-1]):
            self.entry(case.name).inexpressible = errors
            return
        # No release runs it, so its error is the result: the reference's, or the nearest to that.
        release = releases.REFERENCE if releases.REFERENCE in refusals else list(refusals)[-1]
        self._store(case.name, CRAFTED, release, Draft(path, refusals[release]))
