"""Regenerating a corpus: adding the cases that it lacks and verifying the rest, or making some anew."""

import re
from collections.abc import Collection
from dataclasses import dataclass, field
from functools import cached_property, partial

from bc_suite import releases
from bc_suite.archive.read import LEGACY
from bc_suite.findings import BcSuiteError, Finding, Progress, Step
from bc_suite.golden.corpus import Corpus, Entry
from bc_suite.keywords import Matcher, matcher
from bc_suite.schemas import snapshots
from bc_suite.schemas.live import take
from generators import authoring, catalogue, staging
from generators.cases import Case, is_writer
from generators.freezer import Freezer
from generators.operators import planning, writing
from generators.operators.planning import Planner
from generators.paths import writing as paths
from generators.paths.choosing import Chooser, Vacuous

# A crafted archive's results come from the first of these that runs it.
_RECORDERS = ("1.6.0", "2.13.0", "2.16.0")
# 1.10 is the last to read model.json, for spellings such as the meta device that came after 1.6.
_LEGACY_RECORDERS = ("1.0.1", "1.1.0", "1.6.0", "1.10.2")


def regenerate(freezer: Freezer, wanted: list[str], keyword: str | None, progress: Progress, *, resume: bool) -> None:
    """Has the `wanted` releases, or else the installed one, write the cases that match `keyword`."""
    operators = [word.lower() for word in re.findall(r"op-[\w.-]+", keyword or "")]
    run = _Run(freezer, freezer.corpus, progress, matcher(keyword, exact=operators), resume)
    if not run.has_work(wanted or [freezer.torches.own]):
        raise BcSuiteError(f"nothing selected: -k {keyword!r} matches no case", next_step="See generators/catalogue/.")
    try:
        run.write(wanted or [freezer.torches.own])
    finally:
        freezer.corpus.save()


def replace(freezer: Freezer, wanted: list[str], names: Collection[str], progress: Progress) -> list[Finding]:
    """Makes cases anew, in a scratch corpus. The old fixtures go only if all have a successor; a note says if not."""
    corpus = freezer.corpus
    writers = set(wanted or [freezer.torches.own])
    for name in names:
        if name not in corpus.index.cases:
            raise BcSuiteError(f"the corpus has no case {name!r} to replace")
        writers.update(corpus.index.cases[name].releases)

    def is_named(name: str, labels: Collection[str] = ()) -> bool:
        return name in names

    with staging.scratch_corpus(corpus) as scratch:
        drafter = Freezer(scratch, freezer.torches)
        _Run(drafter, corpus, progress, is_named).write(writers)
        problems = drafter.problems
        if not problems:
            for name in names:
                problems += _losses(name, corpus.index.cases[name], scratch.index.cases.get(name))
        if problems:
            freezer.problems += problems
            return [Finding("fixtures-kept", "note", "nothing was replaced")]
        staging.copy_cases(names, scratch, corpus)
        freezer.added += drafter.added
    return []


def _losses(case: str, old: Entry, new: Entry | None) -> list[Finding]:
    """What replacing the old entry would take from the corpus."""
    if new is None:
        return [Finding("case-inexpressible", "error", "the generators no longer have this case", place=case)]
    losses = []
    for release in old.releases:
        error = new.error_of(release)
        if old.fixture_of(release) and error:
            message = f"it wrote {old.fixture_of(release)}, and cannot write the new case: {error}"
            step = "Mend the case, or give it `writers` that leave this release out."
            place = f"{case}, torch {release}"
            losses.append(Finding("case-inexpressible", "error", message, place=place, next_step=step))
    return losses


@dataclass
class _Run:
    """One pass over the catalogue. `home` is the corpus whose baseline and schema snapshots count.

    With `resume`, what the index already has is not written again to be verified.
    """

    freezer: Freezer
    home: Corpus
    progress: Progress
    matches: Matcher
    resume: bool = False
    _planners: dict[str, Planner] = field(default_factory=dict)

    @cached_property
    def _groups(self) -> dict[str, list[Case]]:
        return catalogue.groups(self.home)

    @cached_property
    def _cases(self) -> list[Case]:
        chosen = []
        for group, members in self._groups.items():
            chosen += [case for case in members if self._is_chosen(case.name, group)]
        return chosen

    def has_work(self, writers: Collection[str]) -> bool:
        return bool(self._cases) or any(self._operators(release) or self._paths(release) for release in writers)

    def write(self, writers: Collection[str]) -> None:
        crafted = [case for case in self._cases if case.how == "craft"]
        written = [case for case in self._cases if case.how != "craft"]
        try:
            self._craft(crafted, writers)
            for release in sorted(writers, key=releases.order):
                self._freeze_schemas(release)
                self._write(written, release)
                self._write_operators(release)
                self._write_paths(release)
                self.freezer.corpus.save()
                if release != releases.REFERENCE:
                    self.freezer.torches.close(release)
            for case in self._cases:
                self.freezer.require_fixture(case)
        finally:
            self._label()

    def _is_chosen(self, case: str, group: str) -> bool:
        return self.matches(case, [case, group])

    def _is_due(self, case: str, release: str) -> bool:
        return not (self.resume and self.freezer.is_settled(case, release))

    def _freeze_schemas(self, release: str) -> None:
        live = take(self.freezer.torches.recorder(release).first)
        path = snapshots.path_of(release, self.home.folder)
        if not path.exists():
            base = None if release == releases.REFERENCE else snapshots.nearest_stored(release, self.home.folder)
            snapshots.write(path, live, base)
        # Other operators come and go with the build, such as those for CUDA or distributed work.
        elif set(snapshots.read(path).options()) != set(live.options()):
            message = f"torch {release}'s TensorOptions schemas differ from {path}"
            self.freezer.problems.append(Finding("fixture-changed", "error", message))

    def _craft(self, cases: list[Case], at_hand: Collection[str]) -> None:
        for done, case in enumerate(cases, 1):
            if not (self.resume and case.name in self.freezer.corpus.index.cases):
                self.freezer.craft(case, at_hand, self._recorders(case))
            self.progress(Step("crafted", done, len(cases)))

    def _recorders(self, case: Case) -> list[str]:
        if case.container == LEGACY:
            return list(_LEGACY_RECORDERS)
        in_order = [*(case.writers or _RECORDERS), self.freezer.torches.own]
        return list(dict.fromkeys(in_order))

    def _write(self, cases: list[Case], release: str) -> None:
        due = [case for case in cases if is_writer(release, case.writers) and self._is_due(case.name, release)]
        for done, case in enumerate(due, 1):
            is_new = not self.freezer.is_settled(case.name, release)
            self.freezer.write(case.name, release, partial(authoring.draft, case, is_new=is_new))
            self.progress(Step(f"torch {release}", done, len(due)))

    def _label(self) -> None:
        for group, members in self._groups.items():
            for case in members:
                self.freezer.label(case.name, group, case.twin, changed_by_saving=case.changed_by_saving)

    def _planner(self, release: str) -> Planner:
        if release not in self._planners:
            self._planners[release] = Planner(self.freezer.torches.recorder(release).first)
        return self._planners[release]

    def _choosers(self, release: str) -> dict[str, Planner]:
        """The operators that a release writes, each with the planner of its calls.

        The reference release chooses the calls, so that they stay the same; a newer one those of what it adds.
        """
        if not is_writer(release, planning.WRITERS):
            return {}
        choosers = [releases.REFERENCE]
        if releases.order(release) >= releases.order(releases.REFERENCE):
            choosers.insert(0, release)
        return {operator: planner for planner in map(self._planner, choosers) for operator in planner.schemas}

    def _operators(self, release: str) -> dict[str, Planner]:
        planners = {}
        for operator, planner in self._choosers(release).items():
            if self._is_chosen(planning.case_name(operator), planning.GROUP):
                planners[operator] = planner
        return planners

    def _paths(self, release: str) -> dict[str, str]:
        """By case, the operators whose paths a release writes: only those that it chooses the calls of."""
        operators = {}
        for operator, planner in self._choosers(release).items():
            case = paths.case_name(planning.case_name(operator))
            if planner is self._planners.get(release) and self._is_chosen(case, paths.GROUP):
                operators[case] = operator
        return operators

    def _write_operators(self, release: str) -> None:
        planners = self._operators(release)
        due = [operator for operator in sorted(planners) if self._is_due(planning.case_name(operator), release)]
        for done, operator in enumerate(due, 1):
            case = planners[operator].case(operator)
            if case:
                self.freezer.write(case.name, release, partial(writing.draft, case))
                self.freezer.label(case.name, planning.GROUP)
            self.progress(Step(f"torch {release}'s operators", done, len(due)))

    def _write_paths(self, release: str) -> None:
        """Frozen ones are left to `check`: which calls hold on every machine is not the same choice on each."""
        operators = self._paths(release)
        due = [case for case in sorted(operators) if not self.freezer.is_settled(case, release)]
        with Chooser.beside(self.freezer.torches.recorder(release)) as chooser:
            for done, case in enumerate(due, 1):
                planner, operator = self._planner(release), operators[case]
                try:
                    calls = chooser.choose(operator, planner.chosen_in_family(operator), planner.variety(operator))
                except Vacuous as vacuous:
                    self.freezer.refuse_vacuous(case, str(vacuous))
                    continue
                if calls:
                    self.freezer.write(case, release, partial(paths.draft, case, calls))
                    self.freezer.label(case, paths.GROUP)
                self.progress(Step(f"torch {release}'s paths", done, len(due)))
