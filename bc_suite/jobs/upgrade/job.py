"""The `upgrade` command: from one file to another, which is written only if it passes."""

import os
from dataclasses import replace
from pathlib import Path

from bc_suite import files, releases
from bc_suite.findings import BcSuiteError, make
from bc_suite.golden import store
from bc_suite.jobs.upgrade import risks
from bc_suite.jobs.upgrade.attempt import attempt_upgrade
from bc_suite.jobs.upgrade.plan import plan
from bc_suite.jobs.upgrade.report import UpgradeOptions, UpgradeReport
from bc_suite.readers.reader import Reader, loader_note
from bc_suite.steps.model_file import open_model
from bc_suite.steps.outputs import files_of


def upgrade(reader: Reader, source: Path, output: Path, options: UpgradeOptions) -> UpgradeReport:
    target = files.settled(output)
    if target.is_dir():
        raise BcSuiteError(f"{target} is a folder", next_step="Give -o the new file's name.")
    with open_model(source) as model, files.claimed(target), files.claimed(store.golden_path(target)):
        _check_target(source, target, reader.settings.files, options.force)
        with attempt_upgrade(reader, model, model.own_golden(), options) as attempt:
            report = attempt.report
            if attempt.new is None or attempt.repaired is None:
                return report
            if report.verified:
                assessment = risks.assess(reader, model, attempt.new, attempt.repaired, options.accept)
                report = risks.reported(report, assessment)
                if assessment.open:
                    return report
            contents = files_of(attempt.new.model, attempt.new.verification, target)
            mode = files.mode_for([source, *store.companions(source)])
            if report.verified:
                store.replace_files(target, contents, mode)
            else:
                files.write_files(contents, mode)

    findings = report.findings + loader_note(reader.build)
    if not report.verified and store.golden_path(target).exists():
        findings.append(make("stale-golden", f"{store.golden_path(target)} belongs to the file that was replaced"))
    return replace(report, output=str(target), findings=findings)


def _check_target(source: Path, target: Path, other_inputs: list[files.StrPath], force: bool) -> None:
    outputs = [target, store.golden_path(target), store.graph_path(target)]
    files.refuse_overwrite(outputs, [source, *store.companions(source), *other_inputs])
    for path in outputs:
        if os.path.lexists(path) and not force:
            raise BcSuiteError(f"{path} exists", next_step="Use --force to replace it.")


def dry_run(reader: Reader, source: Path, options: UpgradeOptions) -> UpgradeReport:
    """The repairs and their code diff. Nothing is written or loaded, and no release is installed."""
    release = None
    if reader.settings.torch:
        release = releases.resolve(reader.settings.torch)
    elif reader.settings.python:
        release = reader.build.version
    with open_model(source) as model:
        return plan(model, model.own_golden(), release, options).report()
