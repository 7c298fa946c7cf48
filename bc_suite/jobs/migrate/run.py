"""A folder's migration: finding its models, and taking each as far as it is not yet done."""

import os
from dataclasses import replace
from pathlib import Path

from bc_suite.changes.writers import span_text
from bc_suite.files import claimed, refuse_overwrite, settled
from bc_suite.findings import BcSuiteError, Finding, Step, count, make
from bc_suite.folders import Search
from bc_suite.golden import store
from bc_suite.jobs.migrate import baseline, manifest, recording, wording
from bc_suite.jobs.migrate.entry import ModelEntry
from bc_suite.jobs.migrate.manifest import Manifest
from bc_suite.jobs.migrate.model import WORK, Model, contained
from bc_suite.jobs.migrate.options import MigrateOptions
from bc_suite.jobs.migrate.results import Migrated, MigrationOutcome, MigrationReport
from bc_suite.jobs.migrate.state import Baseline, State, Survey
from bc_suite.jobs.migrate.verdict import Judge
from bc_suite.readers.reader import Reader, loader_note

# These say nothing against the file itself.
_UNREAD = ("unreadable-file", "limit-exceeded", "internal-error")
# The machine may be to blame for these, so a row that has one is tried again next time.
_TRANSIENT = ("hang", "crash", "worker-error", "missing-device", "missing-operator")


def migrate(target: Reader, source: Path, output: Path, options: MigrateOptions) -> MigrationReport:
    """Raises BcSuiteError only for what stops the whole run. Whatever is wrong with one file is in its row."""
    production = options.production()
    output, search = settled(output), Search()
    paths = _archives(source, output, search)
    with claimed(output / manifest.NAME):
        plan = Manifest(output / manifest.NAME)
        models = [_model(path, source, output, plan) for path in paths]
        _check_places(models, target)
        for model in models:
            if model.wishes.skip:
                model.withdraw()
        try:
            rows = _rows(target, [model for model in models if not model.wishes.skip], options, production)
        finally:
            _save(plan.path, models)
    findings = [*_remarks(plan, models), *search.findings(), *loader_note(target.build)]
    return MigrationReport(target.build.version, str(plan.path), rows, findings)


def _save(path: Path, models: list[Model]) -> None:
    # Read again, since the user may have edited it meanwhile.
    current = Manifest(path)
    # Every file gets a heading at once, so that their order doesn't depend on where a run was stopped.
    known = {model.name: current.entries.get(model.name, ModelEntry()) for model in models}
    current.save(known | {model.name: model.state.baseline.entry for model in models if model.state.baseline})


def _rows(target: Reader, models: list[Model], options: MigrateOptions, production: str) -> list[Migrated]:
    build = target.build
    goal = f"{build.version}, {build.build}"
    rows: dict[str, Migrated] = {}
    surveyed: list[tuple[Model, Survey]] = []
    for done, model in enumerate(models):
        target.progress(Step(f"Reading {model.name}", done, len(models)))
        try:
            model.resume(target.settings, production)
            with contained():
                model.state.survey = model.state.survey or baseline.survey(model.source)
            surveyed.append((model, model.state.survey))
        except BcSuiteError as error:
            model.withdraw()
            skip = model.in_manifest("skip = true leaves it out.")
            if error.id in _UNREAD:
                rows[model.name] = _refused(model, "unverified", error, f"{error.next_step or ''} {skip}".strip())
            else:
                step = error.next_step or "No setting helps: export it again from its source."
                rows[model.name] = _refused(model, "blocked", error, f"{step} {skip}")
    if finished := {model.name: model.state.row for model, _ in surveyed if model.is_done(goal)}:
        target.progress(Step(f"{count(len(finished), 'model')} done and unchanged"))
    recording.record_all(target, surveyed, options)
    for done, (model, survey) in enumerate(surveyed):
        row = finished.get(model.name)
        if row is None:
            target.progress(Step(f"Checking {model.name} under torch {build.release}", done, len(surveyed)))
            row = _judged(model, survey, target, goal, production)
        rows[model.name] = replace(row, archive=str(model.source), output=row.output and str(model.target))
    return [rows[model.name] for model in models]


def _judged(model: Model, survey: Survey, target: Reader, goal: str, production: str) -> Migrated:
    model.withdraw()
    recorded = model.state.baseline or Baseline(entry=model.wishes)
    release_is_given = bool(production) or model.has_own_release or recorded.inputs == "golden"
    try:
        with contained():
            row = Judge(model, survey, recorded, release_is_given).row(target)
    except BcSuiteError as error:
        row = _refused(model, "unverified", error, wording.remedy(model, error.id) or error.next_step)
        row = replace(row, writer=span_text(survey.age.oldest, survey.age.newest))
        return replace(row, cause=recorded.problem, next_step=recorded.next_step) if recorded.problem else row
    if not any(finding.id in _TRANSIENT for finding in row.findings):
        model.finish(row, goal)
    return row


def _refused(model: Model, outcome: MigrationOutcome, error: BcSuiteError, step: str | None) -> Migrated:
    return Migrated(
        archive=str(model.source),
        name=model.name,
        outcome=outcome,
        cause=str(error),
        next_step=step,
        findings=[error.finding()],
    )


def _archives(source: Path, output: Path, search: Search) -> list[Path]:
    if not source.exists():
        raise BcSuiteError(f"there is no file or folder {source}")
    inside, outside = Path(os.path.realpath(source)), Path(os.path.realpath(output))
    if outside.is_relative_to(inside) or inside.is_relative_to(outside):
        message = f"one of {source} and {output} is inside the other, and the input is never changed"
        raise BcSuiteError(message, next_step="Give -o a folder of its own.")
    if output.exists() and not output.is_dir():
        raise BcSuiteError(f"{output} is not a folder", next_step="Give -o a folder of its own.")
    if not source.is_dir():
        return [source]
    paths = []
    for kind, path in search.walk(source):
        if kind == "corpus":
            raise BcSuiteError(f"{path} is a corpus of frozen fixtures", next_step="Migrate copies of its archives.")
        if Path(os.path.realpath(path)).is_relative_to(outside):
            raise BcSuiteError(f"{path} leads into {output}", next_step="Give -o a folder of its own.")
        if kind == "archive":
            paths.append(path)
    if not paths:
        raise BcSuiteError(f"there is no TorchScript archive in {source}")
    return paths


def _model(path: Path, source: Path, output: Path, plan: Manifest) -> Model:
    relative = path.relative_to(source) if source.is_dir() else Path(path.name)
    name = os.fsencode(relative.as_posix()).decode(errors="backslashreplace")
    return Model(name, path, output / relative, plan)


def _check_places(models: list[Model], target: Reader) -> None:
    """Before any work: nothing may be replaced that an earlier run did not write."""
    owners: dict[Path, Model] = {}
    for model in models:
        places = [model.target, *store.companions(model.target)]
        refuse_overwrite(places, [model.source, *store.companions(model.source), *target.settings.files])
        for place in places:
            if owners.setdefault(place, model) is not model:
                message = f"{owners[place].source} and {model.source} would both need {place}"
                raise BcSuiteError(message, next_step="Rename one of them.")
            if model.is_new and os.path.lexists(place):
                message = f"{place} exists, and no migration wrote it"
                raise BcSuiteError(message, next_step="Move it away, or give -o another folder.")


def _remarks(plan: Manifest, models: list[Model]) -> list[Finding]:
    """On the entries and the outputs that belong to no row."""
    names, known = {model.name for model in models}, {model.work for model in models}
    findings = [
        make("manifest-entry-unused", f"{plan.place(name)}: there is no model {name}, so this entry was not used")
        for name in plan.edited
        if name not in names
    ]
    if skipped := [model.name for model in models if model.wishes.skip]:
        findings.append(make("model-skipped", f"the manifest leaves out {', '.join(skipped)}"))
    others = [State.load(work) for work in (plan.path.parent / WORK).glob("*") if work not in known]
    if left := sorted(state.name for state in others if state.name and (plan.path.parent / state.name).is_file()):
        message = f"an earlier run wrote these from files that this one was not given: {', '.join(left)}"
        findings.append(make("output-left-over", message))
    return findings
