"""Adding cases to a corpus: what is new is stored, and what is frozen must come out the same."""

import tempfile
from dataclasses import dataclass, field
from pathlib import Path

from msgspec.structs import replace

from bc_suite import releases
from bc_suite.compare import runs
from bc_suite.compare.outputs import Comparison
from bc_suite.files import write_file
from bc_suite.findings import BcSuiteError, Finding
from bc_suite.golden import snapshot, store
from bc_suite.golden.corpus import CRAFTED, Corpus, Entry
from bc_suite.golden.record import ROUNDS, Expected, Golden, RecordedCall
from bc_suite.readers.observation import Observation, Outcome, Played, WorkerDied
from bc_suite.steps.lifting import observe
from generators import authoring
from generators.cases import Case
from generators.recording import Inexpressible, golden_of, raised, snapshot_of
from generators.torches import Torches

# A crafted archive's results come from the first of these that runs it.
RECORDERS = ("1.0.1", "1.1.0", "1.6.0", "2.13.0", "2.16.0")
# The last release that reads model.json, for spellings such as the meta device that came after 1.6.
LAST_LEGACY_READER = "1.10.2"


def _outcome(call: RecordedCall, turn: int) -> Outcome:
    result = call.results[turn % len(call.results)] or Expected(raises=["an error"])
    return Outcome(result.output, result.mutated, result.raises[0] if result.raises else None)


def _differences(frozen: Golden, fresh: Golden) -> list[str]:
    if frozen.rejected or frozen.needs_accelerator or fresh.rejected or fresh.needs_accelerator:
        same = (frozen.rejected, frozen.examples) == (fresh.rejected, fresh.examples)
        return [] if same else ["the case itself has changed"]
    if [example.without_results() for example in frozen.examples] != [
        example.without_results() for example in fresh.examples
    ]:
        return ["the case's inputs have changed"]
    outcomes = [[[_outcome(call, turn) for call in each.calls] for turn in range(ROUNDS)] for each in fresh.examples]
    seen = Observation(examples=[Played(rounds) for rounds in outcomes])
    return [finding.message for finding in runs.calls(frozen, seen, Comparison(frozen.tolerance))]


@dataclass
class Freezer:
    corpus: Corpus
    torches: Torches
    added: int = 0
    problems: list[Finding] = field(default_factory=list)

    def _entry(self, case: Case) -> Entry:
        entry = self.corpus.index.cases.setdefault(case.name, Entry())
        entry.twin = case.twin
        return entry

    def _changed(self, case: Case, release: str, message: str) -> None:
        step = f"If the generator was at fault: make archives ARGS='--replace {case.name}'"
        self.problems.append(
            Finding("fixture-changed", "error", message, place=f"{case.name}, torch {release}", next_step=step)
        )

    def _store(self, entry: Entry, name: str, release: str, path: Path, golden: Golden) -> None:
        own_is_unreleased = self.torches.own not in releases.RELEASES and release == self.torches.own
        reference = self.torches.recorder(release if own_is_unreleased else releases.REFERENCE).first
        graph = snapshot_of(path, reference, self.torches.recorder(release).first)
        target = self.corpus.folder / name
        write_file(target, path.read_bytes())
        store.save(target, replace(golden, writer=name.partition("/")[0]))
        snapshot.save(target, graph)
        entry.fixtures[name] = [release]
        self.added += 1

    def _against(self, name: str, path: Path, golden: Golden) -> list[str]:
        frozen = self.corpus.folder / name
        if authoring.identity(frozen) != authoring.identity(path):
            return ["its records differ"]
        return _differences(store.load(frozen), golden)

    def forget(self, case: str) -> None:
        for name in self.corpus.index.cases.pop(case).fixtures:
            path = self.corpus.folder / name
            for each in (path, store.golden_path(path), store.graph_path(path)):
                each.unlink(missing_ok=True)

    def write(self, case: Case, release: str) -> None:
        """Has `release` script or trace the case."""
        entry, recorder = self._entry(case), self.torches.recorder(release)
        frozen = entry.fixture_of(release)
        with tempfile.TemporaryDirectory() as folder:
            try:
                # Type names are numbered per process, so each case gets a fresh one.
                recorder.first.stop()
                try:
                    path = authoring.written(recorder.first, case, Path(folder))
                except (BcSuiteError, WorkerDied) as error:
                    if isinstance(error, BcSuiteError) and error.id != "worker-error":
                        raise  # A fault of ours, not something that the release can't do.
                    raise Inexpressible(error) from None
                golden = golden_of(recorder, case, path)
            except Inexpressible as error:
                if frozen:
                    self._changed(case, release, f"it wrote {frozen}, and now fails: {error}")
                elif not entry.error_of(release):
                    entry.inexpressible.setdefault(str(error), []).append(release)
                return
            if was := entry.error_of(release):
                self._changed(case, release, f"it now works, and the index has it as inexpressible: {was}")
            elif frozen:
                for difference in self._against(frozen, path, golden)[:1]:
                    self._changed(case, release, f"it no longer gives {frozen}: {difference}")
            elif same := next((name for name in entry.fixtures if not self._against(name, path, golden)), None):
                entry.fixtures[same].append(release)
            else:
                self._store(entry, f"{release}/{case.name}.pt", release, path, golden)

    def craft(self, case: Case, at_hand: list[str], recorders: list[str]) -> None:
        """A frozen one is recorded again if its release is `at_hand`; a new one by the first able recorder."""
        entry, name = self._entry(case), f"{CRAFTED}/{case.name}.pt"
        with tempfile.TemporaryDirectory() as folder:
            path = Path(folder, "model.pt")
            path.write_bytes(authoring.crafted(case))
            if name in entry.fixtures:
                self._craft_again(case, name, path, entry.fixtures[name][0], at_hand)
            elif not entry.inexpressible:
                self._craft_new(case, name, path, recorders)

    def _craft_again(self, case: Case, name: str, path: Path, release: str, at_hand: list[str]) -> None:
        if store.sha256(self.corpus.folder / name) != store.sha256(path):
            self._changed(case, release, f"the templates no longer give the bytes of {name}")
        elif release in at_hand:
            try:
                differences = self._against(name, path, golden_of(self.torches.recorder(release), case, path))
            except Inexpressible as error:
                differences = [str(error)]
            for difference in differences[:1]:
                self._changed(case, release, f"it no longer gives the results of {name}: {difference}")

    def _raises_today(self, case: Case, path: Path) -> bool:
        seen = observe(self.torches.recorder(releases.REFERENCE).first, path, case.examples)
        return seen.load_error is not None or seen.first.error is not None

    def _craft_new(self, case: Case, name: str, path: Path, recorders: list[str]) -> None:
        entry = self._entry(case)
        errors: dict[str, list[str]] = {}
        refusals: dict[str, Golden] = {}
        for release in recorders:
            try:
                golden = golden_of(self.torches.recorder(release), case, path)
            except Inexpressible as error:
                errors.setdefault(str(error), []).append(release)
                continue
            if not (case.may_raise and raised(golden)):
                return self._store(entry, name, release, path, golden)
            refusals[release] = golden
            errors.setdefault("forward raises", []).append(release)
        # What a later torch has learnt to run is no error to hold it to.
        if not refusals or not self._raises_today(case, path):
            entry.inexpressible = errors
            return None
        # No release runs it, so its error is the result: the reference's, or the nearest to that.
        release = releases.REFERENCE if releases.REFERENCE in refusals else list(refusals)[-1]
        return self._store(entry, name, release, path, refusals[release])
